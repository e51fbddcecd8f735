// Max pooling for output rows too short to fill a vector. Whole planes are folded along D first,
// and each output then searches what is left of its window.
#include "cpu/common/tiling.h"
#include "cpu/max_pool/axis_maxima.h"

namespace volops::VOLOPS_ISA::max_pool::short_rows {
namespace {

template <class T, class Tap>
class ShortRowSelector {
 public:
  ShortRowSelector(const Problem& problem, const MaxPoolRule& rule, Offsets offsets,
                   const MaxPoolLoops& loops)
      : source_(problem.source, sizeof(T), false),
        target_(problem.target),
        rule_(rule),
        offsets_(offsets),
        loops_(loops) {}

  void operator()(const Block& block) {
    source_.seek(block.volume);
    const auto sample = [&](int axis) { return rule_.samples.at(source_.n(), source_.c(), axis); };
    h_.update(rule_.axis[1], block.h, sample(1));
    w_.update(rule_.axis[2], block.w, sample(2));
    const int64_t rows = h_.inputs.size(), length = w_.inputs.size();
    // Dense rows, however short, fold as one line.
    const bool flat = source_.dense(w_.inputs) && rows * length >= kLanes<T>;
    const int64_t lines = flat ? 1 : rows, line_length = flat ? rows * length : length;
    const Choices folded_d = folded_d_.rows(loops_, lines, line_length),
                  zeros = zeros_.rows(loops_, lines, line_length);
    memset(zeros.offsets.data, 0, lines * zeros.offsets.pitch);
    const int64_t pitch = flat ? length : folded_d.values.pitch / sizeof(T);

    for (int64_t od = block.d.first; od < block.d.end; ++od) {
      const Window<int64_t> window = rule_.axis[0].window(od, sample(0));
      const auto plane = [&](int64_t t) {
        const int64_t d = window.first + t * rule_.axis[0].dilation;
        return Choices{flat ? source_.at(d, h_.inputs.first, 0)
                            : source_.read(d, h_.inputs, w_.inputs, packed_[t % kMostPlannedTaps]),
                       zeros.offsets};
      };
      LineSelector(loops_, lines, line_length).fold(window.count, 1, plane, folded_d);
      for (int64_t oh = 0; oh < block.h.size(); ++oh) {
        for (int64_t ow = 0; ow < block.w.size(); ++ow) {
          search(
              folded_d, pitch, h_.list[oh], w_.list[ow],
              target_.offset(source_.n(), source_.c(), od, block.h.first + oh, block.w.first + ow));
        }
      }
    }
  }

 private:
  using Bits = Signed<sizeof(T)>;

  void search(const Choices& folded_d, int64_t pitch, Window<int64_t> h, Window<int64_t> w,
              int64_t element) const {
    const Bits* values = reinterpret_cast<const Bits*>(folded_d.values.data);
    const Tap* planes = reinterpret_cast<const Tap*>(folded_d.offsets.data);
    const Ordering ordering = loops_.ordering;
    const int64_t gap = rule_.axis[2].dilation, taps_w = rule_.axis[2].taps;
    const Bits flip = Bits(ordering.flip);
    Bits best = Bits(ordering.empty) ^ flip;
    int64_t best_plane = 0, best_tap = 0;
    for (int64_t th = 0; th < h.count; ++th) {
      int64_t at = (h.first + th * rule_.axis[1].dilation) * pitch + w.first;
      for (int64_t tw = 0; tw < w.count; ++tw, at += gap) {
        const Bits value = values[at] ^ flip;
        const bool beats = wins<T>(value, best, ordering.half_infinity),
                   loses = wins<T>(best, value, ordering.half_infinity);
        // A candidate from an earlier plane comes before the best so far, not after it.
        if (beats == loses ? (int64_t(planes[at]) < best_plane) != beats : beats) {
          best = value;
          best_plane = planes[at];
          best_tap = th * taps_w + tw;
        }
      }
    }
    reinterpret_cast<Bits*>(target_.data)[element] = best ^ flip;
    offsets_.set(element, best_plane * rule_.radix(0) + best_tap);
  }

  Volumes source_;
  const View& target_;
  const MaxPoolRule& rule_;
  Offsets offsets_;
  const MaxPoolLoops& loops_;
  Windows h_, w_;
  ChoiceBuffer folded_d_, zeros_;
  Buffer packed_[kMostPlannedTaps];
};

}  // namespace

// Taps along D are tracked in lanes as wide as the elements.
Verdict supports(const MaxPoolJob& job) {
  const int64_t most_planes = job.dtype.bytes >= 4 ? INT32_MAX : 1 << 8 * job.dtype.bytes;
  return needs(!job.channels_last, "NCDHW") &
         needs(job.rule.axis[0].taps <= most_planes, "a window whose planes a lane can count");
}

void run(Context& context, const MaxPoolJob& job) {
  const int bytes = job.dtype.bytes;
  const MaxPoolLoops loops = loops_for(job.dtype, job.rule.minimum, job.rule.axis[0].taps, true);
  with_compared_type(job.dtype, [&](auto value) {
    using T = decltype(value);
    for_each_block(context, Volumes(job.source, bytes, false), Volumes(job.target, bytes, false),
                   bytes, {0, 0, 0}, [&] {
                     return ShortRowSelector<T, Unsigned<sizeof(T)>>(job, job.rule, job.offsets,
                                                                     loops);
                   });
  });
}

}  // namespace volops::VOLOPS_ISA::max_pool::short_rows
