// Outputs along an axis that do the same work on inputs a fixed step apart, and so share one loop.
#pragma once

#include <vector>

#include "cpu/simd/vector.h"

namespace volops::VOLOPS_ISA {

struct Run {
  int64_t first, rows, step;
};

// Adds the next output. `alike` says that it repeats the previous one, `step` inputs further on.
inline void extend(std::vector<Run>& runs, int64_t output, bool alike, int64_t step) {
  if (alike && (runs.back().rows == 1 || runs.back().step == step)) {
    runs.back().step = step;
    ++runs.back().rows;
  } else {
    runs.push_back({output, 1, 0});
  }
}

}  // namespace volops::VOLOPS_ISA
