// The primitives of vector.h, in SSE4.2.
#pragma once

#include <immintrin.h>

#include "cpu/simd/one_block.h"

namespace volops::VOLOPS_ISA {

VOLOPS_INLINE Bytes shuffle_bytes(Bytes blocks, Bytes control) {
  return Bytes(_mm_shuffle_epi8(__m128i(blocks), __m128i(control)));
}

VOLOPS_INLINE bool any_bit(Bytes v) { return !_mm_testz_si128(__m128i(v), __m128i(v)); }

template <class V>
VOLOPS_INLINE uint32_t lane_bits(V mask) {
  const __m128i bits = __m128i(mask);
  if (sizeof(mask[0]) == 8) return _mm_movemask_pd(__m128d(bits));
  if (sizeof(mask[0]) == 4) return _mm_movemask_ps(__m128(bits));
  return _mm_movemask_epi8(sizeof(mask[0]) == 1 ? bits : _mm_packs_epi16(bits, __m128i{}));
}

VOLOPS_INLINE Floats round_down(Floats v) { return _mm_floor_ps(v); }
VOLOPS_INLINE Vector<double> round_down(Vector<double> v) { return _mm_floor_pd(v); }

VOLOPS_INLINE Floats square_root(Floats v) { return _mm_sqrt_ps(v); }
VOLOPS_INLINE Vector<double> square_root(Vector<double> v) { return _mm_sqrt_pd(v); }

}  // namespace volops::VOLOPS_ISA
