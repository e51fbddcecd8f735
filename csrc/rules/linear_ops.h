// Checks the arguments of each remap and blend op and turns them into its rule.
#pragma once

#include "rules/arguments.h"

namespace volops {

inline void require_float(const Volume& in) {
  VOLOPS_CHECK(in.dtype.floating(),
               "input dtype must be float16, bfloat16, float32 or float64 for an op that averages, "
               "got an integer or bool type");
}

inline double voxels_per_output(int64_t in, int64_t out, const Scales& scales, int axis,
                                bool in_double) {
  if (!scales) return in_double ? double(in) / double(out) : float(in) / float(out);
  VOLOPS_CHECK(scales->size() == 3, "scales must have 3 values, got ", scales->size());
  const double scale = (*scales)[axis];
  VOLOPS_CHECK(scale >= 1e-18 && scale <= 1e18, "scales must be positive, from 1e-18 to 1e18, got ",
               scale);
  return 1 / scale;
}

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

inline LinearRule nearest_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                               bool exact) {
  const Triple out = per_axis("output_size", output_size, 1, kLongestAxis);
  return each_axis<LinearRule>([&](int a) {
    LinearAxis axis{LinearAxis::kNearest, in.size[a], out[a]};
    axis.scale = voxels_per_output(axis.in, axis.out, scales, a, false);
    axis.centred = exact;
    return axis.in == axis.out && axis.scale == 1 ? LinearAxis::unchanged(axis.in) : axis;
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
  require_float(in);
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

inline LinearRule adaptive_average_rule(const Volume& in, const Ints& output_size) {
  require_float(in);
  const Triple out = adaptive_size(in, output_size);
  return each_axis<LinearRule>([&](int a) {
    return in.size[a] == out[a] ? LinearAxis::unchanged(out[a])
                                : LinearAxis{LinearAxis::kAdaptive, in.size[a], out[a]};
  });
}

inline LinearRule trilinear_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                                 bool align_corners) {
  require_float(in);
  const Triple out = per_axis("output_size", output_size, 1, kLongestAxis);
  return each_axis<LinearRule>([&](int a) {
    LinearAxis axis{LinearAxis::kInterpolate, in.size[a], out[a]};
    axis.in_double = in.dtype.bytes == 8;
    axis.centred = !align_corners;
    axis.scale = voxels_per_output(axis.in, axis.out, scales, a, axis.in_double);
    if (align_corners)
      axis.scale =
          axis.out == 1 ? 0 : voxels_per_output(axis.in - 1, axis.out - 1, {}, a, axis.in_double);
    return axis.in == axis.out ? LinearAxis::unchanged(axis.in) : axis;
  });
}

}  // namespace volops
