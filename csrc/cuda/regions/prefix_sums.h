// Replaces counts by the sum of all those before. A thread takes 16, and the threads' totals go
// through the same steps. The work is linear (Blelloch, 1990).
#pragma once

#include "cuda/common/launch.h"

namespace volops::cuda::regions {

struct SumPiece {
  static constexpr int kLength = 16;
  int64_t *counts, *totals;
  int64_t length;
  bool spreads;  // the totals have become starts

  VOLOPS_HD void operator()(int64_t thread) const {
    int64_t sum = spreads && totals ? totals[thread] : 0;
    VOLOPS_KEEP_LOOP
    for (int64_t i = thread * kLength; i < lesser((thread + 1) * kLength, length); ++i) {
      const int64_t count = counts[i];
      if (spreads) counts[i] = sum;
      sum += count;
    }
    if (!spreads) totals[thread] = sum;
  }
};

inline void make_prefix_sums(Context& context, int64_t* counts, int64_t length) {
  const int64_t pieces = ceil_div<int64_t>(length, SumPiece::kLength);
  int64_t* const totals = pieces > 1 ? scratch_array<int64_t>(context, pieces) : nullptr;
  if (totals) {
    launch(context, pieces, SumPiece{counts, totals, length, false});
    make_prefix_sums(context, totals, pieces);
  }
  launch(context, pieces, SumPiece{counts, totals, length, true});
}

}  // namespace volops::cuda::regions
