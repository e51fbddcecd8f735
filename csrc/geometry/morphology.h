// A mask's voxel is set if every one, or any one, of some near voxels is.
#pragma once

#include "core/dtype.h"
#include "geometry/limits.h"

namespace volops {

struct MorphologyRule {
  bool every;
  bool beyond;  // what lies outside the volume
  int count;
  int8_t taps[kLimits.morphology_taps][3];  // steps along D, H and W
};

}  // namespace volops
