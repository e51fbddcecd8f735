// An axis rule as a table of bands. A band is eight neighbouring targets, which load each source
// once and then share it.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda::blend {

constexpr int kBand = 8;
constexpr int kChain = 256;  // longer sums add up parts of this length, to round less

// The sources that some targets read.
VOLOPS_HD Span<int> sources_of(const LinearAxis& axis, bool transposed, Span<int> targets) {
  const int first = axis.terms(targets.first, transposed).run.first;
  return {first, greater(first, axis.terms(targets.end - 1, transposed).run.end)};
}

template <class Real>
struct Bands {
  Span<int> targets;
  int most_sources;
  Span<int>* sources;
  Real *weights, *divisors;  // (band, source, target) and (band, target)

  VOLOPS_HD int count() const { return ceil_div(targets.size(), kBand); }
  VOLOPS_HD Span<int> targets_of(int band) const {
    const int first = targets.first + band * kBand;
    return {first, lesser(first + kBand, targets.end)};
  }

  // Sums a band on some lines at once. read(values) gives the next source of each line.
  template <int Lines, class Reader>
  VOLOPS_HD void sum(int band, Reader read, Real (&sums)[Lines][kBand]) const {
    add_terms<false>(band, read, sums);
    Real total = 0;
    VOLOPS_UNROLL
    for (int i = 0; i < Lines * kBand; ++i) total += sums[i / kBand][i % kBand];
    // A weight of zero may have met an infinity or a NaN.
    if (total != total) add_terms<true>(band, read, sums);
  }

 private:
  template <bool SkipsZeros, int Lines, class Reader>
  VOLOPS_HD void add_terms(int band, Reader read, Real (&sums)[Lines][kBand]) const {
    constexpr int kAtOnce = 16 / sizeof(Real);
    const Real* column = weights + band * most_sources * kBand;
    const auto add_chain = [&](int count, Real(&parts)[Lines][kBand]) {
      VOLOPS_UNROLL
      for (int i = 0; i < Lines * kBand; ++i) parts[i / kBand][i % kBand] = 0;
      VOLOPS_UNROLL_TWICE
      for (; count > 0; --count, column += kBand) {
        Real values[Lines];
        read(values);
        VOLOPS_UNROLL
        for (int t = 0; t < kBand; ++t) {
          const Real weight =
              Pack<Real, kAtOnce>::fetch(column + t / kAtOnce * kAtOnce).lane[t % kAtOnce];
          VOLOPS_UNROLL
          for (int j = 0; j < Lines; ++j) {
            if (!SkipsZeros || weight != 0)
              parts[j][t] = multiply_add(weight, values[j], parts[j][t]);
          }
        }
      }
    };
    int left = sources[band].size();
    add_chain(lesser(left, kChain), sums);
    VOLOPS_KEEP_LOOP
    while ((left -= kChain) > 0) {
      Real parts[Lines][kBand];
      add_chain(lesser(left, kChain), parts);
      VOLOPS_UNROLL
      for (int i = 0; i < Lines * kBand; ++i)
        sums[i / kBand][i % kBand] += parts[i / kBand][i % kBand];
    }
  }
};

// A reader of two lines in global memory.
template <class T>
struct TwoLines {
  const T *first, *second;
  int64_t step;

  VOLOPS_HD void operator()(Sum<T> (&values)[2]) {
    values[0] = promote(fetch(first));
    values[1] = promote(fetch(second));
    first += step;
    second += step;
  }
};

// A thread fills in one target. Those beyond the last repeat it.
template <class Real>
struct FillBands {
  LinearAxis axis;
  bool transposed;
  Bands<Real> bands;

  VOLOPS_HD void operator()(int64_t thread) const {
    const int band = int(thread) / kBand, place = int(thread) % kBand;
    const Span<int> targets = bands.targets_of(band),
                    sources = sources_of(axis, transposed, targets);
    const int target = lesser(targets.first + place, targets.end - 1);
    const Span<int> run = axis.terms(target, transposed).run;
    const auto weight = [&](int64_t k) -> Real& {
      return bands.weights[(band * bands.most_sources + k) * kBand + place];
    };
    for (int term = sources.first; term < sources.end; ++term)
      weight(term - sources.first) =
          term >= run.first && term < run.end ? axis.weight<Real>(target, term, transposed) : 0;
    if (!transposed && axis.is_weighted_mean()) limit_sum_to_one(sources.size(), weight, kChain);
    bands.divisors[thread] = transposed ? 1 : axis.divisor<Real>(target);
    if (place == 0) bands.sources[band] = sources;
  }
};

// The most sources that `size` neighbouring targets read, where they start at a multiple of that.
inline int most_sources(const LinearAxis& axis, bool transposed, int size) {
  const int targets = int(transposed ? axis.in : axis.out);
  int most = 1;
  for (int first = 0; first < targets; first += size)
    most =
        greater(most, sources_of(axis, transposed, {first, lesser(first + size, targets)}).size());
  return most;
}

// Calls f(bands) on as many slices of the axis as keep the table small.
template <class Real, class F>
void for_each_table(Context& context, const LinearAxis& axis, bool transposed, F f) {
  constexpr int kMostWeights = 1 << 22;
  const int targets = int(transposed ? axis.in : axis.out),
            most = most_sources(axis, transposed, kBand),
            slice = kBand * clamp(kMostWeights / kBand / most, 1, ceil_div(targets, kBand));
  Bands<Real> bands{{},
                    most,
                    scratch_array<Span<int>>(context, slice / kBand),
                    scratch_array<Real>(context, int64_t(slice) * most),
                    scratch_array<Real>(context, slice)};
  for (int first = 0; first < targets; first += slice) {
    bands.targets = {first, lesser(first + slice, targets)};
    launch(context, bands.count() * kBand, FillBands<Real>{axis, transposed, bands});
    f(bands);
  }
}

inline Verdict fits_bands(const LinearJob& job) {
  for (const LinearAxis& axis : job.rule.axis) {
    if (axis.kind == LinearAxis::kReflect) return {"a rule other than reflection padding"};
    if (axis.largest_index() > largest_int32_index / 16) return {"32-bit indices along each axis"};
  }
  return needs(job.target.numel() <= largest_int32_index, "32-bit indices");
}

}  // namespace volops::cuda::blend
