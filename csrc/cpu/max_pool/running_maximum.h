// Max pooling's inner loops: a running maximum per lane, with the offset it came from.
#pragma once

#include "cpu/common/prefetch.h"
#include "cpu/common/row_plan.h"
#include "cpu/max_pool/comparisons.h"

namespace volops::VOLOPS_ISA {

// Rows of values, and of their offsets when those are tracked.
struct Choices {
  Rows values, offsets;

  Choices from(int64_t row) const { return {values.from(row), offsets.from(row)}; }
  Choices every(int64_t step) const {
    return {{values.data, values.pitch * step}, {offsets.data, offsets.pitch * step}};
  }
};

// Folds `count` sets of rows into one, element by element. Source t > 0 adds shift + t * step to
// its offsets. The target may be the first source. If `Checked`, returns whether `Compare` could
// order all values.
template <class Compare, class Offset, bool Tracked, bool Checked = false>
bool fold_choices(const Ordering& ordering, const Choices* sources, int count, uint64_t step,
                  uint64_t shift, const Choices& target, int64_t rows, int64_t length) {
  using V = typename Compare::V;
  using Lane = typename Compare::Lane;
  using OffsetVector = Vector<Offset, kLanes<Lane>>;
  const Compare compare(ordering);
  V unordered{};
  with_count(count, [&](auto taps) VOLOPS_INLINE_LAMBDA {
    Choices to = target, from[kMostPlannedTaps];
    from[0] = sources[0];
    for (int t = 1; t < taps; ++t) from[t] = sources[t];
    const auto fold_at = [&](int64_t i, auto group) VOLOPS_INLINE_LAMBDA {
      constexpr int kGroup = group;
      V best[kGroup], later[kGroup];
      OffsetVector best_offset[kGroup] = {}, offset[kGroup] = {};
      const auto read = [&](int t, V* values, OffsetVector* offsets) VOLOPS_INLINE_LAMBDA {
        VOLOPS_UNROLL
        for (int v = 0; v < kGroup; ++v) {
          values[v] =
              compare.flipped(load<V>(from[t].values.data + i * sizeof(Lane) + v * sizeof(V)));
          if constexpr (Tracked)
            offsets[v] = load<OffsetVector>(from[t].offsets.data + i * sizeof(Offset) +
                                            v * sizeof(OffsetVector)) +
                         Offset(shift * (t > 0) + t * step);
        }
        if constexpr (Checked)
          unordered |= compare.order_sensitive(values[0], values[kGroup / 4], values[kGroup / 2],
                                               values[kGroup - 1]);
      };
      read(0, best, best_offset);
      fetch_ahead<sizeof(best)>(to.values.data + i * sizeof(Lane));
      for (int t = 1; t < taps; ++t) {
        read(t, later, offset);
        VOLOPS_UNROLL
        for (int v = 0; v < kGroup; ++v)
          update<Tracked>(compare, best[v], best_offset[v], later[v], offset[v]);
      }
      VOLOPS_UNROLL
      for (int v = 0; v < kGroup; ++v) {
        store(to.values.data + i * sizeof(Lane) + v * sizeof(V), compare.flipped(best[v]));
        if constexpr (Tracked)
          store(to.offsets.data + i * sizeof(Offset) + v * sizeof(OffsetVector), best_offset[v]);
      }
    };
    const auto next_row = [](Choices& line) VOLOPS_INLINE_LAMBDA {
      line.values.data += line.values.pitch;
      if constexpr (Tracked) line.offsets.data += line.offsets.pitch;
    };
    for (int64_t row = 0; row < rows; ++row) {
      for_each_vector_group<kLanes<Lane>, Tracked ? 1 : 4>(length, fold_at);
      next_row(to);
      for (int t = 0; t < taps; ++t) next_row(from[t]);
    }
  });
  return !any(unordered);
}

// Selects along W. Short windows repeat their last voxel, which `last_taps` takes back out of the
// offsets: it holds each lane's last real tap, one vector per column. Returns whether `Compare`
// could order all values.
template <class Compare, class Offset, bool Tracked>
bool select_planned(const Ordering& ordering, const RowPlan& plan, const char* last_taps,
                    Rows source, const Choices& target, int64_t rows) {
  using V = typename Compare::V;
  using Lane = typename Compare::Lane;
  using OffsetVector = Vector<Offset, kLanes<Lane>>;
  const Compare compare(ordering);
  const Choices to = target;
  V unordered{};
  const auto select = [&](auto at_once, const RowPlan::Column& column, auto taps, auto read,
                          auto write) VOLOPS_INLINE_LAMBDA {
    constexpr int kRows = at_once;
    V best[kRows], later[kRows], best_tap[kRows] = {}, tap{};
    const auto read_flipped = [&](int t, V(&out)[kRows]) VOLOPS_INLINE_LAMBDA {
      read(t, out);
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; r += 2) unordered |= compare.unordered(out[r], out[r + 1]);
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r) out[r] = compare.flipped(out[r]);
    };
    read_flipped(0, best);
    for (int t = 1; t < taps; ++t) {
      read_flipped(t, later);
      if constexpr (Tracked) tap -= tap < load<V>(last_taps + column.index * kVectorBytes);
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r) update<Tracked>(compare, best[r], best_tap[r], later[r], tap);
    }
    OffsetVector offsets[kRows];
    VOLOPS_UNROLL
    for (int r = 0; r < kRows; ++r) {
      best[r] = compare.flipped(best[r]);
      offsets[r] = __builtin_convertvector(best_tap[r], OffsetVector);
    }
    write(to.values, sizeof(Lane), best);
    if constexpr (Tracked) write(to.offsets, sizeof(Offset), offsets);
  };
  // Rare types and wide offsets do without the extra loops, which take long to compile.
  if constexpr (Compare::kCommon && sizeof(Offset) == sizeof(Lane)) {
    plan.down_columns(source, rows, select);
  } else {
    plan.across_rows(source, rows, select);
  }
  return !any(unordered);
}

