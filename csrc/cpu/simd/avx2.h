// The primitives of vector.h, in AVX2 and F16C.
#pragma once

#include <immintrin.h>

namespace volops::VOLOPS_ISA {
constexpr int kVectorBytes = 32;
}

#include "cpu/simd/types.h"

namespace volops::VOLOPS_ISA {

VOLOPS_INLINE Bytes blend_bytes(Bytes mask, Bytes yes, Bytes no) {
  // GCC adds a redundant comparison to the intrinsic.
  asm("vpblendvb %3, %2, %1, %0" : "=x"(no) : "x"(no), "x"(yes), "x"(mask));
  return no;
}

VOLOPS_INLINE Bytes shuffle_bytes(Bytes blocks, Bytes control) {
  return Bytes(_mm256_shuffle_epi8(__m256i(blocks), __m256i(control)));
}

VOLOPS_INLINE Bytes load_blocks(const char* first, const char* last) {
  return Bytes(_mm256_set_m128i(load<__m128i>(last), load<__m128i>(first)));
}

// GCC takes several steps over the portable form.
template <class Lane>
VOLOPS_INLINE Vector<Lane> load_bytes_as(const char* from) {
  return Vector<Lane>(sizeof(Lane) == 4
                          ? _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<int64_t>(from)))
                          : _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(load<int32_t>(from))));
}

VOLOPS_INLINE Vector<int32_t> either_is_nan(Floats a, Floats b) {
  return Vector<int32_t>(_mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}

VOLOPS_INLINE Floats greater_or_second(Floats a, Floats b) { return _mm256_max_ps(a, b); }
VOLOPS_INLINE Floats lesser_or_second(Floats a, Floats b) { return _mm256_min_ps(a, b); }
VOLOPS_INLINE Vector<double> lesser_or_second(Vector<double> a, Vector<double> b) {
  return _mm256_min_pd(a, b);
}

template <class Half>
VOLOPS_INLINE Floats load_halves(const char* from) {
  const __m128i v = load<__m128i>(from);
  if constexpr (std::is_same_v<Half, Float16>) return _mm256_cvtph_ps(v);
  return Floats(_mm256_slli_epi32(_mm256_cvtepu16_epi32(v), 16));
}

template <class Half>
VOLOPS_INLINE void store_halves(char* to, Floats v) {
  using Bits = Vector<uint32_t>;
  const Bits words = Bits(blend_bytes(Bytes(v != v), Bytes(Bits{} + 0x7fc00000), Bytes(v)));
  if constexpr (std::is_same_v<Half, Float16>)
    return store(to, _mm256_cvtps_ph(__m256(words), _MM_FROUND_TO_NEAREST_INT));
  const __m256i high = __m256i((words + 0x7fff + (words >> 16 & 1)) >> 16);
  store(to, _mm_packus_epi32(_mm256_castsi256_si128(high), _mm256_extracti128_si256(high, 1)));
}

VOLOPS_INLINE Vector<int16_t> with_sign_of(Vector<int16_t> magnitude, Vector<int16_t> sign) {
  return Vector<int16_t>(_mm256_sign_epi16(__m256i(magnitude), __m256i(sign)));
}

VOLOPS_INLINE Bytes swap_middle_quarters(Bytes v) {
  return Bytes(_mm256_permute4x64_epi64(__m256i(v), 0xd8));
}

template <class V>
VOLOPS_INLINE void store_low_bytes(char* to, V v) {
  constexpr int kWidth = sizeof(v[0]);
  if constexpr (kWidth == 1) return store(to, v);
  const __m128i low = _mm256_castsi256_si128(__m256i(v)),
                high = _mm256_extracti128_si256(__m256i(v), 1);
  if constexpr (kWidth == 2) return store(to, _mm_packus_epi16(low, high));
  const __m128i words = _mm_packus_epi32(low, high);
  store(to, _mm_cvtsi128_si64(_mm_packus_epi16(words, words)));
}

VOLOPS_INLINE Words permute_words(Words v, Words places) {
  return Words(_mm256_permutevar8x32_epi32(__m256i(v), __m256i(places)));
}

VOLOPS_INLINE bool any_bit(Bytes v) { return !_mm256_testz_si256(__m256i(v), __m256i(v)); }

template <class V>
VOLOPS_INLINE uint32_t lane_bits(V mask) {
  const __m256i bits = __m256i(mask);
  if (sizeof(mask[0]) == 8) return _mm256_movemask_pd(__m256d(bits));
  if (sizeof(mask[0]) == 4) return _mm256_movemask_ps(__m256(bits));
  if (sizeof(mask[0]) == 1) return _mm256_movemask_epi8(bits);
  return _mm_movemask_epi8(
      _mm_packs_epi16(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1)));
}

VOLOPS_INLINE Floats round_down(Floats v) { return _mm256_floor_ps(v); }
VOLOPS_INLINE Vector<double> round_down(Vector<double> v) { return _mm256_floor_pd(v); }

// GCC converts each half on its own.
VOLOPS_INLINE Vector<double> widened(Vector<float, 4> v) { return _mm256_cvtps_pd(v); }
VOLOPS_INLINE Vector<double> widened(Vector<int32_t, 4> v) {
  return _mm256_cvtepi32_pd(__m128i(v));
}

VOLOPS_INLINE Floats square_root(Floats v) { return _mm256_sqrt_ps(v); }
VOLOPS_INLINE Vector<double> square_root(Vector<double> v) { return _mm256_sqrt_pd(v); }

}  // namespace volops::VOLOPS_ISA
