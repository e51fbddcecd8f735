// Checks the arguments of each kind of max pooling and turns them into its rule.
#pragma once

#include "geometry/arguments.h"

namespace volops {

inline MaxPoolRule max_pool_rule(const Volume& in, const Ints& kernel_size, const Ints& stride,
                                 const Ints& padding, const Ints& dilation, bool ceil_mode) {
  const Triple kernel = per_axis("kernel_size", kernel_size, 1, kLargestArgument);
  const Triple step = stride.empty() ? kernel : per_axis("stride", stride, 1, kLargestArgument);
  const Triple gap = per_axis("dilation", dilation, 1, kLargestArgument);
  const size_t pads = padding.size();
  VOLOPS_CHECK(pads == 1 || pads == 3 || pads == 6, "padding must have 1, 3 or 6 values, got ",
               padding);
  return each_axis<MaxPoolRule>([&](int a) {
    const int64_t n = in.size[a], before = padding[2 * a * pads / 6],
                  after = padding[(2 * a + 1) * pads / 6];
    const int64_t extent = gap[a] * (kernel[a] - 1) + 1, largest = lesser(extent - 1, kLongestAxis);
    VOLOPS_CHECK(lesser(before, after) >= 0 && greater(before, after) <= largest, "padding in ",
                 kAxisName[a], " must be from 0 to dilation * (kernel_size - 1) = ", largest,
                 ", got ", padding);
    const int64_t out = pooled_size(a, n, extent, step[a], before, after, ceil_mode);
    const int64_t spacing = kernel[a] == 1 ? 1 : gap[a];
    return WindowAxis{WindowAxis::kPool, n,      out,     kernel[a],
                      step[a],           before, spacing, lesser(kernel[a], ceil_div(n, spacing))};
  });
}

inline MaxPoolRule min_pool_rule(const Volume& in, const Ints& kernel_size, const Ints& stride,
                                 const Ints& padding, const Ints& dilation, bool ceil_mode) {
  MaxPoolRule rule = max_pool_rule(in, kernel_size, stride, padding, dilation, ceil_mode);
  rule.minimum = true;
  return rule;
}

inline MaxPoolRule fractional_rule(const Volume& in, const Ints& kernel_size,
                                   const Ints& output_size, const Samples& samples) {
  const Triple kernel = per_axis("kernel_size", kernel_size, 1, kLargestArgument);
  const Triple out = per_axis("output_size", output_size, 0, kLongestAxis);
  const bool in_double = in.dtype == Dtype{Dtype::kFloat, 8};
  VOLOPS_CHECK(
      samples.dtype.floating() &&
          (samples.dtype == in.dtype || (!in_double && samples.dtype.bytes == 4)),
      "random_samples must have the input's dtype, or float32 for half and integer inputs");
  MaxPoolRule rule = each_axis<MaxPoolRule>([&](int a) {
    const int64_t n = in.size[a], room = n - kernel[a], steps = greater<int64_t>(out[a] - 1, 1);
    VOLOPS_CHECK(out[a] - 1 <= room, "output_size + kernel_size - 1 must be at most the input's ",
                 kAxisName[a], ", ", n, ", got output_size ", output_size, " and kernel_size ",
                 kernel_size);
    const double alpha = in_double ? double(room) / double(steps) : float(room) / float(steps);
    return WindowAxis{WindowAxis::kFractional,
                      n,
                      out[a],
                      kernel[a],
                      greater<int64_t>(room / steps, 1),
                      0,
                      1,
                      kernel[a],
                      alpha,
                      in_double};
  });
  rule.samples = samples;
  return rule;
}

inline MaxPoolRule adaptive_max_rule(const Volume& in, const Ints& output_size) {
  const Triple out = adaptive_size(in, output_size);
  return each_axis<MaxPoolRule>([&](int a) {
    const int64_t n = in.size[a], parts = greater<int64_t>(out[a], 1), step = n / parts;
    if (step * out[a] == n) return WindowAxis{WindowAxis::kPool, n, out[a], step, step, 0, 1, step};
    const int64_t widest = (n + 2 * parts - 2) / parts;
    return WindowAxis{WindowAxis::kAdaptive,     n, out[a], widest,
                      greater<int64_t>(step, 1), 0, 1,      lesser(widest, n)};
  });
}

}  // namespace volops