// Windows over rows, in which every `period`-th one draws on the same rows, `dilation` apart.
struct SlidingWindows {
  const Window<int64_t>* list;
  int64_t count, period, dilation;
  uint64_t radix;
};

// Van Herk / Gil-Werman down rows, a few vectors wide. Rows before the pivot have their suffix
// maxima in `scratch` and a running maximum covers the rest, so a window of any size is one of
// each.
template <class Compare, class Offset, bool Tracked>
void slide_rows(const Ordering& ordering, const SlidingWindows& sliding, const Choices& source,
                const Choices& target, int64_t length, char* scratch) {
  using V = typename Compare::V;
  using Lane = typename Compare::Lane;
  using OffsetVector = Vector<Offset, kLanes<Lane>>;
  const Compare compare(ordering);
  const Choices from = source, to = target;
  const SlidingWindows windows = sliding;
  const V empty = compare.flipped(V{} + Lane(ordering.empty));
  for_each_vector_group<kLanes<Lane>, Tracked ? 1 : 4>(
      length, [&](int64_t i, auto group) VOLOPS_INLINE_LAMBDA {
        constexpr int kGroup = group;
        constexpr int64_t kSlot = kGroup * sizeof(V) + Tracked * sizeof(OffsetVector);
        struct Best {
          V value[kGroup];
          OffsetVector offset;  // counts from the pivot
        };
        const auto read = [&](const char* values, const char* offsets,
                              uint64_t shift) VOLOPS_INLINE_LAMBDA {
          Best best{};
          VOLOPS_UNROLL
          for (int v = 0; v < kGroup; ++v)
            best.value[v] = compare.flipped(load<V>(values + v * sizeof(V)));
          if constexpr (Tracked)
            best.offset = load<OffsetVector>(offsets) + Offset(shift * windows.radix);
          return best;
        };
        const auto write = [&](char* values, char* offsets, const Best& best, uint64_t shift)
                               VOLOPS_INLINE_LAMBDA {
                                 VOLOPS_UNROLL
                                 for (int v = 0; v < kGroup; ++v)
                                   store(values + v * sizeof(V), compare.flipped(best.value[v]));
                                 if constexpr (Tracked)
                                   store(offsets, best.offset + Offset(shift * windows.radix));
                               };
        const auto merge = [&](Best earlier, const Best& later) VOLOPS_INLINE_LAMBDA {
          VOLOPS_UNROLL
          for (int v = 0; v < kGroup; ++v)
            update<Tracked>(compare, earlier.value[v], earlier.offset, later.value[v],
                            later.offset);
          return earlier;
        };
        Best nothing{};
        for (V& value : nothing.value) value = empty;

        for (int64_t start = 0; start < lesser(windows.period, windows.count); ++start) {
          int64_t pivot = -1, reached = 0;
          Best prefix = nothing;
          const auto row = [&](int64_t step) VOLOPS_INLINE_LAMBDA {
            const int64_t at = pivot + step * windows.dilation;
            return read(from.values[at] + i * sizeof(Lane),
                        Tracked ? from.offsets[at] + i * sizeof(Offset) : nullptr, step);
          };
          for (int64_t o = start; o < windows.count; o += windows.period) {
            const auto [first, count] = windows.list[o];
            if (count > 0 && first >= pivot) {
              pivot = first + count * windows.dilation;
              reached = 0;
              prefix = nothing;
              Best suffix = nothing;
              for (int64_t back = 0; back < count; ++back) {
                suffix = merge(row(-1 - back), suffix);
                write(scratch + back * kSlot, scratch + back * kSlot + sizeof(V), suffix, 0);
              }
            }
            const int64_t before = count == 0              ? 0
                                   : windows.dilation == 1 ? pivot - first
                                                           : (pivot - first) / windows.dilation;
            for (; reached < count - before; ++reached) prefix = merge(prefix, row(reached));
            const auto suffix = [&]() VOLOPS_INLINE_LAMBDA {
              return read(scratch + (before - 1) * kSlot,
                          scratch + (before - 1) * kSlot + sizeof(V), 0);
            };
            write(to.values[o] + i * sizeof(Lane),
                  Tracked ? to.offsets[o] + i * sizeof(Offset) : nullptr,
                  count == 0 ? nothing : merge(suffix(), prefix), before);
          }
        }
      });
}

