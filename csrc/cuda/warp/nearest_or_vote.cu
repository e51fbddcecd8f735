// The samplers that copy a voxel of any dtype: the nearest, or the label that wins the vote.
#include "cuda/warp/points.h"

namespace volops::cuda::warp::nearest_or_vote {
namespace {

template <class Bits, class Real>
struct CopyAtPoint {
  Points<Real> points;
  View target;
  LabelOrder order;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Located<Real> point = points(thread);
    const View& source = points.volume;
    const Bits fill = Bits(points.rule.fill_bits);
    const Bits* const from = reinterpret_cast<const Bits*>(source.data) + point.offset;
    const auto for_each_channel = [&](auto value_at) {
      VOLOPS_KEEP_LOOP
      for (Point<int64_t> p = point.output; p.c < source.size[C]; p.c += points.lanes)
        store_one<Bits>(target.data, p.in(target), value_at(from + p.c * source.stride[C]));
    };
    if (points.rule.sampler == WarpRule::kNearest) {
      bool real = true;
      int64_t nearest = 0;
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a) {
        real &= point.slots[a].real[0] || point.slots[a].real[1];
        nearest += point.slots[a].upper ? points.steps.step[a] : 0;
      }
      return for_each_channel(
          [&](const Bits* first) { return real ? fetch(first + nearest) : fill; });
    }
    for_each_channel([&](const Bits* first) {
      Bits corners[8];
      point.read(first, points.steps, fill, [](Bits value) { return value; }, corners);
      return differences(corners) ? label_at(corners, point.slots, order) : corners[0];
    });
  }
};

}  // namespace

Verdict supports(const WarpJob& job) { return job.rule.copies(); }

void run(Context& context, const WarpJob& job) {
  with_width(job.dtype.bytes, [&](auto word) {
    using Bits = Signed<sizeof(word)>;
    with_coordinate_type<float>(job.rule, [&](auto real) {
      const Points<decltype(real)> points(job.rule, job.source, job.channels_last);
      launch(context, points.shape().numel(),
             CopyAtPoint<Bits, decltype(real)>{points, job.target, {job.dtype.kind}});
    });
  });
}

}  // namespace volops::cuda::warp::nearest_or_vote
