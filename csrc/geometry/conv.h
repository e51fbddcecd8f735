// The feature maps of a network, as its kernels see them, and the geometry of a convolution.
#pragma once

#include <cstdint>

namespace volops {

// Channels go in blocks that fill a cache line, whatever the width of a vector.
constexpr int kBlockChannels = 16;

// The bias, norms and ReLU that are still to be applied to the stored values x of a block:
//   v = x * scale + shift,   y = v * (v < 0 ? below : above) + offset
// All are zero for the channels that a block lacks.
struct alignas(64) Activation {
  static constexpr int kCoefficients = 5;

  float scale[kBlockChannels], shift[kBlockChannels];
  float below[kBlockChannels], above[kBlockChannels], offset[kBlockChannels];
};

// Up to 16 channels of one sample.
struct ChannelBlock {
  Activation activation;
  float* data;  // null for a target of which only the moments are wanted
  int64_t first_channel, channels;
  // Padded blocks have 16 floats for each voxel. Others lie in an ordinary tensor.
  bool is_padded;
  int64_t channel_stride, voxel_stride;
};

struct Features {
  const ChannelBlock* blocks;
  int64_t count;  // in each sample

  const ChannelBlock& at(int64_t sample, int64_t block) const {
    return blocks[sample * count + block];
  }
};

// Output o reads the inputs o * stride - padding + tap. If transposed, input i reaches the outputs
// i * stride - padding + tap.
struct ConvAxis {
  static constexpr int kMostTaps = 3, kLongestStride = 2;

  int64_t in, out, taps, stride, padding;
};

}  // namespace volops
