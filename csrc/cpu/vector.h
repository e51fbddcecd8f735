// Vectors of the instruction set being compiled. VOLOPS_ISA names its namespace.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#include "kernels.h"

#ifdef __SANITIZE_ADDRESS__
// Instrumenting every inlined and unrolled copy would take minutes.
#define VOLOPS_INLINE inline
#define VOLOPS_INLINE_LAMBDA
#define VOLOPS_UNROLL
#else
#define VOLOPS_INLINE [[gnu::always_inline]] inline
#define VOLOPS_INLINE_LAMBDA __attribute__((always_inline))
#define VOLOPS_UNROLL _Pragma("GCC unroll 16")
#endif

namespace volops::VOLOPS_ISA {

VOLOPS_DECLARE_KERNELS;

#ifdef __AVX2__
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

// Byte shuffles work within blocks of this size on every instruction set.
constexpr int kBlockBytes = 16;
constexpr int kBlocks = kVectorBytes / kBlockBytes;

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

template <class T, int Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::type;

using Bytes = Vector<int8_t>;

template <int Value>
using Constant = std::integral_constant<int, Value>;

template <class V>
VOLOPS_INLINE V load(const void* from) {
  V v;
  memcpy(&v, from, sizeof(V));
  return v;
}

template <class V>
VOLOPS_INLINE void store(void* to, V v) {
  memcpy(to, &v, sizeof(V));
}

// The address may lie outside any allocation.
VOLOPS_INLINE void prefetch(const char* base, int64_t offset) {
  __builtin_prefetch(reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(base) + offset));
}

// Lanes of `mask` are all ones or all zeros.
template <class V, class Mask>
VOLOPS_INLINE V choose(Mask mask, V yes, V no) {
  if constexpr (sizeof(V) != sizeof(Mask)) {
    const V wide = __builtin_convertvector(mask, V);
    return (wide & yes) | (~wide & no);
  } else {
#ifdef __AVX2__
    // GCC adds a redundant comparison to the intrinsic.
    asm("vpblendvb %3, %2, %1, %0" : "=x"(no) : "x"(no), "x"(yes), "x"(mask));
    return no;
#else
    return (V(mask) & yes) | (~V(mask) & no);
#endif
  }
}

// Loads each block from its own offset and picks its bytes by `control`; a negative one gives zero.
VOLOPS_INLINE Bytes pick_bytes(const char* from, const int64_t (&offset)[kBlocks], Bytes control) {
#if defined(__AVX2__)
  const __m256i blocks =
      _mm256_set_m128i(load<__m128i>(from + offset[1]), load<__m128i>(from + offset[0]));
  return Bytes(_mm256_shuffle_epi8(blocks, __m256i(control)));
#elif defined(__x86_64__)
  return Bytes(_mm_shuffle_epi8(load<__m128i>(from + offset[0]), __m128i(control)));
#else
  return Bytes(vqtbl1q_u8(load<uint8x16_t>(from + offset[0]), uint8x16_t(control)));
#endif
}

// Calls f(i) for vectors that cover [0, length), given length >= Lanes. The last may overlap.
template <int Lanes, class F>
VOLOPS_INLINE void for_each_vector(int64_t length, F f) {
  const int64_t last = length - Lanes;
  for (int64_t i = 0; i < last; i += Lanes) f(i);
  f(last);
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
  uint64_t bits = 0;
  for (int i = 0; i < kLanes<uint64_t>; ++i) bits |= Vector<uint64_t>(mask)[i];
  return bits;
}

// Calls f with the count as a compile-time constant if it is small.
template <class F>
VOLOPS_INLINE void with_count(int count, F f) {
  if (count == 2) return f(Constant<2>{});
  if (count == 3) return f(Constant<3>{});
  return f(count);
}

}  // namespace volops::VOLOPS_ISA
