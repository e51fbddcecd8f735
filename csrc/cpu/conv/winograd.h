#pragma once

#include "cpu/conv/tasks.h"
#include "cpu/conv/winograd_transforms.h"

namespace volops::VOLOPS_ISA::conv::winograd {

struct Plan {
  const Transform* transforms[3];
  Patches patches;  // of tiles
  double cycles;    // estimated, for one sample
};

// `fours` says along how many axes, from W backwards, a tile has four outputs rather than two.
Plan plan_for(const ConvJob&, int fours);

void run(Context&, const ConvJob&, const Plan&);

}  // namespace volops::VOLOPS_ISA::conv::winograd
