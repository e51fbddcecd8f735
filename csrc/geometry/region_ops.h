// Checks the arguments of the region ops and of the median.
#pragma once

#include "geometry/arguments.h"
#include "geometry/footprint.h"
#include "geometry/median.h"
#include "geometry/regions.h"

namespace volops {

inline Spacing spacing_of(const std::vector<double>& steps) {
  VOLOPS_CHECK(steps.size() == 3, "spacing must have 3 values, got ", steps.size());
  for (double step : steps)
    VOLOPS_CHECK(step >= 1e-20 && step <= 1e20, "spacing must be from 1e-20 to 1e20, got ", step);
  const auto [least, most] = std::minmax_element(steps.begin(), steps.end());
  VOLOPS_CHECK(*most / *least <= 1e15, "spacing must vary by a factor of at most 1e15, got ",
               *most / *least);
  const double unit = std::ldexp(1.0, std::ilogb(*most));
  return {{steps[0] / unit, steps[1] / unit, steps[2] / unit}, unit};
}

inline void require_short_axes(const Volume& in) {
  for (int a = 0; a < 3; ++a)
    VOLOPS_CHECK(in.size[a] <= kLimits.region_axis, "input must have at most ", kLimits.region_axis,
                 " voxels in ", kAxisName[a], ", got ", in.size[a]);
}

inline int reach_of(int64_t connectivity) {
  VOLOPS_CHECK(connectivity == 6 || connectivity == 18 || connectivity == 26,
               "connectivity must be 6, 18 or 26, got ", connectivity);
  return connectivity == 6 ? 1 : connectivity == 18 ? 2 : 3;
}

inline void check_rows(int64_t num_labels, int64_t volumes) {
  constexpr int64_t kMostRows = kLimits.table_rows;
  VOLOPS_CHECK(num_labels >= 1 && num_labels <= kMostRows / greater<int64_t>(volumes, 1),
               "num_labels must be from 1 to ", kMostRows / greater<int64_t>(volumes, 1),
               " for a table with a row for each label of each volume, got ", num_labels);
}

inline MetricsRule metrics_rule(const Volume& in, const std::vector<double>& spacing,
                                double percentile, double tolerance) {
  VOLOPS_CHECK(percentile >= 0 && percentile <= 100, "percentile must be from 0 to 100, got ",
               percentile);
  VOLOPS_CHECK(tolerance >= 0, "tolerance must be at least 0, got ", tolerance);
  MetricsRule rule{spacing_of(spacing), percentile / 100, float(lesser(tolerance, 3e38))};
  const double d = double(in.size[0]), h = double(in.size[1]), w = double(in.size[2]);
  rule.scale = std::ldexp(1.0, 60 - std::ilogb(std::sqrt(rule.spacing.squared(d, h, w)) *
                                               rule.spacing.unit * d * h * w));
  return rule;
}

inline MedianRule median_rule(const Ints& kernel_size, const std::string& padding_mode) {
  constexpr int64_t kMostTaps = kLimits.median_taps;
  const auto [d, h, w] = per_axis("kernel_size", kernel_size, 1, kMostTaps - 1);
  VOLOPS_CHECK(d & h & w & 1 && d * h * w <= kMostTaps, "kernel_size must be odd, with at most ",
               kMostTaps, " voxels in all, got ", kernel_size);
  return {{d, h, w}, border_named(padding_mode)};
}

inline Footprint footprint_of(const Ints& kernel_size, const Ints& taps,
                              const std::string& padding_mode) {
  const MedianRule box = median_rule(kernel_size, "zeros");
  for (const int64_t tap : taps)
    VOLOPS_CHECK(tap >= 0 && tap < box.taps(), "taps must be from 0 to ", box.taps() - 1, ", got ",
                 tap);
  VOLOPS_CHECK(int64_t(taps.size()) <= box.taps(), "taps must be at most ", box.taps(), ", got ",
               taps.size());
  return {{box.size[0], box.size[1], box.size[2]},
          border_or_wrap_named(padding_mode),
          int64_t(taps.size()),
          taps.data()};
}

}  // namespace volops
