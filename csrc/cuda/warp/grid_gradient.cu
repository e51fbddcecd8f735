// The gradient of the coordinates. Each point sums its channels in order.
#include "cuda/warp/points.h"

namespace volops::cuda::warp::grid_gradient {
namespace {

template <class T, class Real>
struct SumSlopes {
  Points<Real> points;
  View grad, target;
  Real fill;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Located<Real> point = points(thread);
    const View& source = points.volume;
    const T *from = reinterpret_cast<const T*>(source.data) + point.offset,
            *grads = reinterpret_cast<const T*>(grad.data) + point.output.in(grad);
    Real sums[3] = {};
    VOLOPS_KEEP_LOOP
    for (int64_t c = 0; c < source.size[C];
         ++c, from += source.stride[C], grads += grad.stride[C]) {
      Real corners[8];
      point.read(
          from, points.steps, Real(0), [](T value) { return Real(promote(value)); }, corners);
      add_slopes(sums, Real(promote(fetch(grads))), corners, point.slots, point.inside ? 0 : fill,
                 points.rule.differentiated);
    }
    VOLOPS_UNROLL
    for (int a = 0; a < 3; ++a)
      store_one(target.data, point.output.in(target) + a * target.stride[C], sums[a]);
  }
};

}  // namespace

Verdict supports(const SlopesJob& job) {
  return needs(!job.rule.has_taps(), "a sampler that reads a cell");
}

void run(Context& context, const SlopesJob& job) {
  with_float(job.dtype, [&](auto value) {
    with_coordinate_type<decltype(value)>(job.rule, [&](auto real) {
      using Real = decltype(real);
      const Points<Real> points(job.rule, job.source, false, false);
      launch(context, points.shape().numel(),
             SumSlopes<decltype(value), Real>{points, job.grad, job.target, Real(job.rule.fill)});
    });
  });
}

}  // namespace volops::cuda::warp::grid_gradient
