// Element types, and their conversion to the type that sums run in.
#pragma once

#include <cmath>

#include "core/portable.h"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace volops {

struct Dtype {
  enum Kind { kBool, kUnsigned, kSigned, kFloat, kBFloat };
  Kind kind;
  int bytes;

  VOLOPS_HD bool floating() const { return kind >= kFloat; }
  VOLOPS_HD int sum_bytes() const { return bytes == 8 || (bytes == 4 && !floating()) ? 8 : 4; }
  VOLOPS_HD bool operator==(const Dtype& other) const {
    return kind == other.kind && bytes == other.bytes;
  }
  constexpr uint32_t bit() const { return 1u << (4 * kind + (bytes == 8 ? 3 : bytes / 2)); }
};

constexpr Dtype kFloat32{Dtype::kFloat, 4}, kFloat64{Dtype::kFloat, 8};
constexpr Dtype kFloat16{Dtype::kFloat, 2}, kBFloat16{Dtype::kBFloat, 2};
constexpr Dtype kBool{Dtype::kBool, 1}, kUInt8{Dtype::kUnsigned, 1};
constexpr Dtype kInt16{Dtype::kSigned, 2}, kInt32{Dtype::kSigned, 4}, kInt64{Dtype::kSigned, 8};

struct NamedDtype {
  const char* name;
  Dtype dtype;
};

constexpr NamedDtype kDtypes[] = {{"bool", kBool},
                                  {"uint8", kUInt8},
                                  {"uint16", {Dtype::kUnsigned, 2}},
                                  {"uint32", {Dtype::kUnsigned, 4}},
                                  {"uint64", {Dtype::kUnsigned, 8}},
                                  {"int8", {Dtype::kSigned, 1}},
                                  {"int16", kInt16},
                                  {"int32", kInt32},
                                  {"int64", kInt64},
                                  {"float16", kFloat16},
                                  {"bfloat16", kBFloat16},
                                  {"float32", kFloat32},
                                  {"float64", kFloat64}};

inline const char* name_of(Dtype dtype) {
  const NamedDtype* named = kDtypes;
  while (!(named->dtype == dtype)) ++named;
  return named->name;
}

// Sets of dtypes, as the OR of their bits.
constexpr uint32_t kAnyDtype = ~0u;
constexpr uint32_t kModelFloats = kFloat32.bit() | kFloat16.bit() | kBFloat16.bit();
constexpr uint32_t kAnyFloat = kModelFloats | kFloat64.bit();
constexpr uint32_t kAnyInteger = ~kAnyFloat;
constexpr uint32_t kMaskDtypes = kBool.bit() | kUInt8.bit();

struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T>
using Sum =
    std::conditional_t<sizeof(T) == 8 || (sizeof(T) == 4 && std::is_integral_v<T>), double, float>;

template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
VOLOPS_HD Sum<T> promote(T x) {
  return Sum<T>(x);
}

VOLOPS_HD float promote(float x) { return x; }
VOLOPS_HD double promote(double x) { return x; }
VOLOPS_HD float promote(BFloat16 x) { return bit_cast<float>(uint32_t(x.bits) << 16); }

VOLOPS_HD float promote(Float16 x) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(x.bits));
#else
  const uint32_t magnitude = x.bits & 0x7fff, sign = uint32_t(x.bits & 0x8000) << 16;
  const uint32_t subnormal = bit_cast<uint32_t>(float(int32_t(magnitude)) * 0x1p-24f);
  const uint32_t rebiased = (magnitude << 13) + (magnitude >= 0x7c00 ? 224u << 23 : 112u << 23);
  return bit_cast<float>(sign | (magnitude < 0x400 ? subnormal : rebiased));
#endif
}

// Rounds to nearest, ties to even. Integers saturate.
template <class T>
VOLOPS_HD T round_to(Sum<T> x) {
  if constexpr (std::is_same_v<T, bool>) {
    return x > 0.5f;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr T kHighest = T(Unsigned<sizeof(T)>(-1) >> std::is_signed_v<T>),
                kLowest = T(~kHighest);
    const Sum<T> whole = greater(Sum<T>(kLowest), std::rint(x));
    if constexpr (sizeof(T) < 8) return T(lesser(whole, Sum<T>(kHighest)));
    return whole < Sum<T>(kHighest) ? T(whole) : kHighest;
  } else {
    return x;
  }
}

template <>
VOLOPS_HD BFloat16 round_to<BFloat16>(float x) {
#ifdef __CUDA_ARCH__
  return bit_cast<BFloat16>(__float2bfloat16_rn(x));
#else
  const uint32_t bits = bit_cast<uint32_t>(x);
  return {uint16_t((x != x ? 0x7fc00000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
}

template <>
VOLOPS_HD Float16 round_to<Float16>(float x) {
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

// Calls f with a value of one of kModelFloats.
template <class F>
void with_model_float(Dtype dtype, F f) {
  dtype == kFloat32 ? f(float{}) : dtype == kFloat16 ? f(Float16{}) : f(BFloat16{});
}

template <class F>
void with_integer(Dtype dtype, F f) {
  if (dtype.kind == Dtype::kBool) return f(bool{});
  with_width(dtype.bytes, [&](auto word) {
    dtype.kind == Dtype::kSigned ? f(Signed<sizeof(word)>{}) : f(word);
  });
}

template <class F>
void with_number(Dtype dtype, F f) {
  dtype.floating() ? with_float(dtype, f) : with_integer(dtype, f);
}

}  // namespace volops
