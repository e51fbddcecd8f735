// One step of an exact distance transform: each target t of a line gets the least, over all sources
// j, of f(j) + (spacing * (t - j))^2. Each lane of a vector is a line of its own.
//
// The best source never moves backwards as the target moves on (Aggarwal et al., 1987). So the
// middle target searches all sources, and each half then searches only its own side of the answer.
// That takes n log n steps with no branch on the data, where a stack of parabolas would take
// branches that no two lanes share.
#pragma once

#include "cpu/simd/vector.h"
#include "geometry/regions.h"

namespace volops::VOLOPS_ISA::regions {

template <class Real, bool Tracks>
class Envelope {
  using V = Vector<Real>;
  using Places = Vector<Signed<sizeof(Real)>>;

 public:
  // squares[i] is the cost of i steps, either way. Only if it Tracks, `chosen` gets the sources.
  Envelope(const V* sources, const Real* squares, V* costs, Places* chosen)
      : sources_(sources), squares_(squares), costs_(costs), chosen_(chosen) {}

  void solve(Range line) {
    // Lanes search the union of their ranges. If those lie far apart, each goes alone.
    constexpr int64_t kStepsForTarget = 128;
    budget_ = kStepsForTarget * line.size();
    lanes_ = ~Places{};
    solve(line, line);
    for (int lane = 0; budget_ < 0 && lane < kLanes<Real>; ++lane) {
      Envelope alone = *this;
      alone.budget_ = INT64_MAX;
      alone.lanes_ = Places{};
      alone.lanes_[lane] = -1;
      alone.solve(line, line);
    }
  }

 private:
  static constexpr int kFew = 4;

  template <int Count, bool Chooses>
  VOLOPS_INLINE void search(int64_t first, Range from, V (&best)[Count], Places (&where)[Count]) {
    VOLOPS_UNROLL
    for (int t = 0; t < Count; ++t) {
      best[t] = INFINITY - V{};
      where[t] = Places{} - 1;
    }
    for (int64_t j = from.first; j < from.end; ++j) {
      VOLOPS_UNROLL
      for (int t = 0; t < Count; ++t) {
        const V cost = sources_[j] + squares_[first + t - j];
        // Sources ascend, so the last to have won is the largest.
        if (Chooses) where[t] = larger(where[t], Places(cost >= best[t]) | int(j));
        best[t] = lesser_or_second(cost, best[t]);
      }
    }
    budget_ -= Count * from.size();
  }

  VOLOPS_INLINE void keep(int64_t t, V cost, Places where) {
    costs_[t] = choose(lanes_, cost, costs_[t]);
    if (Tracks) chosen_[t] = choose(lanes_, where, chosen_[t]);
  }

  void solve(Range targets, Range from) {
    while (targets.size() > 3 * kFew && from.size() > kFew && budget_ >= 0) {
      const int64_t middle = targets.first + targets.size() / 2 / kFew * kFew;
      V best[1];
      Places where[1];
      search<1, true>(middle, from, best, where);
      // A lane that has no finite source has no say.
      const Places said = where[0] | ~lanes_;
      uint32_t least = UINT32_MAX;
      int most = -1;
      for (int lane = 0; lane < kLanes<Real>; ++lane) {
        least = lesser(least, uint32_t(said[lane]));
        most = greater(most, int(said[lane]));
      }
      if (most < 0) {
        from.end = from.first;
        break;
      }
      solve({targets.first, middle}, {from.first, most + 1});
      targets.first = middle;
      from.first = least;
    }
    for (int64_t first = targets.first; first < targets.end && budget_ >= 0; first += kFew) {
      V best[kFew];
      Places where[kFew];
      search<kFew, Tracks>(first, from, best, where);
      VOLOPS_UNROLL
      for (int t = 0; t < kFew; ++t) {
        if (first + t < targets.end) keep(first + t, best[t], where[t]);
      }
    }
  }

  const V* sources_;
  const Real* squares_;
  V* costs_;
  Places* chosen_;
  Places lanes_{};
  int64_t budget_ = 0;
};

// Beyond the line's length either way, for the last few targets.
constexpr int kSpareSquares = 4;

}  // namespace volops::VOLOPS_ISA::regions
