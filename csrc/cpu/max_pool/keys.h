// Elements as keys, which one instruction compares. That fails for a few rare values, so each kind
// of key also watches what it reads, and tells afterwards whether it was right.
#pragma once

#include "core/ordering.h"
#include "cpu/simd/vector.h"

namespace volops::VOLOPS_ISA::max_pool {

struct FloatKeys {
  using Lane = float;
  using V = Floats;
  Vector<int32_t> unordered{};

  explicit FloatKeys(const Ordering&) {}
  static Lane extreme(bool high) { return high ? __builtin_inff() : -__builtin_inff(); }
  VOLOPS_INLINE static V greater(V later, V best) { return greater_or_second(later, best); }
  VOLOPS_INLINE static V lesser(V later, V best) { return lesser_or_second(later, best); }
  VOLOPS_INLINE static V decoded(V key) { return key; }

  template <int Count>
  VOLOPS_INLINE void encode(V (&values)[Count]) {
    // A true mask is itself a NaN.
    auto mask = either_is_nan(values[0], values[Count / 2]);
    if constexpr (Count == 3) mask = either_is_nan(V(mask), values[2]);
    unordered |= mask;
  }
  bool were_right() const { return !any(unordered); }
};

// Signed magnitudes, which lose the sign of -0 and do not let NaN win.
struct HalfKeys {
  using Lane = int16_t;
  using V = Vector<Lane>;
  V largest{}, least{};
  Lane infinity;

  explicit HalfKeys(const Ordering& ordering) : infinity(ordering.half_infinity) {}
  static Lane extreme(bool high) { return high ? INT16_MAX : INT16_MIN; }
  VOLOPS_INLINE static V greater(V later, V best) { return larger(later, best); }
  VOLOPS_INLINE static V lesser(V later, V best) { return smaller(later, best); }
  VOLOPS_INLINE static V decoded(V key) { return with_sign_of(key, key) | (key & INT16_MIN); }

  template <int Count>
  VOLOPS_INLINE void encode(V (&values)[Count]) {
    VOLOPS_UNROLL
    for (V& value : values) {
      const V magnitude = value & INT16_MAX;
      largest = larger(largest, magnitude);
      least = smaller(least, value);
      value = with_sign_of(magnitude, value);
    }
  }
  bool were_right() const { return !any((largest > infinity) | (least == INT16_MIN)); }
};

struct ByteKeys {
  using Lane = uint8_t;
  using V = Vector<Lane>;

  explicit ByteKeys(const Ordering&) {}
  static Lane extreme(bool high) { return high ? UINT8_MAX : 0; }
  VOLOPS_INLINE static V greater(V later, V best) { return larger(later, best); }
  VOLOPS_INLINE static V lesser(V later, V best) { return smaller(later, best); }
  VOLOPS_INLINE static V decoded(V key) { return key; }

  template <int Count>
  VOLOPS_INLINE void encode(V (&)[Count]) {}
  bool were_right() const { return true; }
};

// The best so far in each lane, with a code that says where it came from.
template <class Keys, bool Minimum, bool Tracked>
struct Best {
  using V = typename Keys::V;
  using Codes = Vector<Unsigned<sizeof(typename Keys::Lane)>>;
  V key;
  Codes code;

  VOLOPS_INLINE Best then(const Best& later) const {
    const V winner = Minimum ? Keys::lesser(later.key, key) : Keys::greater(later.key, key);
    if constexpr (!Tracked) return {winner, Codes{}};
    return {winner, choose(Codes(winner) == Codes(key), code, later.code)};
  }
};

}  // namespace volops::VOLOPS_ISA::max_pool
