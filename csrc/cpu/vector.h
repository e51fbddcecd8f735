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

// Loads the first and the last block, which may be the same one, from addresses of their own.
VOLOPS_INLINE Bytes load_blocks(const char* first, [[maybe_unused]] const char* last) {
#ifdef __AVX2__
  return Bytes(_mm256_set_m128i(load<__m128i>(last), load<__m128i>(first)));
#else
  return load<Bytes>(first);
#endif
}

// Loads each block from its own offset and picks its bytes by `control`; a negative one gives zero.
VOLOPS_INLINE Bytes pick_bytes(const char* from, const int64_t (&offset)[kBlocks], Bytes control) {
  const Bytes blocks = load_blocks(from + offset[0], from + offset[kBlocks - 1]);
#if defined(__AVX2__)
  return Bytes(_mm256_shuffle_epi8(__m256i(blocks), __m256i(control)));
#elif defined(__x86_64__)
  return Bytes(_mm_shuffle_epi8(__m128i(blocks), __m128i(control)));
#else
  return Bytes(vqtbl1q_u8(uint8x16_t(blocks), uint8x16_t(control)));
#endif
}

// Loads one unsigned byte into each lane.
template <class Lane>
VOLOPS_INLINE Vector<Lane> load_bytes_as(const char* from) {
#ifdef __AVX2__
  // GCC takes several steps over the portable form.
  return Vector<Lane>(sizeof(Lane) == 4
                          ? _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<int64_t>(from)))
                          : _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(load<int32_t>(from))));
#else
  return __builtin_convertvector(load<Vector<uint8_t, kLanes<Lane>>>(from), Vector<Lane>);
#endif
}

// Loads a vector of the type that sums run in.
template <class T>
VOLOPS_INLINE Vector<Sum<T>> load_widened(const char* from) {
  using V = Vector<Sum<T>>;
  if constexpr (sizeof(T) > 2) {
    return load<V>(from);
  } else {
#ifdef __AVX2__
    const __m128i v = load<__m128i>(from);
    if constexpr (std::is_same_v<T, Float16>) return _mm256_cvtph_ps(v);
    return V(_mm256_slli_epi32(_mm256_cvtepu16_epi32(v), 16));
#else
    V v;
    for (int i = 0; i < kLanes<float>; ++i) v[i] = widen(load<T>(from + i * sizeof(T)));
    return v;
#endif
  }
}

template <class T>
VOLOPS_INLINE void store_narrowed(char* to, Vector<Sum<T>> v) {
  if constexpr (sizeof(T) > 2) {
    store(to, v);
  } else {
#ifdef __AVX2__
    using Words = Vector<uint32_t>;
    const Words words = choose(v != v, Words{} + 0x7fc00000, Words(v));
    if constexpr (std::is_same_v<T, Float16>)
      return store(to, _mm256_cvtps_ph(__m256(words), _MM_FROUND_TO_NEAREST_INT));
    const __m256i high = __m256i((words + 0x7fff + (words >> 16 & 1)) >> 16);
    store(to, _mm_packus_epi32(_mm256_castsi256_si128(high), _mm256_extracti128_si256(high, 1)));
#else
    for (int i = 0; i < kLanes<float>; ++i) store(to + i * sizeof(T), narrow<T>(v[i]));
#endif
  }
}

// Calls f(i) for vectors that cover [0, length), given length >= Lanes. The last may overlap.
template <int Lanes, class F>
VOLOPS_INLINE void for_each_vector(int64_t length, F f) {
  const int64_t last = length - Lanes;
  for (int64_t i = 0; i < last; i += Lanes) f(i);
  f(last);
}

// For short copies, where a call would cost more than the work. `bytes` is at least 1.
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
