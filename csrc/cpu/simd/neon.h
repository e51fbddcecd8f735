// The primitives of vector.h, in NEON.
#pragma once

#include <arm_neon.h>

#include "cpu/simd/one_block.h"

namespace volops::VOLOPS_ISA {

VOLOPS_INLINE Bytes shuffle_bytes(Bytes blocks, Bytes control) {
  return Bytes(vqtbl1q_u8(uint8x16_t(blocks), uint8x16_t(control)));
}

VOLOPS_INLINE bool any_bit(Bytes v) { return vmaxvq_u32(uint32x4_t(v)); }

VOLOPS_INLINE Floats round_down(Floats v) { return Floats(vrndmq_f32(float32x4_t(v))); }
VOLOPS_INLINE Vector<double> round_down(Vector<double> v) {
  return Vector<double>(vrndmq_f64(float64x2_t(v)));
}

VOLOPS_INLINE Floats square_root(Floats v) { return vsqrtq_f32(v); }
VOLOPS_INLINE Vector<double> square_root(Vector<double> v) { return vsqrtq_f64(v); }

}  // namespace volops::VOLOPS_ISA
