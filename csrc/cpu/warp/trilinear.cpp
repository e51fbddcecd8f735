// Interpolates a vector of points at a time, in one channel after another.
#include "cpu/warp/corners.h"

namespace volops::VOLOPS_ISA::warp::trilinear {
namespace {

template <class T, class Real>
VOLOPS_FLATTEN void interpolate_run(const WarpJob& job, const Points<Real>& points) {
  using V = Vector<Real>;
  const CornerSteps steps = points.steps();
  const Real fill = Real(job.rule.fill);
  const int differentiated = job.rule.differentiated;
  const bool as_torch = job.rule.as_torch;
  alignas(64) Real values[kRun];
  for (int64_t c = 0; c < job.source.size[C]; ++c) {
    const T* const from = reinterpret_cast<const T*>(job.source.data) +
                          job.source.offset<int64_t>(points.n(), c, 0, 0, 0);
    points.for_each_vector(
        [&](int i, const Slots<V>(&slots)[3], auto inside) {
          V corners[8];
          gather_corners<Real, inside>(from, steps, points.offsets() + i, slots, corners);
          const V added = inside || fill == 0
                              ? V{}
                              : filling(slots[0], slots[1], slots[2], fill, differentiated);
          store(values + i, interpolate(as_torch, corners, slots) + added);
        },
        [&](int i) { store(values + i, V{} + (differentiated ? 0 : fill)); });
    T* const to = reinterpret_cast<T*>(job.target.data) +
                  job.target.offset<int64_t>(points.n(), c, 0, 0, points.first());
    const int64_t step = job.target.stride[W];
    if (step == 1 && std::is_same_v<Sum<T>, Real>) {
      round_row(job.dtype, reinterpret_cast<const char*>(values), reinterpret_cast<char*>(to),
                points.count());
    } else {
      for (int i = 0; i < points.count(); ++i) to[i * step] = round_to<T>(Sum<T>(values[i]));
    }
  }
}

}  // namespace

Verdict supports(const WarpJob& job) { return job.rule.interpolates(); }

void run(Context& context, const WarpJob& job) {
  with_number(job.dtype, [&](auto value) {
    with_coordinate_type<decltype(value)>(job.rule, [&](auto real) {
      for_each_run<Points<decltype(real)>>(
          context, job, [&](const auto& points) { interpolate_run<decltype(value)>(job, points); });
    });
  });
}

}  // namespace volops::VOLOPS_ISA::warp::trilinear
