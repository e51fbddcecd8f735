// The primitives of vector.h, in SSE4.2.
#pragma once

#include <immintrin.h>

#include "cpu/simd/one_block.h"

namespace volops::VOLOPS_ISA {

VOLOPS_INLINE Bytes shuffle_bytes(Bytes blocks, Bytes control) {
  return Bytes(_mm_shuffle_epi8(__m128i(blocks), __m128i(control)));
}

}  // namespace volops::VOLOPS_ISA
