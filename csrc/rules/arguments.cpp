#include "rules/arguments.h"

namespace volops {
namespace {

constexpr int64_t kLargestArgument = INT32_MAX;
constexpr const char* kAxisName[] = {"depth", "height", "width"};

template <class Rule, class MakeAxis>
Rule each_axis(MakeAxis make) {
  return {{make(0), make(1), make(2)}};
}

int64_t pooled_size(int axis, int64_t in, int64_t extent, int64_t stride, int64_t before,
                    int64_t after, bool ceil_mode) {
  const int64_t room = in + before + after - extent + (ceil_mode ? stride - 1 : 0);
  VOLOPS_CHECK(room >= 0, "kernel_size spans ", extent, " voxels in ", kAxisName[axis],
               ", but the padded input has only ", in + before + after);
  const int64_t out = room / stride + 1;
  return ceil_mode && (out - 1) * stride >= in + before ? out - 1 : out;
}

Triple adaptive_size(const Volume& in, const Ints& output_size) {
  const Triple out = per_axis("output_size", output_size, 0, kLongestAxis);
  for (int a = 0; a < 3; ++a) {
    const int64_t largest = INT64_MAX / 2 / (in.size[a] + 1);
    VOLOPS_CHECK(out[a] <= largest, "output_size must be at most ", largest,
                 " for this input, got ", output_size);
  }
  return out;
}

void require_float(const Volume& in) {
  VOLOPS_CHECK(in.dtype.floating(),
               "input dtype must be float16, bfloat16, float32 or float64 for an op that averages, "
               "got an integer or bool type");
}

double voxels_per_output(int64_t in, int64_t out, const Scales& scales, int axis, bool wide) {
  if (!scales) return wide ? double(in) / double(out) : float(in) / float(out);
  VOLOPS_CHECK(scales->size() == 3, "scales must have 3 values, got ", scales->size());
  const double scale = (*scales)[axis];
  VOLOPS_CHECK(scale >= 1e-18 && scale <= 1e18, "scales must be positive, from 1e-18 to 1e18, got ",
               scale);
  return 1 / scale;
}

LinearRule padding_rule(LinearAxis::Kind kind, const Volume& in, const Ints& padding) {
  VOLOPS_CHECK(padding.size() == 6, "padding must have 6 values, got ", padding);
  return each_axis<LinearRule>([&](int a) {
    const int64_t n = in.size[a], before = padding[4 - 2 * a], after = padding[5 - 2 * a];
    const int64_t largest = kind == LinearAxis::kReflect ? n - 1 : kLongestAxis;
    VOLOPS_CHECK(lesser(before, after) >= -kLongestAxis && greater(before, after) <= largest,
                 "padding in ", kAxisName[a], " must be from ", -kLongestAxis, " to ", largest,
                 ", got ", padding);
    VOLOPS_CHECK(n + before + after >= 0, "padding may remove at most the ", n, " voxels in ",
                 kAxisName[a], ", got ", padding);
    return before == 0 && after == 0 ? LinearAxis::unchanged(n)
                                     : LinearAxis{kind, n, n + before + after, before};
  });
}

}  // namespace

Triple per_axis(const char* name, const Ints& values, int64_t low, int64_t high) {
  VOLOPS_CHECK(values.size() == 1 || values.size() == 3, name, " must have 1 or 3 values, got ",
               values);
  for (int64_t value : values) {
    VOLOPS_CHECK(value >= low && value <= high, name, " must be from ", low, " to ", high, ", got ",
                 values);
  }
  return {values.front(), values[values.size() / 2], values.back()};
}

SelectRule max_pool_rule(const Volume& in, const Ints& kernel_size, const Ints& stride,
                         const Ints& padding, const Ints& dilation, bool ceil_mode) {
  const Triple kernel = per_axis("kernel_size", kernel_size, 1, kLargestArgument);
  const Triple step = stride.empty() ? kernel : per_axis("stride", stride, 1, kLargestArgument);
  const Triple gap = per_axis("dilation", dilation, 1, kLargestArgument);
  const size_t pads = padding.size();
  VOLOPS_CHECK(pads == 1 || pads == 3 || pads == 6, "padding must have 1, 3 or 6 values, got ",
               padding);
  return each_axis<SelectRule>([&](int a) {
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

SelectRule min_pool_rule(const Volume& in, const Ints& kernel_size, const Ints& stride,
                         const Ints& padding, const Ints& dilation, bool ceil_mode) {
  SelectRule rule = max_pool_rule(in, kernel_size, stride, padding, dilation, ceil_mode);
  rule.minimum = true;
  return rule;
}

SelectRule fractional_rule(const Volume& in, const Ints& kernel_size, const Ints& output_size,
                           const Samples& samples) {
  const Triple kernel = per_axis("kernel_size", kernel_size, 1, kLargestArgument);
  const Triple out = per_axis("output_size", output_size, 1, kLongestAxis);
  const bool wide = in.dtype == Dtype{Dtype::kFloat, 8};
  VOLOPS_CHECK(
      samples.dtype.floating() &&
          (samples.dtype == in.dtype || (!wide && samples.dtype.bytes == 4)),
      "random_samples must have the input's dtype, or float32 for half and integer inputs");
  SelectRule rule = each_axis<SelectRule>([&](int a) {
    const int64_t n = in.size[a], room = n - kernel[a], steps = greater<int64_t>(out[a] - 1, 1);
    VOLOPS_CHECK(out[a] - 1 <= room, "output_size + kernel_size - 1 must be at most the input's ",
                 kAxisName[a], ", ", n, ", got output_size ", output_size, " and kernel_size ",
                 kernel_size);
    const double alpha = wide ? double(room) / double(steps) : float(room) / float(steps);
    return WindowAxis{WindowAxis::kFractional,
                      n,
                      out[a],
                      kernel[a],
                      greater<int64_t>(room / steps, 1),
                      0,
                      1,
                      kernel[a],
                      alpha,
                      wide};
  });
  rule.samples = samples;
  return rule;
}

SelectRule adaptive_max_rule(const Volume& in, const Ints& output_size) {
  const Triple out = adaptive_size(in, output_size);
  return each_axis<SelectRule>([&](int a) {
    const int64_t n = in.size[a], parts = greater<int64_t>(out[a], 1), step = n / parts;
    if (step * out[a] == n) return WindowAxis{WindowAxis::kPool, n, out[a], step, step, 0, 1, step};
    const int64_t widest = (n + 2 * parts - 2) / parts;
    return WindowAxis{WindowAxis::kAdaptive,     n, out[a], widest,
                      greater<int64_t>(step, 1), 0, 1,      lesser(widest, n)};
  });
}

LinearRule nearest_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                        bool exact) {
  const Triple out = per_axis("output_size", output_size, 1, kLongestAxis);
  return each_axis<LinearRule>([&](int a) {
    LinearAxis axis{LinearAxis::kNearest, in.size[a], out[a]};
    axis.scale = voxels_per_output(axis.in, axis.out, scales, a, false);
    axis.centred = exact;
    return axis.in == axis.out && axis.scale == 1 ? LinearAxis::unchanged(axis.in) : axis;
  });
}

LinearRule replication_rule(const Volume& in, const Ints& padding) {
  return padding_rule(LinearAxis::kReplicate, in, padding);
}

LinearRule reflection_rule(const Volume& in, const Ints& padding) {
  return padding_rule(LinearAxis::kReflect, in, padding);
}

LinearRule average_rule(const Volume& in, const Ints& kernel_size, const Ints& stride,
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

LinearRule adaptive_average_rule(const Volume& in, const Ints& output_size) {
  require_float(in);
  const Triple out = adaptive_size(in, output_size);
  return each_axis<LinearRule>([&](int a) {
    return in.size[a] == out[a] ? LinearAxis::unchanged(out[a])
                                : LinearAxis{LinearAxis::kAdaptive, in.size[a], out[a]};
  });
}

LinearRule trilinear_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                          bool align_corners) {
  require_float(in);
  const Triple out = per_axis("output_size", output_size, 1, kLongestAxis);
  return each_axis<LinearRule>([&](int a) {
    LinearAxis axis{LinearAxis::kInterpolate, in.size[a], out[a]};
    axis.wide = in.dtype.bytes == 8;
    axis.centred = !align_corners;
    axis.scale = voxels_per_output(axis.in, axis.out, scales, a, axis.wide);
    if (align_corners)
      axis.scale =
          axis.out == 1 ? 0 : voxels_per_output(axis.in - 1, axis.out - 1, {}, a, axis.wide);
    return axis.in == axis.out ? LinearAxis::unchanged(axis.in) : axis;
  });
}

}  // namespace volops
