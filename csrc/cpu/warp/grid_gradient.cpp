// The gradient of the coordinates. Each point sums its channels in order.
#include "cpu/warp/corners.h"

namespace volops::VOLOPS_ISA::warp::grid_gradient {
namespace {

template <class T, class Real>
VOLOPS_FLATTEN void differentiate_run(const SlopesJob& job, const Points<Real>& points) {
  using V = Vector<Real>;
  const CornerSteps steps = points.steps();
  const Real fill = Real(job.rule.fill);
  alignas(64) Real grads[kRun], sums[3][kRun] = {};
  for (int64_t c = 0; c < job.source.size[C]; ++c) {
    const T* const from = reinterpret_cast<const T*>(job.source.data) +
                          job.source.offset<int64_t>(points.n(), c, 0, 0, 0);
    points.template read<T>(job.grad, c, grads);
    points.for_each_vector(
        [&](int i, const Slots<V>(&slots)[3], auto inside) {
          V corners[8], own[] = {load<V>(sums[0] + i), load<V>(sums[1] + i), load<V>(sums[2] + i)};
          gather_corners<Real, inside>(from, steps, points.offsets() + i, slots, corners);
          add_slopes(own, load<V>(grads + i), corners, slots, inside ? 0 : fill,
                     job.rule.differentiated);
          store(sums[0] + i, own[0]);
          store(sums[1] + i, own[1]);
          store(sums[2] + i, own[2]);
        },
        [](int) {});
  }
  Real* const to = reinterpret_cast<Real*>(job.target.data) +
                   job.target.offset<int64_t>(points.n(), 0, 0, 0, points.first());
  const int count = points.count();
  if (job.rule.is_grid) {
    for (int i = 0; i < count; ++i) {
      to[3 * i - 2] = sums[2][i];
      to[3 * i - 1] = sums[1][i];
      to[3 * i] = sums[0][i];
    }
  } else {
    for (int axis = 0; axis < 3; ++axis)
      std::copy_n(sums[axis], count, to + axis * job.target.stride[C]);
  }
}

}  // namespace

Verdict supports(const SlopesJob& job) {
  return needs(!job.rule.has_taps(), "a sampler that reads a cell");
}

void run(Context& context, const SlopesJob& job) {
  with_float(job.dtype, [&](auto value) {
    with_coordinate_type<decltype(value)>(job.rule, [&](auto real) {
      for_each_run<Points<decltype(real)>>(context, job, [&](const auto& points) {
        differentiate_run<decltype(value)>(job, points);
      });
    });
  });
}

}  // namespace volops::VOLOPS_ISA::warp::grid_gradient
