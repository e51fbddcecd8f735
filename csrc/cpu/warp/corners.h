// Loads the eight corners of a vector of points.
#pragma once

#include "cpu/warp/cells.h"

namespace volops::VOLOPS_ISA::warp {

template <class T, class Real>
VOLOPS_INLINE Vector<Real> gather(const T* from, const int64_t* offsets) {
  constexpr int kCount = kLanes<Real>;
  if constexpr (!std::is_integral_v<T> && sizeof(T) == 2 && sizeof(Real) == 4) {
    Vector<uint16_t, kCount> bits;
    VOLOPS_UNROLL
    for (int i = 0; i < kCount; ++i) bits[i] = from[offsets[i]].bits;
    return load_promoted<T>(reinterpret_cast<const char*>(&bits));
  } else {
    Vector<Real> values;
    VOLOPS_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = promote(from[offsets[i]]);
    return values;
  }
}

// Neighbours along W come with one load, which beats the gather instruction.
template <class Real>
VOLOPS_INLINE void gather_pairs(const Real* from, const int64_t* offsets, Vector<Real>* both) {
  Vector<Real> halves[2];
  VOLOPS_UNROLL
  for (int half = 0; half < 2; ++half) {
    if constexpr (sizeof(Real) == 8) {
      const auto at = [&](int i) { return reinterpret_cast<const char*>(from + offsets[i]); };
      halves[half] = Vector<Real>(load_blocks(at(half), at(half + kLanes<Real> - 2)));
    } else {
      Vector<double> pairs;
      VOLOPS_UNROLL
      for (int i = 0; i < kLanes<double>; ++i)
        pairs[i] = load<double>(from + offsets[i / 2 * 4 + 2 * half + i % 2]);
      halves[half] = Vector<Real>(pairs);
    }
  }
  both[0] = alternate_lanes<0>(halves[0], halves[1]);
  both[1] = alternate_lanes<1>(halves[0], halves[1]);
}

// Corners that are not real come as zeros.
template <class Real, bool Inside, class T>
VOLOPS_INLINE void gather_corners(const T* from, const CornerSteps& steps, const int64_t* offsets,
                                  const Slots<Vector<Real>> (&slots)[3],
                                  Vector<Real> (&corners)[8]) {
  const bool paired = std::is_same_v<T, Real> && steps.step[2] == 1;
  if (paired) {
    VOLOPS_UNROLL
    for (int k = 0; k < 8; k += 2)
      gather_pairs(reinterpret_cast<const Real*>(from + steps[k]), offsets, corners + k);
  } else {
    VOLOPS_UNROLL
    for (int k = 0; k < 8; ++k) corners[k] = gather<T, Real>(from + steps[k], offsets);
  }
  VOLOPS_UNROLL
  for (int k = 0; k < (Inside ? 0 : 8); ++k)
    corners[k] = is_real(slots, k) ? corners[k] : Vector<Real>{};
}

}  // namespace volops::VOLOPS_ISA::warp
