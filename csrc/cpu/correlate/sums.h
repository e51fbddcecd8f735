// Several sums hide the latency of each. GCC would keep one vector of that length in memory.
#pragma once

#include "cpu/simd/vector.h"

namespace volops::VOLOPS_ISA::correlate {

struct Sums {
  using V = Vector<double>;
  static constexpr int64_t kStep = kLanes<double>, kCount = 4 * kStep;
  V a, b, c, d;

  static Sums at(const double* from) {
    const auto part = [=](int i) { return load<V>(from + i * kStep); };
    return {part(0), part(1), part(2), part(3)};
  }
  void store_to(double* to) const {
    store(to, a);
    store(to + kStep, b);
    store(to + 2 * kStep, c);
    store(to + 3 * kStep, d);
  }
  Sums operator+(const Sums& other) const {
    return {a + other.a, b + other.b, c + other.c, d + other.d};
  }
  Sums operator-(const Sums& other) const {
    return {a - other.a, b - other.b, c - other.c, d - other.d};
  }
  Sums operator*(double weight) const { return {a * weight, b * weight, c * weight, d * weight}; }
  void operator+=(const Sums& other) { *this = *this + other; }
};

}  // namespace volops::VOLOPS_ISA::correlate
