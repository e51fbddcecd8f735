// Walks interleaved channels with no division.
#pragma once

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

// Calls f(i, channel, channels) over [first, end), where channels take turns.
template <class F>
VOLOPS_INLINE void for_each_channel(int64_t first, int64_t end, int64_t channels, F f) {
  if (channels == 1) {
    for (int64_t i = first; i < end; ++i) f(i, Constant<0>{}, Constant<1>{});
    return;
  }
  for (int64_t voxel = first; voxel < end; voxel += channels) {
    for (int64_t channel = 0; channel < channels; ++channel) f(voxel + channel, channel, channels);
  }
}

}  // namespace volops::VOLOPS_ISA
