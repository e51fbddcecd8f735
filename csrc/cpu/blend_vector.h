// The blend family's inner loops. Every sum starts at zero and adds its terms in order, so its bits
// do not depend on vector width or blocking.
#pragma once

#include "cpu/row_plan.h"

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
  if (flat) length *= rows, rows = 1;
  with_count(count, [&](auto terms) __attribute__((always_inline)) {
    V weight[kFoldedAtOnce];
    for (int t = 0; t < terms; ++t) weight[t] = weights[t] - V{};
    for (int64_t row = 0; row < rows; ++row) {
      const char* from[kFoldedAtOnce];
      for (int t = 0; t < terms; ++t) from[t] = sources[t][row];
      char* const to = target[row];
      for_each_vector<kLanes<Real>>(length, [&](int64_t i) __attribute__((always_inline)) {
        V sum{};
        for (int t = 0; t < terms; ++t) sum += weight[t] * load<V>(from[t] + i * sizeof(Real));
        store(to + i * sizeof(Real), sum);
      });
    }
  });
}

// Sums along W. `weights` holds one vector for each tap of the plan.
template <class Real>
void sum_planned(const RowPlan& plan, const Real* weights, Rows source, Rows target, int64_t rows) {
  using V = Vector<Real>;
  for (int64_t first = 0; first < rows; first += kRowsAtOnce) {
    const RowGroup from(source, first, rows), to(target, first, rows);
    for (const RowPlan::Column column : plan.columns()) {
      V sum[kRowsAtOnce] = {}, term[kRowsAtOnce];
      for (int tap = column.first_tap; tap < column.first_tap + column.taps; ++tap) {
        plan.load_tap(tap, from.row, term);
        const V weight = load<V>(weights + tap * kLanes<Real>);
        VOLOPS_UNROLL
        for (int r = 0; r < kRowsAtOnce; ++r) sum[r] += weight * term[r];
      }
      VOLOPS_UNROLL
      for (int r = 0; r < kRowsAtOnce; ++r)
        store(to.row[r] + column.position * sizeof(Real), sum[r]);
    }
  }
}

// Divides a row by divisors[i] * common. The target must not be the source.
template <class Real>
VOLOPS_INLINE void divide_row(const char* from, const Real* divisors, Real common, char* to,
                              int64_t length) {
  using V = Vector<Real>;
  for_each_vector<kLanes<Real>>(greater<int64_t>(length, kLanes<Real>), [=](int64_t i) {
    store(to + i * sizeof(Real),
          load<V>(from + i * sizeof(Real)) / (load<V>(divisors + i) * common));
  });
}

}  // namespace volops::VOLOPS_ISA
