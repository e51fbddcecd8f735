// The primitives of vector.h that compilers express well for any set with 16-byte vectors.
#pragma once

namespace volops::VOLOPS_ISA {
constexpr int kVectorBytes = 16;
}

#include "cpu/simd/types.h"

namespace volops::VOLOPS_ISA {

VOLOPS_INLINE Bytes blend_bytes(Bytes mask, Bytes yes, Bytes no) {
  return (mask & yes) | (~mask & no);
}

VOLOPS_INLINE Bytes load_blocks(const char* first, const char*) { return load<Bytes>(first); }

template <class Lane>
VOLOPS_INLINE Vector<Lane> load_bytes_as(const char* from) {
  return __builtin_convertvector(load<Vector<uint8_t, kLanes<Lane>>>(from), Vector<Lane>);
}

VOLOPS_INLINE Vector<int32_t> either_is_nan(Floats a, Floats b) { return (a != a) | (b != b); }

VOLOPS_INLINE Floats greater_or_second(Floats a, Floats b) { return a > b ? a : b; }
template <class V>
VOLOPS_INLINE V lesser_or_second(V a, V b) {
  return a < b ? a : b;
}

template <class Half>
VOLOPS_INLINE Floats load_halves(const char* from) {
  Floats v;
  for (int i = 0; i < kLanes<float>; ++i) v[i] = promote(load<Half>(from + i * sizeof(Half)));
  return v;
}

template <class Half>
VOLOPS_INLINE void store_halves(char* to, Floats v) {
  for (int i = 0; i < kLanes<float>; ++i) store(to + i * sizeof(Half), round_to<Half>(v[i]));
}

VOLOPS_INLINE Vector<int16_t> with_sign_of(Vector<int16_t> magnitude, Vector<int16_t> sign) {
  using Bits = Vector<uint16_t>;  // so that the lowest value may wrap
  const Bits negative = Bits(sign >> 15);
  return Vector<int16_t>((Bits(magnitude) ^ negative) - negative);
}

VOLOPS_INLINE Bytes swap_middle_quarters(Bytes v) { return v; }

template <class V>
VOLOPS_INLINE void store_low_bytes(char* to, V v) {
  store(to, __builtin_convertvector(v, Vector<uint8_t, sizeof(V) / sizeof(v[0])>));
}

VOLOPS_INLINE Bytes shuffle_bytes(Bytes blocks, Bytes control);

VOLOPS_INLINE Words permute_words(Words v, Words places) {
  return Words(shuffle_bytes(Bytes(v), Bytes(places * 0x04040404 + 0x03020100)));
}

}  // namespace volops::VOLOPS_ISA
