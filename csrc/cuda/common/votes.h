// The vote of rules/vote.h for one thread. A warp pays for its slowest lane, so this scores only
// labels that can still win.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda {

// Labels in registers: 32 bits unless they need more.
template <class Bits>
using Label = std::conditional_t<sizeof(Bits) == 8, int64_t, int>;

template <class Bits>
class Ballot {
 public:
  explicit Ballot(Dtype dtype) : order_{dtype.kind}, floating_(dtype.floating()) {}

  // `nearest` is one of the corners.
  VOLOPS_HD Bits winner(const Label<Bits> (&given)[8], const float (&weights)[8],
                        Label<Bits> nearest) const {
    float score = score_of(nearest, given, weights);
    if (score > kMajority) return Bits(nearest);
    Label<Bits> corners[8];
    VOLOPS_UNROLL
    for (int k = 0; k < 8; ++k) corners[k] = given[k];
    if (sizeof(Bits) > 1 && floating_) {
      const auto unsigned_zero = [](Label<Bits> label) {
        return Bits(Unsigned<sizeof(Bits)>(label) << 1) ? label : 0;
      };
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) corners[k] = unsigned_zero(corners[k]);
      nearest = unsigned_zero(nearest);
      score = score_of(nearest, corners, weights);
    }
    return contest(corners, weights, nearest, score);
  }

 private:
  // A corner whose label has been scored takes the nearest's.
  VOLOPS_HD Bits contest(Label<Bits> (&corners)[8], const float (&weights)[8], Label<Bits> nearest,
                         float best_score) const {
    constexpr float kRounding = kMajority - 0.5f;
    Label<Bits> best = nearest;
    VOLOPS_KEEP_LOOP
    for (float left = 1 - best_score; left + kRounding >= best_score;) {
      Label<Bits> next = nearest;
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) next = corners[k] != nearest ? corners[k] : next;
      if (next == nearest) break;
      float score = 0;
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) {
        if (corners[k] != next) continue;
        score += weights[k];
        corners[k] = nearest;
      }
      left -= score;
      if (score > best_score ||
          (score == best_score && best != nearest && order_(Bits(next)) < order_(Bits(best)))) {
        best = next;
        best_score = score;
      }
    }
    return Bits(best);
  }

  LabelOrder order_;
  bool floating_;
};

}  // namespace volops::cuda
