// The gradient of the input: each point spreads its own over its corners.
#include "cuda/common/fixed_point.h"
#include "cuda/warp/points.h"

namespace volops::cuda::warp::input_gradient {
namespace {

template <class T, class Real>
struct SpreadTerms {
  Points<Real> points;
  View grad;
  FixedPoint<Sum<T>> fixed;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Located<Real> point = points(thread);
    VOLOPS_KEEP_LOOP
    for (Point<int64_t> p = point.output; p.c < grad.size[C]; p.c += points.lanes) {
      const Real value = promote(load_one<T>(grad.data, p.in(grad)));
      const int64_t first = point.offset + p.c * points.volume.stride[C];
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) {
        if (is_real(point.slots, k))
          fixed.take(first + points.steps[k], Sum<T>(weight_of(point.slots, k) * value));
      }
    }
  }
};

}  // namespace

Verdict supports(const WarpJob& job) {
  return needs(!job.rule.has_taps(), "a sampler that reads a cell");
}

void run(Context& context, const WarpJob& job) {
  with_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    with_coordinate_type<T>(job.rule, [&](auto real) {
      const Points<decltype(real)> points(job.rule, job.target, job.channels_last);
      sum_in_any_order<T>(context, job, [&](const auto& fixed) {
        launch(context, points.shape().numel(),
               SpreadTerms<T, decltype(real)>{points, job.source, fixed});
      });
    });
  });
}

}  // namespace volops::cuda::warp::input_gradient
