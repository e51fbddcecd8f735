// Weighted sums for any rule and size: a thread works out the terms of one element and adds them.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda::blend {

template <class From, class To>
struct OneSum {
  View source, target;
  LinearRule rule;
  bool transposed;
  Grid<int64_t> grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int64_t> p = grid(thread);
    // Float64 keeps the digits of a long chain.
    const auto along = [&](int a, auto inner) {
      const LinearAxis& axis = rule.axis[a];
      double sum = 0;
      axis.terms(p.along(a), transposed).for_each([&](int64_t term) {
        sum += axis.weight<Sum<From>>(p.along(a), term, transposed) * inner(term);
      });
      return transposed ? sum : sum / axis.divisor<double>(p.along(a));
    };
    const double sum = along(0, [&](int64_t d) {
      return along(1, [&](int64_t h) {
        return along(2, [&](int64_t w) {
          return double(promote(load_one<From>(source.data, source.offset(p.n, p.c, d, h, w))));
        });
      });
    });
    store_one(target.data, thread, round_to<To>(Sum<To>(sum)));
  }
};

}  // namespace volops::cuda::blend
