// The cubic samplers. A thread finds its point's taps once for all of its channels.
#include "cuda/warp/tricubic_taps.h"

namespace volops::cuda::warp::tricubic {
namespace {

template <class Real, class X>
struct SumTaps {
  TapPoints<Real, X> points;
  Array source, target;
  CubicFilling<Real> filling;

  VOLOPS_HD void operator()(int64_t thread) const {
    Point<int64_t> p = points.grid(thread);
    const Tapped<Real> taps = points.taps(p);
    const Real added = filling(taps.d, taps.h, taps.w);
    VOLOPS_KEEP_LOOP
    for (; p.c < source.view.size[C]; p.c += points.lanes)
      store_number(target, p.in(target.view), taps.sum(source, p) + added);
  }
};

}  // namespace

Verdict supports(const WarpJob& job) { return job.rule.has_taps(); }

void run(Context& context, const WarpJob& job) {
  with_sum_and_coordinate_types(job.rule, job.dtype, [&](auto real, auto coordinate) {
    using Real = decltype(real);
    const TapPoints<Real, decltype(coordinate)> points(
        job.rule, job.source, job.channels_last && job.source.stride[C] == 1);
    launch(context, points.shape().numel(),
           SumTaps<Real, decltype(coordinate)>{points,
                                               {job.source, job.dtype},
                                               {job.target, job.other_dtype},
                                               CubicFilling<Real>(job.rule)});
  });
}

}  // namespace volops::cuda::warp::tricubic
