// Interpolates between the eight corners of each point.
#include "cuda/warp/points.h"

namespace volops::cuda::warp::trilinear {
namespace {

template <class T, class Real>
struct Interpolate {
  Points<Real> points;
  View target;
  Real fill;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Located<Real> point = points(thread);
    const auto& slots = point.slots;
    const View& source = points.volume;
    const Real added = point.inside || fill == 0 ? 0
                                                 : filling(slots[0], slots[1], slots[2], fill,
                                                           points.rule.differentiated);
    const T* from =
        reinterpret_cast<const T*>(source.data) + point.offset + point.output.c * source.stride[C];
    T* to = reinterpret_cast<T*>(target.data) + point.output.in(target);
    VOLOPS_KEEP_LOOP
    for (int64_t c = point.output.c; c < source.size[C]; c += points.lanes) {
      Real corners[8];
      point.read(
          from, points.steps, Real(0), [](T value) { return Real(promote(value)); }, corners);
      *to = round_to<T>(Sum<T>(interpolate(corners, slots[0], slots[1], slots[2]) + added));
      from += points.lanes * source.stride[C];
      to += points.lanes * target.stride[C];
    }
  }
};

}  // namespace

Verdict supports(const WarpJob& job) { return job.rule.interpolates(); }

void run(Context& context, const WarpJob& job) {
  with_number(job.dtype, [&](auto value) {
    with_coordinate_type<decltype(value)>(job.rule, [&](auto real) {
      using Real = decltype(real);
      const Points<Real> points(job.rule, job.source, job.channels_last);
      launch(context, points.shape().numel(),
             Interpolate<decltype(value), Real>{points, job.target, Real(job.rule.fill)});
    });
  });
}

}  // namespace volops::cuda::warp::trilinear
