// The median's window, its order of values, and two ways to find it. They take scalars or vectors.
#pragma once

#include "core/ordering.h"
#include "core/view.h"
#include "geometry/border.h"

namespace volops {

struct MedianRule {
  int64_t size[3];
  Border border;

  VOLOPS_HD int64_t taps() const { return size[0] * size[1] * size[2]; }
};

// Values as signed integers in the same order. NaN lies beyond the infinities, on either side.
template <class Bits>
struct MedianOrder {
  static constexpr Bits kHighest = Bits(Unsigned<sizeof(Bits)>(-1) >> 1);
  Bits if_negative, always, infinity;

  explicit MedianOrder(Dtype dtype)
      : if_negative(dtype.floating() ? kHighest : 0),
        always(dtype.kind == Dtype::kUnsigned ? Bits(~kHighest) : 0),
        infinity(dtype.floating() ? Bits(Ordering(dtype, true).empty) : kHighest) {}

  // Applying it twice undoes it.
  VOLOPS_HD Bits operator()(Bits bits) const {
    return Bits(bits ^ always ^ (bits < 0 ? if_negative : 0));
  }
  VOLOPS_HD bool is_nan(Bits key) const { return (key > infinity) | (key < Bits(~infinity)); }
};

template <class V>
VOLOPS_HD void put_in_order(V& low, V& high) {
  const V least = low < high ? low : high;
  high = low < high ? high : low;
  low = least;
}

// Forgetful selection (Paeth): among more than half of the values, neither the least nor the
// greatest can be the median. So both are dropped, and the next value comes in. For 27 values that
// takes 150 exchanges and 15 registers.
template <int Taps, int Held, class V, int Size, class Tap>
VOLOPS_HD V median_of_held(V (&held)[Size], Tap tap) {
  VOLOPS_UNROLL
  for (int i = 0; i < Held / 2; ++i) put_in_order(held[i], held[Held - 1 - i]);
  VOLOPS_UNROLL
  for (int i = 1; i < (Held + 1) / 2; ++i) put_in_order(held[0], held[i]);
  VOLOPS_UNROLL
  for (int i = Held / 2; i < Held - 1; ++i) put_in_order(held[i], held[Held - 1]);
  if constexpr (Held == 3) {
    return held[1];
  } else {
    held[0] = tap(Taps + 3 - Held);
    return median_of_held<Taps, Held - 1>(held, tap);
  }
}

template <int Taps, class Tap>
VOLOPS_HD auto median_of(Tap tap) {
  constexpr int kHeld = Taps / 2 + 2;
  decltype(tap(0)) held[kHeld];
  VOLOPS_UNROLL
  for (int i = 0; i < kHeld; ++i) held[i] = tap(i);
  return median_of_held<Taps, kHeld>(held, tap);
}

// For any number of keys, which each(f) gives to f. It halves their range until a bound has exactly
// the wanted key and the `below` under it, or until one key is left. A window with a NaN gives one
// of those.
template <class Bits, class V, class Each, class Any>
VOLOPS_HD V rank_by_halving(Bits infinity, int64_t taps, int64_t below, Each each, Any any) {
  V low = V{} + MedianOrder<Bits>::kHighest, high = ~low;
  each([&](V key) {
    low = key < low ? key : low;
    high = key > high ? key : high;
  });
  high = low < Bits(~infinity) ? low : high;
  low = high > infinity ? high : low;
  const V least = low, rank = V{} + Bits(below + 1);
  while (any(low < high)) {
    const V middle = (low & high) + ((low ^ high) >> 1);
    V count = V{} + Bits(taps);
    each([&](V key) { count += key > middle ? V{} - 1 : V{}; });
    const auto open = low < high;
    high = open && count >= rank ? middle : high;
    low = open && count <= rank ? (count < rank ? middle + (open ? V{} + 1 : V{}) : middle) : low;
  }
  V median = least;
  each([&](V key) { median = key <= high && key > median ? key : median; });
  return median;
}

}  // namespace volops
