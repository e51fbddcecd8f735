// Weighted sums along one axis. A thread takes one band of targets on two lines.
#pragma once

#include "cuda/weighted_sum/banded_matrix.h"

namespace volops::cuda::weighted_sum {

template <class From, class To>
struct SumLines {
  using Real = Sum<From>;
  static constexpr int kLines = 2;
  View source, target;
  Bands<Real> bands;
  Grid<int> grid;
  int axis, across;  // lines are neighbours along the second
  bool divides;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int> p = grid(int(thread));
    const int band = p.along(axis), line = p.along(across) * kLines;
    const bool paired = line + 1 < int(target.size[D + across]);
    const auto start = [&](const View& view, int place) {
      return p.moved(axis, place).moved(across, line).in(view);
    };
    const From* const first =
        reinterpret_cast<const From*>(source.data) + start(source, bands.sources[band].first);
    Real sums[kLines][kBand];
    bands.sum(band,
              TwoLines<From>{first, element_at(first, paired ? int(source.stride[D + across]) : 0),
                             int(source.stride[D + axis])},
              sums);

    if (divides) {
      VOLOPS_UNROLL
      for (int i = 0; i < kLines * kBand; ++i)
        sums[i % kLines][i / kLines] = quotient(sums[i % kLines][i / kLines],
                                                fetch(bands.divisors + band * kBand + i / kLines));
    }
    const Span<int> targets = bands.targets_of(band);
    const int step = kept(int(target.stride[D + axis])),
              next = kept(int(target.stride[D + across]));
    To* to = element_at(reinterpret_cast<To*>(target.data), start(target, targets.first));
    VOLOPS_UNROLL
    for (int t = 0; t < kBand; ++t, to = element_at(to, step)) {
      To* const second = element_at(to, next);
      const To values[] = {round_to<To>(sums[0][t]), round_to<To>(sums[1][t])};
      if (t < targets.size()) *to = values[0];
      if (t < targets.size() && paired) *second = values[1];
    }
  }
};

// Returns false, having done nothing, unless bands can serve.
template <class From, class To>
bool sum_lines(Context& context, const LinearJob& job, int axis) {
  if (!fits_bands(job) || job.rule.estimated_longest_sum(job.transposed) > kChain * kChain)
    return false;
  using Body = SumLines<From, To>;
  const LinearAxis& along = job.rule.axis[axis];
  for_each_table<Sum<From>>(context, along, job.transposed, [&](const auto& bands) {
    const int across = axis == 0 ? 1 : 0;
    View threads = job.target;
    threads.size[D + axis] = bands.count();
    threads.size[D + across] = ceil_div<int64_t>(threads.size[D + across], Body::kLines);
    launch(context, threads.numel(),
           Body{job.source, job.target, bands, Grid<int>(threads, job.channels_last), axis, across,
                !job.transposed && along.averages()});
  });
  return true;
}

}  // namespace volops::cuda::weighted_sum
