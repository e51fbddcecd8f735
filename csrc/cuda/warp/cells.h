// Finds the cell that a point lies in with few instructions: a voxel and a fraction along each
// axis.
#pragma once

#include "cuda/warp/points.h"

namespace volops::cuda::warp {

struct Place {
  int low;  // it and the next may lie beyond the axis, under "zeros"
  float fraction;
};

// Adding a large number leaves the whole part in a float's low bits, with no conversion. Beyond
// 2^22, and for NaN, it gives a wild voxel and some fraction.
VOLOPS_HD Place split(float x) {
#ifdef __CUDA_ARCH__
  const float shifted = __fadd_rd(x, 0x1.8p23f);
  return {int(__float_as_uint(shifted) - 0x4b400000u), __saturatef(x - (shifted - 0x1.8p23f))};
#else
  return std::fabs(x) < 0x1p22f ? Place{int(std::floor(x)), x - std::floor(x)} : Place{1 << 30, 0};
#endif
}

// One float64 operation, which is all that a GeForce can spare. It holds up to 2^19.
VOLOPS_HD Place split(double x) {
#ifdef __CUDA_ARCH__
  const double shifted = __dadd_rd(x, 0x1.8p20);
  return {int(uint32_t(__double2hiint(shifted)) - 0x41380000u),
          __uint_as_float(0x3f800000 | uint32_t(__double2loint(shifted)) >> 9) - 1};
#else
  if (!(std::fabs(x) < 0x1p19)) return {1 << 30, 0};
  const int64_t fixed = int64_t(std::floor(x * 0x1p23));
  return {int(fixed >> 23), float(fixed & 0x7fffff) * 0x1p-23f};
#endif
}

template <class Real>
constexpr int64_t kLongestSplitAxis = (sizeof(Real) == 4 ? 1 << 22 : 1 << 19) - 4;

// Moves a point into the axis, under any border but "zeros".
template <class Real>
VOLOPS_HD Place folded(WarpAxis<Real> axis, Real x) {
  axis.is_nearest = axis.differentiated = false;
  const Slots<Real> slots =
      axis.slots(as_in_torch(axis, x), [](Real value) { return std::floor(value); });
  return split(slots.base + slots.weight[1]);
}

// A point among its eight corners, of which only the real ones may be read.
struct Cell {
  Place places[3];
  int lengths[3], steps[8];
  bool is_grid;

  VOLOPS_HD bool is_real(int axis, int side) const {
    return uint32_t(places[axis].low) + side < uint32_t(lengths[axis]);
  }
  VOLOPS_HD bool is_real(int k) const {
    return is_real(0, k / 4) && is_real(1, k / 2 % 2) && is_real(2, k % 2);
  }
  VOLOPS_HD bool is_inside(int axis) const { return is_real(axis, 0) && is_real(axis, 1); }
  VOLOPS_HD float weight(int axis, int side) const {
    return side ? places[axis].fraction : 1 - places[axis].fraction;
  }

  // It may wrap around if no corner is real.
  VOLOPS_HD int first_corner() const {
    const auto along = [&](int axis) {
      return uint32_t(places[axis].low) * uint32_t(steps[4 >> axis]);
    };
    return int(along(0) + along(1) + along(2));
  }

  // Grids round half to even, as torch does, and voxel indices half up, as SciPy does.
  VOLOPS_HD bool rounds_up(int axis) const {
    const Place place = places[axis];
    return is_grid && !(place.low & 1) ? place.fraction > 0.5f : place.fraction >= 0.5f;
  }
};

}  // namespace volops::cuda::warp
