// The rule of a whole op: one axis rule each for D, H and W.
#pragma once

#include "core/view.h"
#include "geometry/linear_axis.h"
#include "geometry/window_axis.h"

namespace volops {

struct MaxPoolRule {
  WindowAxis axis[3];
  Samples samples;
  bool minimum = false;

  // Variants that rely on how windows lie name the kinds that they know, and decline the rest.
  bool all_axes_are(WindowAxis::Kind kind) const {
    return axis[0].kind == kind && axis[1].kind == kind && axis[2].kind == kind;
  }
  VOLOPS_HD int64_t taps() const { return axis[0].taps * axis[1].taps * axis[2].taps; }
  // What a step of one tap along an axis adds to an offset.
  VOLOPS_HD int64_t radix(int along) const {
    return along == 2 ? 1 : along == 1 ? axis[2].taps : axis[1].taps * axis[2].taps;
  }
};

struct LinearRule {
  LinearAxis axis[3];

  static LinearRule unchanged(const View& view) {
    return {{LinearAxis::unchanged(view.size[D]), LinearAxis::unchanged(view.size[H]),
             LinearAxis::unchanged(view.size[W])}};
  }
  bool copies() const { return axis[0].copies() && axis[1].copies() && axis[2].copies(); }
  double typical_terms(bool transposed) const {
    return double(axis[0].typical_terms(transposed)) * double(axis[1].typical_terms(transposed)) *
           double(axis[2].typical_terms(transposed));
  }
  // Long sums go one axis at a time, which rounds less.
  bool has_long_sums(bool transposed) const {
    return double(axis[0].estimated_longest_sum(transposed)) *
               double(axis[1].estimated_longest_sum(transposed)) *
               double(axis[2].estimated_longest_sum(transposed)) >
           64;
  }
  int64_t estimated_longest_sum(bool transposed) const {
    return greater(axis[0].estimated_longest_sum(transposed),
                   greater(axis[1].estimated_longest_sum(transposed),
                           axis[2].estimated_longest_sum(transposed)));
  }
  bool has(LinearAxis::Kind kind) const {
    return axis[0].kind == kind || axis[1].kind == kind || axis[2].kind == kind;
  }

  VOLOPS_HD bool averages() const {
    return axis[0].averages() || axis[1].averages() || axis[2].averages();
  }
};

}  // namespace volops
