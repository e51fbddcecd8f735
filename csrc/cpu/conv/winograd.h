// Winograd convolution, nested along D, H and W (Lavin and Gray, "Fast algorithms for convolutional
// neural networks", 2016).
//
// Each tile of the input is transformed into values at a grid of points, and so are the weights.
// At each point a matrix product sums over the input channels, and a third transform turns the
// products into the tile's outputs. A tile of 4 x 4 x 4 outputs takes 216 products for each pair of
// channels, where direct sums take 1,728.
#pragma once

#include "cpu/conv/tasks.h"
#include "cpu/conv/winograd_transforms.h"

namespace volops::VOLOPS_ISA::conv::winograd {

// Which of the two transformed operands is made once, and kept for all tasks.
enum class Kept { kWeights, kInput };

struct Plan {
  const Transform* transforms[3];
  Patches patches;  // of tiles
  double cycles;    // estimated, for one sample
};

// `fours` says along how many axes, from W backwards, a tile has four outputs rather than two.
Plan plan_for(const ConvJob&, int fours, Kept);

void run_keeping_weights(Context&, const ConvJob&, const Plan&);
void run_keeping_input(Context&, const ConvJob&, const Plan&);

}  // namespace volops::VOLOPS_ISA::conv::winograd
