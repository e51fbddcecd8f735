// Winograd's minimal filters along one axis. Each turns a tile's inputs and the taps into values at
// a few points, where one product does the work of several, and the products into the outputs.
#pragma once

#include "cpu/conv/blocks.h"

namespace volops::VOLOPS_ISA::conv::winograd {

// Where a transform finds its operands or leaves its results, in floats.
struct Strides {
  int64_t operand;                 // between those of one transform
  int64_t next = kVoxel, row = 0;  // to the next transform, and to the next row of them
};

// Does `rows` times `count` transforms, of a voxel each.
using Pass = void (*)(const float* from, Strides, float* to, Strides, int64_t rows, int64_t count);

struct Transform {
  static constexpr int kMostPoints = 9;

  int points, outputs;  // a tile has as many inputs as points
  int weights;          // the points beyond these share the last
  int step;             // between the first inputs of two tiles
  Pass of_inputs, of_weights, of_products;
  // Activates a row of inputs as it transforms them. The strides are those between operands.
  void (*of_source)(const Activation&, const float* from, int64_t, float* to, int64_t,
                    int64_t count);

  int weight_of(int point) const { return lesser(point, weights - 1); }
  // The points from `weight` to this one have that weight.
  int end_of(int weight) const { return weight + 1 < weights ? weight + 1 : points; }
  int64_t inputs(int64_t tiles) const { return (tiles - 1) * step + points; }
};

// The outputs of a row of the usual tiles, along W and H at once. Stores set the pace of a pass.
void of_six_by_six_products(const float* from, int64_t stride, float* to, int64_t row,
                            int64_t tiles);

// For an axis of 1 or 3 taps. `outputs` is 2 or 4, and counts only for 3 taps.
const Transform& transform_for(const ConvAxis&, int outputs);

}  // namespace volops::VOLOPS_ISA::conv::winograd
