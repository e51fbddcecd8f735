// The exchanges that bring the median of some values to the middle: Batcher's odd-even merge sort,
// less the exchanges that cannot reach the middle. That leaves about 1,200 for 125 values.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/simd/vector.h"

namespace volops::VOLOPS_ISA::median {

struct Exchange {
  uint16_t low, high;
};

inline std::vector<Exchange> median_network(int count) {
  std::vector<Exchange> sorting, needed;
  for (int sorted = 1; sorted < count; sorted *= 2) {
    for (int gap = sorted; gap > 0; gap /= 2) {
      for (int low = gap % sorted; low + gap < count; ++low) {
        const bool leads = (low - gap % sorted) / gap % 2 == 0;
        if (leads && low / (2 * sorted) == (low + gap) / (2 * sorted))
          sorting.push_back({uint16_t(low), uint16_t(low + gap)});
      }
    }
  }
  std::vector<bool> matters(count);
  matters[count / 2] = true;
  for (auto exchange = sorting.rbegin(); exchange != sorting.rend(); ++exchange) {
    if (!matters[exchange->low] && !matters[exchange->high]) continue;
    matters[exchange->low] = matters[exchange->high] = true;
    needed.push_back(*exchange);
  }
  std::reverse(needed.begin(), needed.end());
  return needed;
}

}  // namespace volops::VOLOPS_ISA::median