// The scratch that slide_rows() needs for each tap.
constexpr int64_t kSlidingBytes = 9 * kVectorBytes;

// The inner loops for one element type and offset width, so that the code around them is compiled
// once.
struct MaxPoolLoops {
  Ordering ordering;
  int bytes, offset_bytes;  // the latter is 0 when offsets are not tracked
  using Fold = bool (*)(const Ordering&, const Choices*, int, uint64_t, uint64_t, const Choices&,
                        int64_t, int64_t);
  Fold fold;
  // A fold that tells whether the axes may be reduced in any order, or null if they never may.
  Fold checked_fold;
  bool (*planned)(const Ordering&, const RowPlan&, const char*, Rows, const Choices&, int64_t);

  void (*slide)(const Ordering&, const SlidingWindows&, const Choices&, const Choices&, int64_t,
                char*);

  template <class Compare, class Offset, bool Tracked>
  void use() {
    slide = slide_rows<Compare, Offset, Tracked>;
    offset_bytes = Tracked ? sizeof(Offset) : 0;
    fold = fold_choices<Compare, Offset, Tracked>;
    planned = select_planned<Compare, Offset, Tracked>;
  }
};

MaxPoolLoops loops_for(Dtype, bool minimum, int64_t taps, bool tracked);
// Faster loops for as long as no NaN turns up, or else the same ones.
MaxPoolLoops nan_free_loops(MaxPoolLoops, Dtype, bool minimum);

}  // namespace volops::VOLOPS_ISA
