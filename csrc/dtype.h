// Element types, and their conversion to the type that sums run in.
#pragma once

#include "portable.h"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace volops {

struct Dtype {
  enum Kind { kBool, kUnsigned, kSigned, kFloat, kBFloat };
  Kind kind;
  int bytes;

  VOLOPS_HD bool floating() const { return kind >= kFloat; }
  VOLOPS_HD int sum_bytes() const { return bytes == 8 ? 8 : 4; }
  VOLOPS_HD bool operator==(const Dtype& other) const {
    return kind == other.kind && bytes == other.bytes;
  }
};

struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T>
using Sum = std::conditional_t<sizeof(T) == 8, double, float>;

VOLOPS_HD float widen(float x) { return x; }
VOLOPS_HD double widen(double x) { return x; }
VOLOPS_HD float widen(BFloat16 x) { return bit_cast<float>(uint32_t(x.bits) << 16); }

VOLOPS_HD float widen(Float16 x) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(x.bits));
#else
  const uint32_t magnitude = x.bits & 0x7fff, sign = uint32_t(x.bits & 0x8000) << 16;
  const uint32_t subnormal = bit_cast<uint32_t>(float(int32_t(magnitude)) * 0x1p-24f);
  const uint32_t rebiased = (magnitude << 13) + (magnitude >= 0x7c00 ? 224u << 23 : 112u << 23);
  return bit_cast<float>(sign | (magnitude < 0x400 ? subnormal : rebiased));
#endif
}

// Rounds to nearest, ties to even.
template <class T>
VOLOPS_HD T narrow(Sum<T> x) {
  return x;
}

template <>
VOLOPS_HD BFloat16 narrow<BFloat16>(float x) {
  const uint32_t bits = bit_cast<uint32_t>(x);
  return {uint16_t((x != x ? 0x7fc00000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

template <>
VOLOPS_HD Float16 narrow<Float16>(float x) {
#ifdef __CUDA_ARCH__
  return {__half_as_ushort(__float2half_rn(x))};
#else
  const uint32_t bits = bit_cast<uint32_t>(x), magnitude = bits & 0x7fffffff;
  // Floats in [0.5, 1) are spaced like half subnormals, so the addition does the rounding.
  const uint32_t subnormal = bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5f) & 0x7ff;
  const uint32_t normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint32_t number = magnitude < 113u << 23 ? subnormal : lesser(normal, 0x7c00u);
  return {uint16_t((bits >> 16 & 0x8000) | (x != x ? 0x7e00 : number))};
#endif
}

// Calls f with a value of the floating type.
template <class F>
void with_float(Dtype dtype, F f) {
  if (dtype.kind == Dtype::kBFloat) return f(BFloat16{});
  if (dtype.bytes == 2) return f(Float16{});
  if (dtype.bytes == 4) return f(float{});
  return f(double{});
}

}  // namespace volops
