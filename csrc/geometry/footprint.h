// A footprint, as some of the voxels of a centred box.
#pragma once

#include <array>

#include "geometry/border.h"

namespace volops {

struct Footprint {
  int64_t size[3];  // odd
  Border border;
  int64_t count;
  const int64_t* taps;  // flat within the box, or null for all of it

  int64_t tap(int64_t t) const { return taps ? taps[t] : t; }
  // From the box's corner.
  std::array<int64_t, 3> steps(int64_t t) const {
    return {tap(t) / size[2] / size[1], tap(t) / size[2] % size[1], tap(t) % size[2]};
  }
};

}  // namespace volops
