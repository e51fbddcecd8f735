// Reads and writes arrays of any dtype as float64, which is what SciPy computes in.
#pragma once

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

// How a number becomes an integer. The first two saturate, and the last is a cast on x86-64.
enum class Rounding { kTowardsZero, kHalvesAway, kWrapping };

// To a floating type, with one rounding.
template <class T>
VOLOPS_INLINE T narrowed(double x) {
  if constexpr (std::is_floating_point_v<T>) {
    return T(x);
  } else {
    // On the way to a half type, float32's last bit keeps whether anything was lost.
    const float near = float(x);
    const uint32_t towards_zero = bit_cast<uint32_t>(near) - (std::fabs(near) > std::fabs(x));
    return round_to<T>(bit_cast<float>(towards_zero | (near != x)));
  }
}

// `first` and `step` count elements.
void read_doubles(const Array& from, int64_t first, int64_t step, int64_t count, double* to);
void write_doubles(const double* from, Rounding, const Array& to, int64_t first, int64_t step,
                   int64_t count);

// at(lane) gives each lane's element. Narrow ones are put together first, and converted at once.
template <class At>
VOLOPS_INLINE Vector<double> gather_doubles(At at) {
  using T = decltype(at(0));
  using Lane = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, int32_t, Sum<T>>;
  Vector<Lane, kLanes<double>> lanes{};
  VOLOPS_UNROLL
  for (int lane = 0; lane < kLanes<double>; ++lane) {
    if constexpr (std::is_integral_v<T>) {
      lanes[lane] = Lane(at(lane));
    } else {
      lanes[lane] = promote(at(lane));
    }
  }
  return widened(lanes);
}

// at(lane) gives the address of two neighbours, which come with one load.
template <class At>
VOLOPS_INLINE void load_pairs(At at, Vector<double>* both) {
  const auto halves = [&](int first) {
    return Vector<double>(
        load_blocks(reinterpret_cast<const char*>(at(first)),
                    reinterpret_cast<const char*>(at(first + kLanes<double> - 2))));
  };
  both[0] = alternate_lanes<0>(halves(0), halves(1));
  both[1] = alternate_lanes<1>(halves(0), halves(1));
}

}  // namespace volops::VOLOPS_ISA
