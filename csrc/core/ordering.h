// How max pooling compares elements.
#pragma once

#include "core/dtype.h"

namespace volops {

// Kernels only ever take the maximum of floats or signed integers. XOR with `flip` maps minima and
// unsigned types onto that, and maps the winner back to its original bits.
struct Ordering {
  uint64_t flip;
  uint64_t empty;         // bits of the result for a window with no real voxel
  int16_t half_infinity;  // tells float16 from bfloat16

  Ordering(Dtype dtype, bool minimum) {
    const uint64_t sign = uint64_t(1) << (8 * dtype.bytes - 1);
    half_infinity = dtype.kind == Dtype::kBFloat ? 0x7f80 : 0x7c00;
    if (dtype.floating()) {
      const uint64_t full_infinity = dtype.bytes == 4 ? 0x7f800000 : uint64_t(0x7ff) << 52;
      flip = minimum ? sign : 0;
      empty = (sign | (dtype.bytes == 2 ? half_infinity : full_infinity)) ^ flip;
    } else {
      flip = (dtype.kind == Dtype::kUnsigned ? sign : 0) ^ (minimum ? ~uint64_t(0) : 0);
      empty = dtype.kind == Dtype::kBool ? minimum : sign ^ flip;
    }
  }
};

// Whether a later element replaces the best so far: if it is greater, or NaN. Both are flipped.
template <class T, class Bits>
VOLOPS_HD bool wins(Bits later, Bits best, int half_infinity) {
  if constexpr (std::is_integral_v<T>) {
    return later > best;
  } else if constexpr (std::is_floating_point_v<T>) {
    const T a = bit_cast<T>(later);
    return a > bit_cast<T>(best) || a != a;
  } else {
    const int a = later & 0x7fff, b = best & 0x7fff;
    return a > half_infinity || (b <= half_infinity && (later < 0 ? -a : a) > (best < 0 ? -b : b));
  }
}

// Calls f with a value of the type that flipped elements compare as. Float16 stands for both half
// types.
template <class F>
void with_compared_type(Dtype dtype, F f) {
  if (!dtype.floating())
    return with_width(dtype.bytes, [&](auto bits) { f(Signed<sizeof(bits)>{}); });
  if (dtype.bytes == 2) return f(Float16{});
  if (dtype.bytes == 4) return f(float{});
  return f(double{});
}

}  // namespace volops
