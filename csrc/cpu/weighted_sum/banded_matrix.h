// An axis rule as a banded matrix, and the small matrix products that apply it. A band of targets
// loads each source once. Its zeros leave the bits of a finite sum as they are. A target costs a
// multiplication for each source of its band, which is a few more than it has terms.
#pragma once

#include <vector>

#include "cpu/common/row_plan.h"

namespace volops::VOLOPS_ISA::weighted_sum {

constexpr int kBandRows = 4;

template <class Real>
struct Bands {
  struct Band {
    int64_t target, first_weight;  // weights are (source, target)
    Range sources;                 // relative to `inputs`
    // Each target's sources are one further on than the last's. Only the first's are listed.
    bool slides;
  };
  Range targets{}, inputs{};
  int64_t most_sources = 0;
  std::vector<Band> list;
  std::vector<Real> weights;

  // The last band moves back to end with the targets, if there are enough.
  void update(const LinearAxis& axis, bool transposed, Range new_targets, bool in_lanes = false) {
    if (targets == new_targets) return;
    const int size = in_lanes ? kLanes<Real> : kBandRows;
    targets = new_targets;
    most_sources = 1;
    list.clear();
    weights.clear();
    const auto run_of = [&](int64_t i) {
      return axis.terms(lesser(targets.first + i, targets.end - 1), transposed).run;
    };
    const int64_t length = transposed ? axis.out : axis.in,
                  first = lesser(run_of(0).first, length - 1);
    inputs = {first, greater(run_of(targets.size()).end, first + 1)};
    for (int64_t next = 0; next < targets.size(); next += size) {
      const int64_t start = greater<int64_t>(lesser(next, targets.size() - size), 0),
                    low = run_of(start).first;
      bool slides = in_lanes;
      for (int t = 1; slides && t < size; ++t)
        slides = run_of(start + t) == Range{low + t, run_of(start).end + t};
      const int64_t end = greater(run_of(slides ? start : start + size - 1).end, low);
      const Band band{start, int64_t(weights.size()), {low - first, end - first}, slides};
      list.push_back(band);
      most_sources = greater(most_sources, band.sources.size());
      weights.resize(weights.size() + band.sources.size() * size);
      for (int t = 0; t < size; ++t) {
        const int64_t target = lesser(targets.first + start + t, targets.end - 1);
        const Range run = run_of(start + t);
        const auto weight = [&](int64_t k) -> Real& {
          return weights[band.first_weight + (run.first + k - low - slides * t) * size + t];
        };
        for (int64_t k = 0; k < run.size(); ++k)
          weight(k) = axis.weight<Real>(target, run.first + k, transposed);
        if (!transposed && axis.is_weighted_mean()) limit_sum_to_one(run.size(), weight);
      }
    }
  }
};

// Calls write(row, v, sum) with the sums over k of scalar(row, k) * vector(k, v). If one is NaN, a
// zero may have met an infinity or a NaN, and the sums are made again without the zero weights.
template <class Real, int Vectors, bool ScalarsAreWeights, class Scalar, class VectorAt,
          class Write>
VOLOPS_INLINE void multiply(int64_t count, Scalar scalar, VectorAt vector, Write write) {
  using V = Vector<Real>;
  V sums[kBandRows][Vectors] = {}, total{};
  for (int64_t k = 0; k < count; ++k) {
    V column[Vectors];
    VOLOPS_UNROLL
    for (int v = 0; v < Vectors; ++v) column[v] = vector(k, v);
    VOLOPS_UNROLL
    for (int i = 0; i < kBandRows * Vectors; ++i)
      sums[i / Vectors][i % Vectors] += scalar(i / Vectors, k) * column[i % Vectors];
  }
  VOLOPS_UNROLL
  for (int i = 0; i < kBandRows * Vectors; ++i) {
    total += sums[i / Vectors][i % Vectors];
    write(i / Vectors, i % Vectors, sums[i / Vectors][i % Vectors]);
  }
  if (__builtin_expect(!any(total != total), true)) return;
  for (int i = 0; i < kBandRows * Vectors; ++i) {
    V sum{};
    for (int64_t k = 0; k < count; ++k) {
      const V a = scalar(i / Vectors, k) - V{}, b = vector(k, i % Vectors);
      sum += (ScalarsAreWeights ? a : b) != 0 ? a * b : V{};
    }
    write(i / Vectors, i % Vectors, sum);
  }
}

// Four lines of at least a vector, as weighted sums of `count` others.
template <class Real>
void multiply_lines(const char* const* sources, const Real* weights, int64_t count,
                    char* const (&given)[kBandRows], int64_t length) {
  using V = Vector<Real>;
  char* const targets[] = {given[0], given[1], given[2], given[3]};
  for_each_vector_group<kLanes<Real>, 2>(length, [&](int64_t i, auto group) VOLOPS_INLINE_LAMBDA {
    const int64_t at = i * sizeof(Real);
    multiply<Real, group, true>(
        count, [=](int row, int64_t k) { return weights[k * kBandRows + row]; },
        [=](int64_t k, int v) {
          if (v == 0) prefetch(sources[k], at + 256);  // too many lines for the hardware to follow
          return load<V>(sources[k] + at + v * sizeof(V));
        },
        [&](int row, int v, V sum) { store(targets[row] + at + v * sizeof(V), sum); });
  });
}

// Sums along rows of one channel. Each band is a vector of targets.
template <class Real>
void multiply_rows(const Bands<Real>& bands, Rows source, Rows target, int64_t rows) {
  using V = Vector<Real>;
  for (int64_t first = 0; first < rows; first += kBandRows) {
    const RowGroup<kBandRows> from(source, first, rows), to(target, first, rows);
    for (const auto band : bands.list) {
      const Real* const weights = bands.weights.data() + band.first_weight;
      const auto multiply_by = [&](auto loaded) VOLOPS_INLINE_LAMBDA {
        multiply<Real, 1, false>(
            band.sources.size(),
            [&](int row, int64_t k) {
              return load<decltype(loaded)>(from[row] + (band.sources.first + k) * sizeof(Real));
            },
            [=](int64_t k, int) { return load<V>(weights + k * kLanes<Real>); },
            [&](int row, int, V sum) { store(to[row] + band.target * sizeof(Real), sum); });
      };
      band.slides ? multiply_by(V{}) : multiply_by(Real{});
    }
  }
}

}  // namespace volops::VOLOPS_ISA::weighted_sum
