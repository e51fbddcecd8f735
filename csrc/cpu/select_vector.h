// The select family's inner loops: a running maximum per lane, with the offset it came from.
#pragma once

#include "cpu/row_plan.h"
#include "ordering.h"

namespace volops::VOLOPS_ISA {

// Rows of values, and of their offsets when those are tracked.
struct Choices {
  Rows values, offsets;

  Choices from(int64_t row) const { return {values.from(row), offsets.from(row)}; }
  Choices every(int64_t step) const {
    return {{values.data, values.pitch * step}, {offsets.data, offsets.pitch * step}};
  }
};

template <class T>
struct Comparer {
  using Lane = Signed<sizeof(T)>;
  using V = Vector<Lane>;
  V flip, infinity;

  explicit Comparer(const Ordering& ordering)
      : flip(V{} + Lane(ordering.flip)), infinity(V{} + Lane(ordering.half_infinity)) {}

  // Where a later element replaces the best so far: if it is greater, or NaN. Both are flipped.
  VOLOPS_INLINE V wins(V later, V best) const {
    if constexpr (std::is_integral_v<T>) {
      return later > best;
    } else if constexpr (std::is_floating_point_v<T>) {
      return V(Vector<T>(later) > Vector<T>(best)) | V(Vector<T>(later) != Vector<T>(later));
    } else {
      // Signed magnitudes order halves as numbers, with both zeros equal.
      const V a = later & 0x7fff, b = best & 0x7fff, a_sign = later >> 15, b_sign = best >> 15;
      return (a > infinity) | (((a ^ a_sign) - a_sign > (b ^ b_sign) - b_sign) & ~(b > infinity));
    }
  }

  VOLOPS_INLINE V winner(V later, V best) const {
    if constexpr (std::is_integral_v<T>) {
      return later > best ? later : best;
    } else if constexpr (std::is_floating_point_v<T>) {
      const auto a = Vector<T>(later), b = Vector<T>(best);
      return choose(a != a, later, V(a > b ? a : b));
    } else {
      return choose(wins(later, best), later, best);
    }
  }

  template <bool Tracked, class Offset>
  VOLOPS_INLINE void update(V& best, Offset& best_offset, V later, Offset offset) const {
    if constexpr (Tracked) {
      const V mask = wins(later, best);
      best = choose(mask, later, best);
      best_offset = choose(mask, offset, best_offset);
    } else {
      best = winner(later, best);
    }
  }
};

// Folds `count` sets of rows into one, element by element. Source t adds t * step to its offsets.
// The target may be the first source.
template <class T, class Offset, bool Tracked>
void fold_choices(const Ordering& ordering, const Choices* sources, int count, uint64_t step,
                  const Choices& target, int64_t rows, int64_t length) {
  using V = typename Comparer<T>::V;
  using OffsetVector = Vector<Offset, kLanes<T>>;
  const Comparer<T> compare(ordering);
  const Choices to = target;
  with_count(count, [&](auto sources_count) __attribute__((always_inline)) {
    for (int64_t row = 0; row < rows; ++row) {
      const char *values[kMostPlannedTaps], *offsets[kMostPlannedTaps];
      values[0] = sources[0].values[row], offsets[0] = sources[0].offsets[row];
      for (int t = 1; t < sources_count; ++t) {
        values[t] = sources[t].values[row];
        if constexpr (Tracked) offsets[t] = sources[t].offsets[row];
      }
      for_each_vector<kLanes<T>>(length, [&](int64_t i) __attribute__((always_inline)) {
        V best = load<V>(values[0] + i * sizeof(T)) ^ compare.flip;
        OffsetVector best_offset{}, offset{};
        if constexpr (Tracked) best_offset = load<OffsetVector>(offsets[0] + i * sizeof(Offset));
        for (int t = 1; t < sources_count; ++t) {
          if constexpr (Tracked)
            offset = load<OffsetVector>(offsets[t] + i * sizeof(Offset)) + Offset(t * step);
          compare.template update<Tracked>(
              best, best_offset, load<V>(values[t] + i * sizeof(T)) ^ compare.flip, offset);
        }
        store(to.values[row] + i * sizeof(T), best ^ compare.flip);
        if constexpr (Tracked) store(to.offsets[row] + i * sizeof(Offset), best_offset);
      });
    }
  });
}

// Selects along W. Short windows repeat their last voxel, which `last_taps` takes back out of the
// offsets: it holds each lane's last real tap, one vector per column.
template <class T, class Offset, bool Tracked>
void select_planned(const Ordering& ordering, const RowPlan& plan, const char* last_taps,
                    Rows source, const Choices& target, int64_t rows) {
  using V = typename Comparer<T>::V;
  const Comparer<T> compare(ordering);
  for (int64_t first = 0; first < rows; first += kRowsAtOnce) {
    const RowGroup from(source, first, rows), values(target.values, first, rows),
        offsets(target.offsets, first, rows);
    const char* last_tap = last_taps;
    for (const RowPlan::Column column : plan.columns()) {
      V best[kRowsAtOnce], later[kRowsAtOnce], best_tap[kRowsAtOnce] = {}, tap{};
      plan.load_tap(column.first_tap, from.row, best);
      VOLOPS_UNROLL
      for (V& v : best) v ^= compare.flip;
      for (int t = 1; t < column.taps; ++t) {
        plan.load_tap(column.first_tap + t, from.row, later);
        if constexpr (Tracked) tap -= tap < load<V>(last_tap);
        VOLOPS_UNROLL
        for (int r = 0; r < kRowsAtOnce; ++r)
          compare.template update<Tracked>(best[r], best_tap[r], later[r] ^ compare.flip, tap);
      }
      VOLOPS_UNROLL
      for (int r = 0; r < kRowsAtOnce; ++r) {
        store(values.row[r] + column.position * sizeof(T), best[r] ^ compare.flip);
        if constexpr (Tracked)
          store(offsets.row[r] + column.position * sizeof(Offset),
                __builtin_convertvector(best_tap[r], Vector<Offset, kLanes<T>>));
      }
      if constexpr (Tracked) last_tap += kVectorBytes;
    }
  }
}

// The inner loops for one element type and offset width, so that the code around them is compiled
// once.
struct SelectLoops {
  Ordering ordering;
  int bytes, offset_bytes;  // the latter is 0 when offsets are not tracked
  void (*fold)(const Ordering&, const Choices*, int, uint64_t, const Choices&, int64_t, int64_t);
  void (*planned)(const Ordering&, const RowPlan&, const char*, Rows, const Choices&, int64_t);
};

}  // namespace volops::VOLOPS_ISA
