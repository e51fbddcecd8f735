// Max pooling's comparisons, on whole vectors.
#pragma once

#include "core/ordering.h"
#include "cpu/simd/vector.h"

namespace volops::VOLOPS_ISA {

// Right for all values.
template <class T>
struct Comparer {
  using Lane = Signed<sizeof(T)>;
  using V = Vector<Lane>;
  static constexpr bool kCommon = sizeof(T) == 1 || std::is_same_v<T, Float16>;
  V flip, infinity;

  explicit Comparer(const Ordering& ordering)
      : flip(V{} + Lane(ordering.flip)), infinity(V{} + Lane(ordering.half_infinity)) {}

  VOLOPS_INLINE V flipped(V v) const { return v ^ flip; }
  // The lanes in which one of the two is a value that this comparer gets wrong.
  VOLOPS_INLINE V unordered(V, V) const { return V{}; }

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
    if constexpr (std::is_integral_v<T>) return later > best ? later : best;
    return choose(wins(later, best), later, best);
  }
};

// For float32 without NaN, where one instruction picks the winner and keeps the first of a tie.
// NaN is rare but would make every comparison three instructions, so loops run on this comparer,
// watch for NaN with one instruction for two vectors, and redo their rows with Comparer if it
// comes.
template <bool Minimum>
struct NumberComparer {
  using Lane = int32_t;
  using V = Vector<Lane>;
  static constexpr bool kCommon = true;

  explicit NumberComparer(const Ordering&) {}

  VOLOPS_INLINE V flipped(V v) const { return v; }

  VOLOPS_INLINE V unordered(V a, V b) const { return either_is_nan(Floats(a), Floats(b)); }

  // Without NaN and -0, the winner's bits do not depend on which of a tie comes first.
  VOLOPS_INLINE V order_sensitive(V a, V b, V c, V d) const {
    const V low = a < b ? a : b, high = c < d ? c : d;
    return unordered(a, b) | unordered(c, d) | ((low < high ? low : high) == INT32_MIN);
  }

  VOLOPS_INLINE V wins(V later, V best) const {
    return Minimum ? Floats(later) < Floats(best) : Floats(later) > Floats(best);
  }

  VOLOPS_INLINE V winner(V later, V best) const {
    const Floats a = Floats(later), b = Floats(best);
    return V(Minimum ? lesser_or_second(a, b) : greater_or_second(a, b));
  }
};

template <bool Tracked, class Compare, class V, class Offset>
VOLOPS_INLINE void update(const Compare& compare, V& best, Offset& best_offset, V later,
                          Offset offset) {
  if constexpr (Tracked) best_offset = choose(compare.wins(later, best), offset, best_offset);
  best = compare.winner(later, best);
}

}  // namespace volops::VOLOPS_ISA
