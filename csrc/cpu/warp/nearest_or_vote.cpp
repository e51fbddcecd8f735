// The samplers that copy a voxel of any dtype: the nearest, or the label that wins the vote.
#include "cpu/warp/cells.h"

namespace volops::VOLOPS_ISA::warp::nearest_or_vote {
namespace {

template <class Bits, class Real>
VOLOPS_FLATTEN void copy_nearest(const WarpJob& job, const Points<Real>& points) {
  const CornerSteps steps = points.steps();
  int64_t offsets[kRun];  // -1 is outside
  points.for_each_vector(
      [&](int i, const auto& slots, auto inside) {
        const auto real = (slots[0].real[0] | slots[0].real[1]) &
                          (slots[1].real[0] | slots[1].real[1]) &
                          (slots[2].real[0] | slots[2].real[1]);
        for (int lane = 0; lane < kLanes<Real>; ++lane) {
          offsets[i + lane] =
              (points.offsets()[i + lane] + (slots[0].upper[lane] & steps.step[0]) +
               (slots[1].upper[lane] & steps.step[1]) + (slots[2].upper[lane] & steps.step[2])) |
              (inside ? 0 : ~real[lane]);
        }
      },
      [&](int i) { std::fill_n(offsets + i, kLanes<Real>, -1); });
  const Bits fill = Bits(job.rule.fill_bits);
  const Bits* const from =
      reinterpret_cast<const Bits*>(job.source.data) + points.n() * job.source.stride[N];
  Bits* const to = reinterpret_cast<Bits*>(job.target.data) +
                   job.target.offset<int64_t>(points.n(), 0, 0, 0, points.first());
  const int64_t channels = job.source.size[C], from_step = job.source.stride[C],
                to_step = job.target.stride[C];
  const int count = points.count();
  if (job.channels_last) {
    for (int i = 0; i < count; ++i) {
      for (int64_t c = 0, at = offsets[i]; c < channels; ++c)
        to[i * channels + c] = at < 0 ? fill : from[at + c * from_step];
    }
    return;
  }
  for (int64_t c = 0; c < channels; ++c) {
    for (int i = 0; i < count; ++i)
      to[c * to_step + i] = offsets[i] < 0 ? fill : from[offsets[i] + c * from_step];
  }
}

// nnU-Net's loader interpolates 1000 times each label's indicator with torch, and compares those in
// float16. So labels that are nearly level tie.
template <class Bits, class Real>
[[gnu::noinline]] Bits label_in_float16(const Bits (&corners)[8], const Slots<Real> (&slots)[3],
                                        LabelOrder order) {
  const auto score = [&](Bits label) {
    Real indicator[8];
    for (int k = 0; k < 8; ++k) indicator[k] = corners[k] == label ? 1000 : 0;
    return float(interpolate(true, indicator, slots));
  };
  const auto rounded = [&](Bits label) { return round_to<Float16>(score(label)).bits; };
  const Bits nearest = corner_at(corners, slots[0].upper, slots[1].upper, slots[2].upper);
  if (score(nearest) > 1000 * kMajority) return nearest;
  Bits best = nearest;
  uint16_t most = rounded(nearest);
  for (const Bits label : corners) {
    if (label == nearest || label == best) continue;
    const uint16_t own = rounded(label);
    if (own > most || (own == most && best != nearest && order(label) < order(best))) {
      best = label;
      most = own;
    }
  }
  return best;
}

template <class Bits, class Real>
VOLOPS_FLATTEN void copy_winners(const WarpJob& job, const Points<Real>& points) {
  const CornerSteps steps = points.steps();
  const Bits fill = Bits(job.rule.fill_bits);
  const LabelOrder order{job.dtype.kind};
  for (int64_t c = 0; c < job.source.size[C]; ++c) {
    const Bits* const from = reinterpret_cast<const Bits*>(job.source.data) +
                             job.source.offset<int64_t>(points.n(), c, 0, 0, 0);
    Bits labels[kRun];
    points.for_each_vector(
        [&](int i, const auto& slots, auto inside) {
          for (int lane = 0; lane < kLanes<Real>; ++lane) {
            const Slots<Real> own[] = {lane_of(slots[0], lane), lane_of(slots[1], lane),
                                       lane_of(slots[2], lane)};
            Bits corners[8];
            VOLOPS_UNROLL
            for (int k = 0; k < 8; ++k)
              corners[k] =
                  inside || is_real(own, k) ? from[points.offsets()[i + lane] + steps[k]] : fill;
            labels[i + lane] = !differences(corners) ? corners[0]
                               : job.rule.as_torch   ? label_in_float16(corners, own, order)
                                                     : label_at(corners, own, order);
          }
        },
        [&](int i) { std::fill_n(labels + i, kLanes<Real>, fill); });
    Bits* const to = reinterpret_cast<Bits*>(job.target.data) +
                     job.target.offset<int64_t>(points.n(), c, 0, 0, points.first());
    for (int64_t i = 0, count = points.count(), step = job.target.stride[W]; i < count; ++i)
      to[i * step] = labels[i];
  }
}

}  // namespace

Verdict supports(const WarpJob& job) { return job.rule.copies(); }

void run(Context& context, const WarpJob& job) {
  with_width(job.dtype.bytes, [&](auto word) {
    using Bits = Signed<sizeof(word)>;
    with_coordinate_type<float>(job.rule, [&](auto real) {
      using Real = decltype(real);
      const auto copy = job.rule.sampler == WarpRule::kNearest ? copy_nearest<Bits, Real>
                                                               : copy_winners<Bits, Real>;
      for_each_run<Points<Real>>(context, job, [&](const auto& points) { copy(job, points); });
    });
  });
}

}  // namespace volops::VOLOPS_ISA::warp::nearest_or_vote
