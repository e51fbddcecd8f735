// The gradient of the input, for the cubic samplers: each point spreads its own over its taps.
#include "cuda/common/fixed_point.h"
#include "cuda/warp/tricubic_taps.h"

namespace volops::cuda::warp::tricubic_input_gradient {
namespace {

template <class Real, class X>
struct SpreadTaps {
  TapPoints<Real, X> points;
  Array grad;
  FixedPoint<Real> fixed;

  VOLOPS_HD void operator()(int64_t thread) const {
    Point<int64_t> p = points.grid(thread);
    const Tapped<Real> taps = points.taps(p);
    const View& target = points.volume;
    VOLOPS_KEEP_LOOP
    for (; taps.reads() && p.c < target.size[C]; p.c += points.lanes) {
      const Real value = grad.at<Real>(p.in(grad.view));
      taps.for_each_row(target, taps.first(target, p), [&](int64_t row, Real weight) {
        VOLOPS_UNROLL
        for (int k = 0; k < 4; ++k) {
          if (taps.w.weight[k] != 0)
            fixed.take(row + k * target.stride[W], value * weight * taps.w.weight[k]);
        }
      });
    }
  }
};

}  // namespace

Verdict supports(const WarpJob& job) { return job.rule.has_taps(); }

void run(Context& context, const WarpJob& job) {
  with_float(job.other_dtype, [&](auto value) {
    using T = decltype(value);
    with_coordinate_type<T>(job.rule, [&](auto coordinate) {
      using X = decltype(coordinate);
      const TapPoints<Sum<T>, X> points(job.rule, job.target, job.channels_last);
      sum_in_any_order<T>(context, job, [&](const auto& fixed) {
        launch(context, points.shape().numel(),
               SpreadTaps<Sum<T>, X>{points, {job.source, job.dtype}, fixed});
      });
    });
  });
}

}  // namespace volops::cuda::warp::tricubic_input_gradient
