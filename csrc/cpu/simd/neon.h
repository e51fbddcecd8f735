// The primitives of vector.h, in NEON.
#pragma once

#include <arm_neon.h>

#include "cpu/simd/one_block.h"

namespace volops::VOLOPS_ISA {

VOLOPS_INLINE Bytes shuffle_bytes(Bytes blocks, Bytes control) {
  return Bytes(vqtbl1q_u8(uint8x16_t(blocks), uint8x16_t(control)));
}

}  // namespace volops::VOLOPS_ISA
