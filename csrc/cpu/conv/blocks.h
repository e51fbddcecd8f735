// Reads and writes runs of voxels. In a run, each voxel is the 16 channels of one block.
#pragma once

#include "cpu/simd/fma.h"
#include "kernels.h"

namespace volops::VOLOPS_ISA::conv {

constexpr int kVoxel = kBlockChannels, kWidth = kLanes<float>, kVectors = kVoxel / kWidth;

// The sum of each channel's values, and that of their squares.
struct Moments {
  double sums[kVoxel], squares[kVoxel];
};

// For the channels from `c` on. The sign bit chooses the slope, which is one instruction.
VOLOPS_INLINE Floats activated(const Activation& activation, int c, Floats x) {
  const auto own = [c](const float* values) { return load<Floats>(values + c); };
  const Floats v = multiply_add(x, own(activation.scale), own(activation.shift));
  const Floats below = own(activation.below), above = own(activation.above);
  return multiply_add(v, Words(v) < 0 ? below : above, own(activation.offset));
}

// Zeroes the voxels of a run from `first` on that lie outside the axis, and returns the others.
inline Range zero_outside(const ConvAxis& axis, int64_t first, int64_t count, float* run) {
  const int64_t start = clamp<int64_t>(-first, 0, count),
                end = clamp(axis.in - first, start, count);
  if (start > 0) memset(run, 0, start * kVoxel * sizeof(float));
  if (end < count) memset(run + end * kVoxel, 0, (count - end) * kVoxel * sizeof(float));
  return {start, end};
}

// Copies `count` voxels of `channels` channels from memory with any strides, into a run whose
// voxels are `step` floats apart. The other channels become zero.
void gather(const float* from, int64_t channel_stride, int64_t voxel_stride, int64_t channels,
            int64_t count, float* run, int64_t step = kVoxel);

// Copies whole cache lines past the caches, and what lies before and after them as usual.
void copy_past_caches(const float* from, int64_t count, float* to);

// Reads the voxels from `first` on, and applies the block's activation.
void read(const ChannelBlock&, int64_t first, int64_t count, float* run);

// Reads `count` voxels of a row from (d, h, w) on, with zeros for those outside the volume.
void read_row(const ChannelBlock&, const ConvAxis (&)[3], int64_t d, int64_t h, int64_t w,
              int64_t count, float* run);

// Adds the run to the moments, and stores it from voxel `first` on. For an ordinary tensor it
// applies the block's activation, and spoils the run.
void write(const ChannelBlock&, int64_t first, int64_t count, float* run, bool past_caches,
           Moments&);

}  // namespace volops::VOLOPS_ISA::conv
