// The primitives of vector.h, in NEON.
#pragma once

#include <arm_neon.h>

#include "cpu/simd/one_block.h"

namespace volops::VOLOPS_ISA {

VOLOPS_INLINE Bytes shuffle_bytes(Bytes blocks, Bytes control) {
  return Bytes(vqtbl1q_u8(uint8x16_t(blocks), uint8x16_t(control)));
}

VOLOPS_INLINE bool any_bit(Bytes v) { return vmaxvq_u32(uint32x4_t(v)); }

template <class V>
VOLOPS_INLINE uint32_t lane_bits(V mask) {
  if (sizeof(mask[0]) == 8) return uint32_t(vaddvq_u64(uint64x2_t(mask) & uint64x2_t{1, 2}));
  if (sizeof(mask[0]) == 4) return vaddvq_u32(uint32x4_t(mask) & uint32x4_t{1, 2, 4, 8});
  const uint8x8_t powers{1, 2, 4, 8, 16, 32, 64, 128};
  if (sizeof(mask[0]) == 2) return vaddv_u8(vmovn_u16(uint16x8_t(mask)) & powers);
  return vaddv_u8(vget_low_u8(uint8x16_t(mask)) & powers) |
         vaddv_u8(vget_high_u8(uint8x16_t(mask)) & powers) << 8;
}

VOLOPS_INLINE Floats round_down(Floats v) { return Floats(vrndmq_f32(float32x4_t(v))); }
VOLOPS_INLINE Vector<double> round_down(Vector<double> v) {
  return Vector<double>(vrndmq_f64(float64x2_t(v)));
}

VOLOPS_INLINE Floats square_root(Floats v) { return vsqrtq_f32(v); }
VOLOPS_INLINE Vector<double> square_root(Vector<double> v) { return vsqrtq_f64(v); }

}  // namespace volops::VOLOPS_ISA
