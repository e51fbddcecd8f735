// A mask's voxel is set if every one, or any one, of some near voxels is.
#pragma once

#include "core/dtype.h"

namespace volops {

struct MorphologyRule {
  // Beyond these, poolings and distances are quicker. The taps fit in a CUDA kernel's parameters.
  static constexpr int kMostTaps = 512, kLongestReach = 7;

  bool every;
  bool beyond;  // what lies outside the volume
  int count;
  int8_t taps[kMostTaps][3];  // steps along D, H and W
};

}  // namespace volops
