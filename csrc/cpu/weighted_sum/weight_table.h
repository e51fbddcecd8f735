// An axis rule of a weighted sum, tabulated for a block.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/common/regular_runs.h"
#include "geometry/linear_axis.h"

namespace volops::VOLOPS_ISA {

// The sums of a range of targets along one axis.
template <class Real>
struct Sums {
  Range targets{}, inputs{};
  int64_t most_terms = 0;
  std::vector<int64_t> starts, sources;  // sources are relative to `inputs`
  std::vector<Real> weights;
  std::vector<Run> runs;

  int64_t terms(int64_t i) const { return starts[i + 1] - starts[i]; }

  // Returns whether anything changed.
  bool update(const LinearAxis& axis, bool transposed, Range new_targets) {
    if (targets == new_targets) return false;
    targets = new_targets;
    inputs = {0, 1};
    most_terms = 1;
    starts.assign(1, 0);
    sources.clear();
    weights.clear();
    runs.clear();
    starts.reserve(targets.size() + 1);
    sources.reserve(2 * targets.size());
    weights.reserve(2 * targets.size());
    for (int64_t target = targets.first; target < targets.end; ++target) {
      axis.terms(target, transposed).for_each([&](int64_t term) {
        sources.push_back(term);
        weights.push_back(axis.weight<Real>(target, term, transposed));
      });
      const int64_t count = sources.size() - starts.back();
      if (!transposed && axis.is_weighted_mean())
        limit_sum_to_one(count, [&](int64_t t) -> Real& { return weights[starts.back() + t]; });
      most_terms = greater(most_terms, count);
      starts.push_back(sources.size());
      extend_runs(target - targets.first);
    }
    if (sources.empty()) return true;
    const auto [low, high] = std::minmax_element(sources.begin(), sources.end());
    inputs = {*low, *high + 1};
    for (int64_t& source : sources) source -= inputs.first;
    return true;
  }

 private:
  void extend_runs(int64_t i) {
    const int64_t count = terms(i), at = starts[i];
    bool continues = i > 0 && terms(i - 1) == count;
    const int64_t step = continues && count > 0 ? sources[at] - sources[at - count] : 0;
    for (int64_t t = at; continues && t < at + count; ++t)
      continues = sources[t] - sources[t - count] == step && weights[t] == weights[t - count];
    extend(runs, i, continues, step);
  }
};

}  // namespace volops::VOLOPS_ISA
