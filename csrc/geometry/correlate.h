// A symmetric kernel along one axis, summed in float64 in SciPy's order, and cut off towards zero
// for integers. Whether a flat 100 becomes 99 there depends on the last bit, so the other weighted
// sums cannot stand in.
#pragma once

#include "core/dtype.h"
#include "geometry/border.h"
#include "geometry/limits.h"

namespace volops {

// What each result of a filter along one axis reads.
struct LineWindow {
  int axis;
  int64_t before, after;
  Border border;
  double fill;
};

struct LineFilter : LineWindow {
  const double* weights;  // one for each place of the window, or null for its mean
};

struct CorrelationRule {
  int axis, radius;
  Border border;
  double fill;
  double weights[kLimits.correlation_radius + 1];  // from the centre outwards

  // at(k) gives the value k steps from the centre.
  template <class At>
  VOLOPS_HD double sum(At at) const {
    double total = at(0) * weights[0];
    for (int k = radius; k > 0; --k) total += (at(-k) + at(k)) * weights[k];
    return total;
  }

  template <class T>
  VOLOPS_HD static T stored(double total) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) < 4) {
      // The same, in a form that compilers turn into vector code.
      constexpr int32_t kValues = 1 << 8 * sizeof(T), kLowest = -kValues / 2 * std::is_signed_v<T>;
      return T(lesser(greater(kLowest, int32_t(total)), kLowest + kValues - 1));
    } else {
      return round_to<T>(Sum<T>(std::is_integral_v<T> ? std::trunc(total) : total));
    }
  }
};

}  // namespace volops
