// An axis rule as a table of bands. A band is eight neighbouring targets, which load each source
// once and then share it.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda::weighted_sum {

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
    // An infinity or a NaN spoils all sums of its line, even through a weight of zero.
    Real total = 0;
    VOLOPS_UNROLL
    for (int j = 0; j < Lines; ++j) total += sums[j][0];
    if (!(std::fabs(total) < INFINITY)) add_terms<true>(band, read, sums);
  }

 private:
  template <bool SkipsZeros, int Lines, class Reader>
  VOLOPS_HD void add_terms(int band, Reader read, Real (&sums)[Lines][kBand]) const {
    constexpr int kAtOnce = 16 / sizeof(Real);
    const Real* column = weights + band * most_sources * kBand;
    const auto add_chain = [&](int count, Real(&parts)[Lines][kBand]) {
      VOLOPS_UNROLL
      for (int i = 0; i < Lines * kBand; ++i) parts[i / kBand][i % kBand] = 0;
      const auto add_term = [&] {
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
        column += kBand;
      };
      VOLOPS_KEEP_LOOP
      for (; !SkipsZeros && count >= 4; count -= 4) {
        VOLOPS_UNROLL
        for (int i = 0; i < 4; ++i) add_term();
      }
      VOLOPS_KEEP_LOOP
      for (; count > 0; --count) add_term();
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
  int step;

  VOLOPS_HD void operator()(Sum<T> (&values)[2]) {
    values[0] = promote(fetch(first));
    values[1] = promote(fetch(second));
    first = element_at(first, step);
    second = element_at(second, step);
  }
};

// A block fills in one band. Targets beyond the last repeat it.
template <class Real>
struct FillBands {
  LinearAxis axis;
  bool transposed;
  Bands<Real> bands;

  struct Shared {};

  template <class Together>
  VOLOPS_HD void operator()(int64_t block, Shared&, Together together) const {
    const int band = int(block);
    const Span<int> targets = bands.targets_of(band),
                    sources = sources_of(axis, transposed, targets);
    Real* const weights = bands.weights + band * bands.most_sources * kBand;
    const auto target_of = [&](int thread) {
      return lesser(targets.first + thread % kBand, targets.end - 1);
    };
    together([&](int thread) {
      const Span<int> run = axis.terms(target_of(thread), transposed).run;
      for (int i = thread; i < sources.size() * kBand; i += kBlockThreads) {
        const int term = sources.first + i / kBand;
        weights[i] = term >= run.first && term < run.end
                         ? axis.weight<Real>(target_of(thread), term, transposed)
                         : 0;
      }
    });
    together([&](int thread) {
      if (thread >= kBand) return;
      if (!transposed && axis.is_weighted_mean())
        limit_sum_to_one(
            sources.size(), [&](int64_t k) -> Real& { return weights[k * kBand + thread]; },
            kChain);
      bands.divisors[band * kBand + thread] =
          transposed ? 1 : axis.divisor<Real>(target_of(thread));
      if (thread == 0) bands.sources[band] = sources;
    });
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
    launch_blocks(context, bands.count(), FillBands<Real>{axis, transposed, bands});
    f(bands);
  }
}

inline Verdict fits_bands(const LinearJob& job) {
  for (const LinearAxis& axis : job.rule.axis) {
    if (axis.kind == LinearAxis::kReflect) return {"a rule other than reflection padding"};
    if (axis.largest_index() > largest_int32_index / 16) return {"32-bit indices along each axis"};
  }
  return needs(fits_int32(job), "32-bit indices");
}

}  // namespace volops::cuda::weighted_sum
