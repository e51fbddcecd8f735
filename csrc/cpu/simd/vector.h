// Vectors of the instruction set being compiled. VOLOPS_ISA names its namespace.
//
// The header of a set defines kVectorBytes and these primitives, and all else is built on them:
//   blend_bytes(mask, yes, no)       each byte of the mask is all ones or all zeros
//   shuffle_bytes(blocks, control)   picks within each block; a negative control gives zero
//   load_blocks(first, last)         loads the first and the last block from their own addresses
//   load_bytes_as<Lane>(from)        loads one unsigned byte into each lane
//   either_is_nan(a, b)
//   greater_or_second(a, b), lesser_or_second(a, b)   give b on a tie or a NaN
//   load_halves<Half>(from), store_halves<Half>(to, v)
//   with_sign_of(magnitude, sign)    on 16-bit lanes; the magnitude is 0 where `sign` is
//   swap_middle_quarters(v)          of a vector of two blocks; leaves one block as it is
//   store_low_bytes(to, v)           stores lanes from 0 to 255 as a byte each
//   lane_bits(mask)                  a bit for each lane of a comparison's result
//   permute_words(v, places), any_bit(v), round_down(v), square_root(v)
#pragma once

#include <utility>

#if defined(__AVX2__)
#include "cpu/simd/avx2.h"
#elif defined(__x86_64__)
#include "cpu/simd/sse42.h"
#else
#include "cpu/simd/neon.h"
#endif

namespace volops::VOLOPS_ISA {

// For prefetches, whose addresses may lie outside any allocation.
VOLOPS_INLINE const char* beyond(const char* base, int64_t offset) {
  return reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(base) + offset);
}

VOLOPS_INLINE void prefetch(const char* base, int64_t offset) {
  __builtin_prefetch(beyond(base, offset));
}

// A set's header may have a quicker form.
template <class V>
VOLOPS_INLINE Vector<double> widened(V v) {
  return __builtin_convertvector(v, Vector<double>);
}

// Lanes of `mask` are all ones or all zeros.
template <class V, class Mask>
VOLOPS_INLINE V choose(Mask mask, V yes, V no) {
  if constexpr (sizeof(V) != sizeof(Mask)) {
    const V resized = __builtin_convertvector(mask, V);
    return (resized & yes) | (~resized & no);
  } else {
    return V(blend_bytes(Bytes(mask), Bytes(yes), Bytes(no)));
  }
}

// Loads each block from its own offset and picks its bytes by `control`.
VOLOPS_INLINE Bytes pick_bytes(const char* from, const int64_t (&offset)[kBlocks], Bytes control) {
  return shuffle_bytes(load_blocks(from + offset[0], from + offset[kBlocks - 1]), control);
}

// Loads a vector of the type that sums run in.
template <class T>
VOLOPS_INLINE Vector<Sum<T>> load_promoted(const char* from) {
  if constexpr (sizeof(T) > 2) {
    return load<Vector<T>>(from);
  } else {
    return load_halves<T>(from);
  }
}

template <class T>
VOLOPS_INLINE void store_rounded(char* to, Vector<Sum<T>> v) {
  if constexpr (sizeof(T) > 2) {
    store(to, v);
  } else {
    store_halves<T>(to, v);
  }
}

// Calls f(i) for vectors that cover [0, length), given length >= Lanes. The last may overlap.
template <int Lanes, class F>
VOLOPS_INLINE void for_each_vector(int64_t length, F f) {
  const int64_t last = length - Lanes;
  for (int64_t i = 0; i < last; i += Lanes) f(i);
  f(last);
}

// Copies inline, since rows are often too short to pay for a call. `bytes` is at least 1.
VOLOPS_INLINE void copy_bytes(char* to, const char* from, int64_t bytes) {
  const auto both_ends = [&](auto word) {
    using Word = decltype(word);
    store(to, load<Word>(from));
    store(to + bytes - sizeof(Word), load<Word>(from + bytes - sizeof(Word)));
  };
  if (bytes >= 2 * kVectorBytes) {
    return for_each_vector<2 * kVectorBytes>(bytes, [=](int64_t i) VOLOPS_INLINE_LAMBDA {
      store(to + i, load<Bytes>(from + i));
      store(to + i + kVectorBytes, load<Bytes>(from + i + kVectorBytes));
    });
  }
  if (bytes >= 16)
    return bytes >= kVectorBytes ? both_ends(Bytes{}) : both_ends(Vector<int8_t, 16>{});
  if (bytes >= 4) return bytes >= 8 ? both_ends(uint64_t{}) : both_ends(uint32_t{});
  bytes >= 2 ? both_ends(uint16_t{}) : both_ends(uint8_t{});
}

// Like for_each_vector, but calls f(i, vectors) with up to `Group` vectors at once.
template <int Lanes, int Group, class F>
VOLOPS_INLINE void for_each_vector_group(int64_t length, F f) {
  int64_t i = 0;
  if constexpr (Group > 1) {
    for (; i + Group * Lanes <= length; i += Group * Lanes) f(i, Constant<Group>{});
  }
  for (; i < length; i += Lanes) f(lesser(i, length - Lanes), Constant<1>{});
}

template <class V>
VOLOPS_INLINE bool any(V mask) {
  return any_bit(Bytes(mask));
}

// Calls f with the count as a compile-time constant if it is small.
template <class F>
VOLOPS_INLINE void with_count(int count, F f) {
  if (count == 2) return f(Constant<2>{});
  if (count == 3) return f(Constant<3>{});
  return f(count);
}

template <class V>
VOLOPS_INLINE V larger(V a, V b) {
  return a > b ? a : b;
}

template <class V>
VOLOPS_INLINE V smaller(V a, V b) {
  return a < b ? a : b;
}

template <int Odd, class V, size_t... I>
VOLOPS_INLINE V alternate_lanes(V a, V b, std::index_sequence<I...>) {
  constexpr size_t kSize = sizeof...(I) / kBlocks;
  return __builtin_shufflevector(
      a, b, (I / kSize * kSize + 2 * I % kSize + Odd + (2 * I / kSize % 2) * sizeof...(I))...);
}

// The even or odd lanes of a and then b. They stay within their blocks, which is cheap, and
// in_order() sorts them later.
template <int Odd, class V>
VOLOPS_INLINE V alternate_lanes(V a, V b) {
  return alternate_lanes<Odd>(a, b, std::make_index_sequence<sizeof(V) / sizeof(a[0])>{});
}

template <class V>
VOLOPS_INLINE V in_order(V v) {
  return V(swap_middle_quarters(Bytes(v)));
}

// Interleaves the lower or upper halves of a and b, in each block of `Size` lanes.
template <int Half, int Size, class V, size_t... I>
VOLOPS_INLINE V interleave(V a, V b, std::index_sequence<I...>) {
  return __builtin_shufflevector(
      a, b, (I / Size * Size + Half * Size / 2 + I % Size / 2 + I % 2 * sizeof...(I))...);
}

// The first or second vector of a[0], b[0], a[1], b[1], ...
template <int Half, class V>
VOLOPS_INLINE V zip(V a, V b) {
  constexpr int kCount = sizeof(V) / sizeof(a[0]);
  return interleave<Half, kCount / kBlocks>(in_order(a), in_order(b),
                                            std::make_index_sequence<kCount>{});
}

}  // namespace volops::VOLOPS_ISA
