// The gradient of the coordinates, for the cubic samplers. Each point sums its channels in order.
#include "cpu/warp/tricubic_taps.h"

namespace volops::VOLOPS_ISA::warp::tricubic_grid_gradient {
namespace {

template <class T, class X>
void differentiate_run(const SlopesJob& job, const CubicAxis<Sum<T>> (&derivatives)[3],
                       const TapPoints<Sum<T>, X>& points) {
  using Real = Sum<T>;
  const CubicFilling<Real> filling(job.rule, true);
  CubicTaps<Real> differentiated[kRun];
  alignas(64) Real grads[kRun];
  for (int axis = 0; axis < 3; ++axis) {
    points.find_taps(axis, derivatives[axis], differentiated);
    const auto along = [&](int a) { return a == axis ? differentiated : points.taps(a); };
    const CubicTaps<Real>*d = along(0), *h = along(1), *w = along(2);
    X sums[kRun] = {};
    for (int64_t c = 0; c < job.source.size[C]; ++c) {
      const TapSummer<T> sum(job.source, points.n(), c);
      with_float(job.other_dtype,
                 [&](auto value) { points.template read<decltype(value)>(job.grad, c, grads); });
      for (int i = 0; i < points.count(); ++i) {
        const Real slope = sum(d[i], h[i], w[i]) + filling(d[i], h[i], w[i]);
        // What is not finite must not pass through a factor of zero.
        if (slope != 0 && grads[i] != 0) sums[i] += grads[i] * slope;
      }
    }
    X* const to = reinterpret_cast<X*>(job.target.data) +
                  job.target.offset<int64_t>(points.n(), axis, 0, 0, points.first());
    for (int i = 0; i < points.count(); ++i) to[i * job.target.stride[W]] = sums[i];
  }
}

}  // namespace

Verdict supports(const SlopesJob& job) { return job.rule.has_taps(); }

void run(Context& context, const SlopesJob& job) {
  with_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    const CubicAxis<Sum<T>> derivatives[] = {{job.rule, 0, 1}, {job.rule, 1, 1}, {job.rule, 2, 1}};
    with_coordinate_type<T>(job.rule, [&](auto coordinate) {
      for_each_run<TapPoints<Sum<T>, decltype(coordinate)>>(context, job, [&](const auto& points) {
        differentiate_run<T>(job, derivatives, points);
      });
    });
  });
}

}  // namespace volops::VOLOPS_ISA::warp::tricubic_grid_gradient
