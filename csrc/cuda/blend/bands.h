// Weighted sums along one axis, in blocks of four targets on four lines. A block loads each source
// once for all its targets, and each weight once for all its lines.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda::blend {

constexpr int kBand = 4;

// The sources that a band of targets reads.
VOLOPS_HD Span<int> band_sources(const LinearAxis& axis, bool transposed, int band, int targets) {
  const int first = axis.terms(band * kBand, transposed).run.first;
  return {
      first,
      greater(first, axis.terms(lesser(band * kBand + kBand, targets) - 1, transposed).run.end)};
}

template <class Real>
struct Bands {
  Span<int>* sources;
  Real *weights, *divisors;  // (band, source, target) and (band, target)
  int most_sources;
};

template <class Real>
struct FillBands {
  LinearAxis axis;
  bool transposed;
  int targets;
  Bands<Real> bands;

  VOLOPS_HD void operator()(int64_t thread) const {
    const int slot = int(thread) / kBand, band = slot / bands.most_sources,
              step = slot % bands.most_sources;
    const int place = band * kBand + int(thread) % kBand, target = lesser(place, targets - 1);
    const Span<int> sources = band_sources(axis, transposed, band, targets),
                    run = axis.terms(target, transposed).run;
    const int term = sources.first + step;
    bands.weights[thread] =
        term >= run.first && term < run.end ? axis.weight<Real>(target, term, transposed) : 0;
    if (step == 0) bands.divisors[place] = transposed ? 1 : axis.divisor<Real>(target);
    if (step == 0 && place % kBand == 0) bands.sources[band] = sources;
  }
};

template <class From, class To>
struct SumBands {
  using Real = Sum<From>;
  View source, target;
  Bands<Real> bands;
  Grid<int> grid;
  int axis, across;  // lines are neighbours along the second
  bool divides;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int> block = grid(int(thread));
    const int band = block.along(axis), first_line = block.along(across) * kBand;
    const Point<int> origin = block.moved(axis, 0).moved(across, 0);
    const Span<int> sources = bands.sources[band];
    const int step = int(source.stride[D + axis]);
    const From* from =
        reinterpret_cast<const From*>(source.data) + (origin.in(source) + sources.first * step);
    const Real* weights = bands.weights + band * bands.most_sources * kBand;
    int line[kBand];
    VOLOPS_UNROLL
    for (int j = 0; j < kBand; ++j)
      line[j] = lesser(first_line + j, int(target.size[D + across]) - 1);

    Real sums[kBand][kBand] = {};
    VOLOPS_UNROLL_TWICE
    for (int i = sources.first; i < sources.end; ++i, from += step, weights += kBand) {
      constexpr int kAtOnce = 16 / sizeof(Real);
      Real values[kBand];
      VOLOPS_UNROLL
      for (int j = 0; j < kBand; ++j)
        values[j] = promote(fetch(from, line[j] * int(source.stride[D + across])));
      VOLOPS_UNROLL
      for (int t = 0; t < kBand; ++t) {
        const Real weight =
            Pack<Real, kAtOnce>::fetch(weights + t / kAtOnce * kAtOnce).lane[t % kAtOnce];
        // A NaN must not reach the targets that do not read it.
        VOLOPS_UNROLL
        for (int j = 0; j < kBand; ++j) {
          if (weight != 0) sums[t][j] = multiply_add(weight, values[j], sums[t][j]);
        }
      }
    }

    To* const to = reinterpret_cast<To*>(target.data) + origin.in(target);
    VOLOPS_UNROLL
    for (int t = 0; t < kBand; ++t) {
      const int o = lesser(band * kBand + t, int(target.size[D + axis]) - 1);
      if (divides) {
        VOLOPS_UNROLL
        for (int j = 0; j < kBand; ++j) sums[t][j] /= bands.divisors[o];
      }
      VOLOPS_UNROLL
      for (int j = 0; j < kBand; ++j)
        to[o * int(target.stride[D + axis]) + line[j] * int(target.stride[D + across])] =
            round_to<To>(sums[t][j]);
    }
  }
};

// Returns false, having done nothing, if the sums are too long or too many for a table.
template <class From, class To>
bool sum_in_bands(Context& context, const LinearJob& job, int axis) {
  constexpr int64_t kLongestAxis = 1 << 16, kLongestChain = 512;
  const LinearAxis& along = job.rule.axis[axis];
  const int64_t targets = job.target.size[D + axis], count = ceil_div<int64_t>(targets, kBand);
  if (targets > kLongestAxis || along.kind == LinearAxis::kReflect || !fits_int32(job, job.rule) ||
      2 * job.source.reach() > largest_int32_index)
    return false;
  int most = 1;
  for (int band = 0; band < count; ++band)
    most = greater(most, band_sources(along, job.transposed, band, targets).size());
  if (most > kLongestChain) return false;

  using Real = Sum<From>;
  const Bands<Real> bands{scratch_array<Span<int>>(context, count),
                          scratch_array<Real>(context, count * most * kBand),
                          scratch_array<Real>(context, count * kBand), most};
  launch(context, count * most * kBand,
         FillBands<Real>{along, job.transposed, int(targets), bands});
  const int across = axis == 0 ? 1 : 0;
  View blocks = job.target;
  blocks.size[D + axis] = count;
  blocks.size[D + across] = ceil_div<int64_t>(blocks.size[D + across], kBand);
  launch(context, blocks.numel(),
         SumBands<From, To>{job.source, job.target, bands, Grid<int>(blocks, job.channels_last),
                            axis, across, !job.transposed && along.averages()});
  return true;
}

}  // namespace volops::cuda::blend
