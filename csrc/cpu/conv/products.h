// The inner step of both convolutions: a few voxels' sums for one block of output channels.
//
// Lanes are output channels, and each sum takes its terms in order. So neither the width of a
// vector nor the number of rows changes a bit.
#pragma once

#include "cpu/conv/blocks.h"

namespace volops::VOLOPS_ISA::conv {

// The floats of the weights between two blocks.
constexpr int64_t kSquare = kVoxel * kVoxel;

// Eight vectors of sums keep two multipliers busy. On Zen 3, twelve ran at 88% of the peak and
// these at 97%.
constexpr int rows_for(int vectors) { return vectors == 1 ? 8 : 4; }
constexpr int kMostRows = rows_for(kVectors);

// The channels beyond `Vectors` vectors are zero.
template <int Rows, int Vectors = kVectors>
struct Sums {
  Floats rows[Rows][kVectors] = {};

  // Adds one input channel. `input(row)` is its value, and `weights` has one for each output.
  template <class Input>
  VOLOPS_INLINE void add(const float* weights, Input input) {
    Floats factors[Vectors];
    VOLOPS_UNROLL
    for (int j = 0; j < Vectors; ++j) factors[j] = load_to_register(weights + j * kWidth);
    VOLOPS_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const Floats value = broadcast(input(row));
      VOLOPS_UNROLL
      for (int j = 0; j < Vectors; ++j) accumulate(rows[row][j], value, factors[j]);
    }
  }

  // `output(row)` is the address of a voxel.
  template <class Output>
  VOLOPS_INLINE void store_to(Output output, bool adds) const {
    VOLOPS_UNROLL
    for (int row = 0; row < Rows; ++row) {
      VOLOPS_UNROLL
      for (int j = 0; j < kVectors; ++j) {
        float* const to = output(row) + j * kWidth;
        store(to, adds ? load<Floats>(to) + rows[row][j] : rows[row][j]);
      }
    }
  }
};

// Calls f(first, Constant<rows>) to cover `count` rows.
template <int Rows = kMostRows, class F>
VOLOPS_INLINE void for_each_row_group(int64_t count, F f, int64_t first = 0) {
  for (; first + Rows <= count; first += Rows) f(first, Constant<Rows>{});
  if constexpr (Rows > 1) for_each_row_group<Rows / 2>(count, f, first);
}

// The weights between a block of sources and one of targets, as [tap][source channel][16].
inline void gather_weights(const ConvJob& job, int64_t source_block, int64_t target_block,
                           float* to) {
  const ChannelBlock &source = job.sources.at(0, source_block),
                     &target = job.targets.at(0, target_block);
  const int64_t *stride = job.weight_strides, taps = job.taps();
  const float* const from =
      job.weights + target.first_channel * stride[0] + source.first_channel * stride[1];
  if (source.channels < kVoxel) memset(to, 0, taps * kSquare * sizeof(float));
  if (taps > 1 && stride[2] == 1) {
    for (int64_t row = 0; row < target.channels; ++row) {
      for (int64_t line = 0; line < taps; ++line)
        __builtin_prefetch(from + row * stride[0] + line * kVoxel, 0, 2);
    }
    for (int64_t c = 0; c < source.channels; ++c)
      gather(from + c * stride[1], stride[0], 1, target.channels, taps, to + c * kVoxel, kSquare);
  } else {
    for (int64_t tap = 0; tap < taps; ++tap)
      gather(from + tap * stride[2], stride[0], stride[1], target.channels, source.channels,
             to + tap * kSquare);
  }
}

}  // namespace volops::VOLOPS_ISA::conv
