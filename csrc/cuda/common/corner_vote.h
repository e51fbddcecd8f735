// The vote of geometry/corner_vote.h for one thread. A warp pays for its slowest lane, so this
// scores one rival of the nearest label before it scores them all.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda {

// Labels in registers: 32 bits unless they need more.
template <class Bits>
using Label = std::conditional_t<sizeof(Bits) == 8, int64_t, int>;

// As score_of(), with a predicate in the place of a selection.
template <class L, int Count>
VOLOPS_HD float quick_score(L label, const L (&corners)[Count], const float (&weights)[Count]) {
  float score = 0;
  VOLOPS_UNROLL
  for (int k = 0; k < Count; ++k) {
    if (corners[k] == label) score += weights[k];
  }
  return score;
}

template <class Bits>
class Ballot {
 public:
  explicit Ballot(Dtype dtype) : order_{dtype.kind}, floating_(dtype.floating()) {}

  // `nearest` is one of the corners, and its `score` is no majority.
  VOLOPS_HD Bits winner(const Label<Bits> (&corners)[8], const float (&weights)[8],
                        Label<Bits> nearest, float score) const {
    Label<Bits> rival = nearest;
    VOLOPS_UNROLL
    for (int k = 7; k >= 0; --k) rival = corners[k] != nearest ? corners[k] : rival;
    const float rivals = quick_score(rival, corners, weights);
    bool settled = greater(score, rivals) + score + rivals > 2 * kMajority;  // the rest have less
    if (sizeof(Bits) > 1 && floating_) {
      constexpr Bits kNegativeZero = Bits(uint64_t(1) << (8 * sizeof(Bits) - 1));
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) settled &= corners[k] != kNegativeZero;
    }
    if (settled) return Bits(rivals > score ? rival : nearest);
    Label<Bits> ordered[8];
    VOLOPS_UNROLL
    for (int k = 0; k < 8; ++k) ordered[k] = order_(Bits(corners[k]));
    nearest = order_(Bits(nearest));
    return order_(Bits(elect(ordered, weights, nearest, score_of(nearest, ordered, weights))));
  }

 private:
  LabelOrder order_;
  bool floating_;
};

}  // namespace volops::cuda
