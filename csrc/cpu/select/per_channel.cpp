// Fractional pooling in channels-last. Each channel has its own windows, but they start within a
// voxel or two of each other: a vector of channels scans their union under masks.
#include "cpu/common/voxels.h"
#include "cpu/select/comparer.h"

namespace volops::VOLOPS_ISA::select::per_channel {
namespace {

// For each output along an axis, the union of all channels' windows and each one's shift within it.
template <class Lane>
struct ChannelWindows {
  std::vector<Window<int64_t>> unions;
  std::vector<Lane> shifts;

  void build(const SelectRule& rule, int axis, int64_t n, int64_t channels) {
    const WindowAxis& along = rule.axis[axis];
    std::vector<int64_t> starts(channels);
    unions.resize(along.out);
    shifts.resize(along.out * channels);
    for (int64_t o = 0; o < along.out; ++o) {
      int64_t low = along.in, high = 0;
      for (int64_t c = 0; c < channels; ++c) {
        starts[c] = along.window(o, rule.samples.at(n, c, axis)).first;
        low = lesser(low, starts[c]);
        high = greater(high, starts[c]);
      }
      unions[o] = {low, high - low + along.kernel};
      for (int64_t c = 0; c < channels; ++c) shifts[o * channels + c] = Lane(starts[c] - low);
    }
  }
};

template <class T, bool Tracked>
void select_rows(const Problem& problem, const SelectRule& rule, Offsets offsets, int64_t first,
                 int64_t end) {
  using Lane = typename Comparer<T>::Lane;
  using V = typename Comparer<T>::V;
  using Taps = Vector<Unsigned<sizeof(T)>>;
  const Ordering ordering(problem.dtype, rule.minimum);
  const Comparer<T> compare(ordering);
  const View source = problem.source, target = problem.target;
  const int64_t channels = source.size[C];
  ChannelWindows<Lane> windows[3];

  struct Best {
    V value;
    Taps offset;
  };
  // Folds inner(i) over the union along one axis, in the lanes whose window holds i.
  const auto along = [&](int axis, int64_t o, int64_t c, Lane radix,
                         auto inner) VOLOPS_INLINE_LAMBDA {
    const auto [start, count] = windows[axis].unions[o];
    const Taps kernel = Taps{} + Unsigned<sizeof(T)>(rule.axis[axis].kernel);
    Taps tap = -load<Taps>(&windows[axis].shifts[o * channels + c]);
    Best best{(V{} + Lane(ordering.empty)) ^ compare.flip, {}};
    for (int64_t i = start; i < start + count; ++i, tap += 1) {
      const Best later = inner(i);
      const V mask = compare.wins(later.value, best.value) & V(tap < kernel);
      best.value = choose(mask, later.value, best.value);
      if constexpr (Tracked)
        best.offset = choose(mask, later.offset + tap * Unsigned<sizeof(T)>(radix), best.offset);
    }
    return best;
  };

  for_each_group(first, end, target.size[D] * target.size[H], [&](int64_t n, Range rows) {
    for (int axis = 0; axis < 3; ++axis) windows[axis].build(rule, axis, n, channels);
    const Lane taps_w = rule.radix(1), taps_hw = rule.radix(0);
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const int64_t od = row / target.size[H], oh = row % target.size[H];
      for (int64_t ow = 0; ow < target.size[W]; ++ow) {
        for_each_vector<kLanes<T>>(channels, [&](int64_t c) {
          const Best best = along(0, od, c, taps_hw, [&](int64_t d) {
            return along(1, oh, c, taps_w, [&](int64_t h) {
              return along(2, ow, c, 1, [&](int64_t w) {
                return Best{
                    load<V>(source.data + source.offset(n, c, d, h, w) * sizeof(T)) ^ compare.flip,
                    {}};
              });
            });
          });
          const int64_t at = target.offset(n, c, od, oh, ow);
          store(target.data + at * sizeof(T), best.value ^ compare.flip);
          if constexpr (Tracked)
            store(offsets.data + at,
                  __builtin_convertvector(best.offset, Vector<uint8_t, kLanes<T>>));
        });
      }
    }
  });
}

}  // namespace

Verdict supports(const SelectJob& job) {
  return needs(job.rule.all_axes_are(WindowAxis::kFractional), "fractional pooling") &
         has_vector_voxels(job, kVectorBytes / job.dtype.bytes) &
         needs(job.rule.taps() <= 128, "windows of at most 128 taps");
}

void run(Context& context, const SelectJob& job) {
  const View& target = job.target;
  with_compared_type(job.dtype, [&](auto value) {
    using T = decltype(value);
    const auto rows = job.offsets.data ? select_rows<T, true> : select_rows<T, false>;
    parallel(context, target.size[N] * target.size[D] * target.size[H], job.source.numel(),
             [&](int64_t first, int64_t end) { rows(job, job.rule, job.offsets, first, end); });
  });
}

}  // namespace volops::VOLOPS_ISA::select::per_channel
