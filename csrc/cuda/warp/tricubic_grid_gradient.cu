// The gradient of the coordinates, for the cubic samplers. A launch makes one axis of it, and each
// point sums its channels in order.
#include "cuda/warp/tricubic_taps.h"

namespace volops::cuda::warp::tricubic_grid_gradient {
namespace {

template <class Real, class X>
struct SumTapSlopes {
  TapPoints<Real, X> points;
  Array source, grad;
  View target;
  CubicFilling<Real> filling;
  int axis;

  VOLOPS_HD void operator()(int64_t thread) const {
    Point<int64_t> p = points.grid(thread);
    X sum = 0;
    const Tapped<Real> taps = points.taps(p);
    const Real added = filling(taps.d, taps.h, taps.w);
    VOLOPS_KEEP_LOOP
    for (; p.c < source.view.size[C]; ++p.c) {
      const Real slope = taps.sum(source, p) + added, value = grad.at<Real>(p.in(grad.view));
      // What is not finite must not pass through a factor of zero.
      if (slope != 0 && value != 0) sum += value * slope;
    }
    p.c = axis;
    store_one(target.data, p.in(target), sum);
  }
};

}  // namespace

Verdict supports(const SlopesJob& job) { return job.rule.has_taps(); }

void run(Context& context, const SlopesJob& job) {
  with_sum_and_coordinate_types(job.rule, job.dtype, [&](auto real, auto coordinate) {
    using Real = decltype(real);
    for (int axis = 0; axis < 3; ++axis) {
      TapPoints<Real, decltype(coordinate)> points(job.rule, job.source, false, false);
      points.cubics[axis] = {job.rule, axis, 1};
      launch(context, points.shape().numel(),
             SumTapSlopes<Real, decltype(coordinate)>{points,
                                                      {job.source, job.dtype},
                                                      {job.grad, job.other_dtype},
                                                      job.target,
                                                      CubicFilling<Real>(job.rule, true),
                                                      axis});
    }
  });
}

}  // namespace volops::cuda::warp::tricubic_grid_gradient
