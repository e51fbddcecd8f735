// Checks the arguments of padding, averaging and blurring, and turns them into rules.
#pragma once

#include "geometry/arguments.h"

namespace volops {

inline LinearRule padding_rule(LinearAxis::Kind kind, const Volume& in, const Ints& padding) {
  VOLOPS_CHECK(padding.size() == 6, "padding must have 6 values, got ", padding);
  return each_axis<LinearRule>([&](int a) {
    const int64_t n = in.size[a], before = padding[4 - 2 * a], after = padding[5 - 2 * a];
    VOLOPS_CHECK(kind != LinearAxis::kReflect || greater(before, after) < n, "padding in ",
                 kAxisName[a], " must be less than the input's ", n, " voxels to reflect, got ",
                 padding);
    VOLOPS_CHECK(lesser(before, after) >= -kLongestAxis && greater(before, after) <= kLongestAxis,
                 "padding must be at most 2^48 voxels either way, got ", padding);
    VOLOPS_CHECK(n + before + after >= 0, "padding may remove at most the ", n, " voxels in ",
                 kAxisName[a], ", got ", padding);
    return before == 0 && after == 0 ? LinearAxis::unchanged(n)
                                     : LinearAxis{kind, n, n + before + after, before};
  });
}

inline LinearRule replication_rule(const Volume& in, const Ints& padding) {
  return padding_rule(LinearAxis::kReplicate, in, padding);
}

inline LinearRule reflection_rule(const Volume& in, const Ints& padding) {
  return padding_rule(LinearAxis::kReflect, in, padding);
}

inline LinearRule average_rule(const Volume& in, const Ints& kernel_size, const Ints& stride,
                               const Ints& padding, bool ceil_mode, bool count_include_pad,
                               std::optional<int64_t> divisor_override) {
  const Triple kernel = per_axis("kernel_size", kernel_size, 1, kLargestArgument);
  const Triple step = stride.empty() ? kernel : per_axis("stride", stride, 1, kLargestArgument);
  const Triple pad = per_axis("padding", padding, 0, kLargestArgument);
  VOLOPS_CHECK(divisor_override != 0, "divisor_override must not be zero, got 0");
  return each_axis<LinearRule>([&](int a) {
    VOLOPS_CHECK(pad[a] <= kernel[a] / 2, "padding in ", kAxisName[a],
                 " must be at most half of kernel_size, ", kernel[a] / 2, ", got ", padding);
    const int64_t n = in.size[a],
                  out = pooled_size(a, n, kernel[a], step[a], pad[a], pad[a], ceil_mode);
    const int64_t divisor = !divisor_override ? 0 : a == 0 ? *divisor_override : 1;
    if (kernel[a] == 1 && step[a] == 1 && (divisor == 0 || divisor == 1))
      return LinearAxis::unchanged(n);
    return LinearAxis{LinearAxis::kAverage, n, out, pad[a], kernel[a], step[a], divisor,
                      count_include_pad};
  });
}

inline LinearAxis adaptive_average_axis(int64_t in, int64_t out) {
  return in == out ? LinearAxis::unchanged(in) : LinearAxis{LinearAxis::kAdaptive, in, out};
}

inline LinearRule adaptive_average_rule(const Volume& in, const Ints& output_size) {
  const Triple out = adaptive_size(in, output_size);
  return each_axis<LinearRule>([&](int a) { return adaptive_average_axis(in.size[a], out[a]); });
}

inline LinearRule gaussian_rule(const Volume& in, const std::vector<double>& sigma, double truncate,
                                const std::string& padding_mode) {
  constexpr double kLargestRadius = 1 << 20;
  VOLOPS_CHECK(sigma.size() == 3, "sigma must have 3 values, got ", sigma.size());
  VOLOPS_CHECK(truncate >= 0 && truncate <= kLargestRadius, "truncate must be from 0 to 2^20, got ",
               truncate);
  const Border border = border_named(padding_mode);
  return each_axis<LinearRule>([&](int a) {
    VOLOPS_CHECK(sigma[a] >= 0 && sigma[a] * truncate <= kLargestRadius, "sigma must be from 0 to ",
                 kLargestRadius / truncate, ", got ", sigma[a]);
    const int radius = int(truncate * sigma[a] + 0.5);
    if (radius == 0 || (in.size[a] == 1 && border != Border::kZeros))
      return LinearAxis::unchanged(in.size[a]);
    LinearAxis axis{LinearAxis::kFilter, in.size[a], in.size[a]};
    axis.in_double = true;
    axis.filter = {Filter::kGaussian, border, radius + 0.5, sigma[a], 0};
    for (int i = -radius; i <= radius; ++i) axis.filter.total += axis.filter.at(i);
    return axis;
  });
}

}  // namespace volops
