// The inner loops of weighted sums. Every sum starts at zero and adds its terms in order, so its
// bits do not depend on vector width or blocking.
#pragma once

#include "cpu/common/prefetch.h"
#include "cpu/common/row_plan.h"

namespace volops::VOLOPS_ISA {

// Sources that one fold reads; longer sums continue from a partial one.
constexpr int kFoldedAtOnce = 8;

// Writes the weighted sum of `count` sets of rows, element by element.
template <class Real>
void fold_sums(const Rows* sources, const Real* weights, int count, Rows target, int64_t rows,
               int64_t length) {
  using V = Vector<Real>;
  length = greater<int64_t>(length, kLanes<Real>);
  bool flat = target.pitch == length * int64_t(sizeof(Real));
  for (int t = 0; t < count; ++t) flat &= sources[t].pitch == target.pitch;
  if (flat) length *= std::exchange(rows, 1);
  with_count(count, [&](auto terms) VOLOPS_INLINE_LAMBDA {
    V weight[kFoldedAtOnce];
    Rows from[kFoldedAtOnce];
    for (int t = 0; t < terms; ++t) {
      weight[t] = weights[t] - V{};
      from[t] = sources[t];
    }
    for (int64_t row = 0; row < rows; ++row, target.data += target.pitch) {
      for_each_vector_group<kLanes<Real>, 4>(
          length, [&](int64_t i, auto group) VOLOPS_INLINE_LAMBDA {
            constexpr int kGroup = group;
            V sum[kGroup] = {};
            fetch_ahead<sizeof(sum)>(target.data + i * sizeof(Real));
            for (int t = 0; t < terms; ++t) {
              VOLOPS_UNROLL
              for (int v = 0; v < kGroup; ++v)
                sum[v] += weight[t] * load<V>(from[t].data + i * sizeof(Real) + v * sizeof(V));
            }
            VOLOPS_UNROLL
            for (int v = 0; v < kGroup; ++v)
              store(target.data + i * sizeof(Real) + v * sizeof(V), sum[v]);
          });
      for (int t = 0; t < terms; ++t) from[t].data += from[t].pitch;
    }
  });
}

// Writes one row of at least a vector as the weighted sum of others, `shift` bytes past `sources`.
template <class Real>
VOLOPS_INLINE void sum_line(const char* const* sources, int64_t shift, const Real* weights,
                            int64_t count, char* target, int64_t length) {
  using V = Vector<Real>;
  for_each_vector_group<kLanes<Real>, 4>(length, [=](int64_t i, auto group) VOLOPS_INLINE_LAMBDA {
    constexpr int kGroup = group;
    V sum[kGroup] = {};
    fetch_ahead<sizeof(sum)>(target + i * sizeof(Real));
    for (int64_t t = 0; t < count; ++t) {
      VOLOPS_UNROLL
      for (int v = 0; v < kGroup; ++v)
        sum[v] += weights[t] * load<V>(sources[t] + shift + i * sizeof(Real) + v * sizeof(V));
    }
    VOLOPS_UNROLL
    for (int v = 0; v < kGroup; ++v) store(target + i * sizeof(Real) + v * sizeof(V), sum[v]);
  });
}

// Sums along W. `weights` holds one vector for each tap of the plan.
template <class Real>
void sum_planned(const RowPlan& plan, const Real* weights, Rows source, Rows target, int64_t rows) {
  using V = Vector<Real>;
  plan.down_columns(source, rows,
                    [=](auto at_once, const RowPlan::Column& column, auto taps, auto read,
                        auto write) VOLOPS_INLINE_LAMBDA {
                      constexpr int kRows = at_once;
                      V sum[kRows] = {}, term[kRows];
                      for (int t = 0; t < taps; ++t) {
                        read(t, term);
                        const V weight = load<V>(weights + (column.first_tap + t) * kLanes<Real>);
                        VOLOPS_UNROLL
                        for (int r = 0; r < kRows; ++r) sum[r] += weight * term[r];
                      }
                      write(target, sizeof(Real), sum);
                    });
}

// Divides a row by divisors[i] * common. The target must not be the source.
template <class Real>
VOLOPS_INLINE void divide_row(const char* from, const Real* divisors, Real common, char* to,
                              int64_t length) {
  using V = Vector<Real>;
  for_each_vector<kLanes<Real>>(greater<int64_t>(length, kLanes<Real>), [=](int64_t i) {
    fetch_ahead(to + i * sizeof(Real));
    store(to + i * sizeof(Real),
          load<V>(from + i * sizeof(Real)) / (load<V>(divisors + i) * common));
  });
}

}  // namespace volops::VOLOPS_ISA
