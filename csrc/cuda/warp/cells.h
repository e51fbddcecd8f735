// Finds the cell that a point lies in with few instructions: a voxel and a fraction along each
// axis.
#pragma once

#include "cuda/warp/points.h"

namespace volops::cuda::warp {

struct Place {
  int low;  // it and the next may lie beyond the axis, under "zeros"
  float fraction;
};

// Adding a large number leaves the whole part in a float's low bits, with no conversion.
VOLOPS_HD Place split(float x) {
#ifdef __CUDA_ARCH__
  const float shifted = __fadd_rd(x, 0x1.8p23f);
  return {__float_as_int(shifted) - 0x4b400000, x - (shifted - 0x1.8p23f)};
#else
  return {int(std::floor(x)), x - std::floor(x)};
#endif
}

// One float64 operation, which is all that a GeForce can spare. Beyond 2^19 it gives a wild voxel.
VOLOPS_HD Place split(double x) {
#ifdef __CUDA_ARCH__
  const double shifted = __dadd_rd(x, 0x1.8p20);
  return {int(uint32_t(__double2hiint(shifted)) - 0x41380000u),
          __uint_as_float(0x3f800000 | uint32_t(__double2loint(shifted)) >> 9) - 1};
#else
  if (!(std::fabs(x) < 0x1p19)) return {INT32_MAX, 0};
  const int64_t fixed = int64_t(std::floor(x * 0x1p23));
  return {int(fixed >> 23), float(fixed & 0x7fffff) * 0x1p-23f};
#endif
}

template <class Real>
constexpr int64_t kLongestSplitAxis = (sizeof(Real) == 4 ? 1 << 22 : 1 << 19) - 4;

template <class Real>
struct CellAxis {
  WarpAxis<Real> rule;
  Real lowest, highest;  // of a point, once the border has moved it
  int length;
  bool moves;  // whether the border does more than clamp

  CellAxis(const WarpRule& warp, int axis)
      : rule(warp, axis),
        lowest(warp.border == Border::kZeros ? -2 : 0),
        highest(rule.length - 1 - lowest),
        length(int(warp.in[axis])),
        moves(warp.border == Border::kReflect || warp.border == Border::kSymmetric) {
    rule.is_nearest = false;
  }

  VOLOPS_HD Place locate(Real x) const {
    if constexpr (sizeof(Real) == 8) {
      const Place place = split(x);
      if (uint32_t(place.low) < uint32_t(length - 1)) return place;
    }
    if (moves && !rule.is_inside(x)) {
      const Slots<Real> slots =
          rule.slots(as_in_torch(rule, x), [](Real value) { return std::floor(value); });
      x = slots.base + slots.weight[1];
    }
    // NaN goes to the bound that comes first.
    if (sizeof(Real) == 4 && rule.is_grid) x = std::fmax(x, lowest);
    return split(std::fmax(std::fmin(x, highest), lowest));
  }

  VOLOPS_HD bool holds(int voxel) const { return uint32_t(voxel) < uint32_t(length); }

  // Grids round half to even, as torch does, and voxel indices half up, as SciPy does.
  VOLOPS_HD bool rounds_up(Place place) const {
    return place.fraction > 0.5f || (place.fraction == 0.5f && (!rule.is_grid || place.low & 1));
  }
};

}  // namespace volops::cuda::warp
