// Weighted sums along one axis, of any rule and size: a thread works out one element's terms.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda::weighted_sum {

template <class From, class To>
struct OneSum {
  View source, target;
  LinearAxis along;
  Grid<int64_t> grid;
  int axis;
  bool transposed;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int64_t> p = grid(thread);
    const int64_t target_index = p.along(axis), line = p.moved(axis, 0).in(source);
    double sum = 0, total = 0;  // float64 keeps the digits of a long chain
    along.terms(target_index, transposed).for_each([&](int64_t term) {
      const double weight = along.weight<Sum<From>>(target_index, term, transposed);
      total += weight;
      sum += weight *
             double(promote(load_one<From>(source.data, line + term * source.stride[D + axis])));
    });
    if (!transposed)
      sum /= along.is_weighted_mean() ? greater(total, 1.0) : along.divisor<double>(target_index);
    store_one(target.data, thread, round_to<To>(Sum<To>(sum)));
  }
};

}  // namespace volops::cuda::weighted_sum
