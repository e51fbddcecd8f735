// Checks the arguments of each resizing op and turns them into its rule.
#pragma once

#include "geometry/linear_ops.h"

namespace volops {

enum class Resizing { kNearest, kNearestExact, kLinear, kCubic, kSpline, kArea };
using Modes = std::array<Resizing, 3>;

// From one name, or from three with commas between them.
inline Modes resizing_modes(const std::string& mode) {
  std::vector<Resizing> modes;
  for (const std::string& name : names_in(mode)) {
    modes.push_back(named<Resizing>("mode", name,
                                    {{"nearest", Resizing::kNearest},
                                     {"nearest-exact", Resizing::kNearestExact},
                                     {"linear", Resizing::kLinear},
                                     {"trilinear", Resizing::kLinear},
                                     {"cubic", Resizing::kCubic},
                                     {"spline", Resizing::kSpline},
                                     {"area", Resizing::kArea}}));
  }
  VOLOPS_CHECK(modes.size() == 1 || modes.size() == 3, "mode must have 1 or 3 names, got '", mode,
               "'");
  return {modes.front(), modes[modes.size() / 2], modes.back()};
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

// Taps decay by 0.268 a voxel, and end where they fall below the sum's precision.
inline Filter spline_filter(Border border, bool sums_in_double) {
  return {Filter::kSpline, border, sums_in_double ? 27. : 13.};
}

inline Filter resizing_filter(Resizing mode, bool antialias, double scale, bool sums_in_double) {
  if (mode == Resizing::kSpline) return spline_filter(Border::kReplicate, sums_in_double);
  if (!antialias) return {Filter::kCubic, Border::kReplicate, 2};
  const double stretch = greater(scale, 1.0);
  return mode == Resizing::kLinear
             ? Filter{Filter::kAntialiasedLinear, Border::kZeros, stretch, stretch}
             : Filter{Filter::kAntialiasedCubic, Border::kZeros, 2 * stretch, stretch};
}

inline bool is_nearest(Resizing mode) {
  return mode == Resizing::kNearest || mode == Resizing::kNearestExact;
}

inline bool takes_antialias(Resizing mode) {
  return mode == Resizing::kLinear || mode == Resizing::kCubic;
}

// For every mode but area. Nearest with aligned corners is SciPy's, and the rest is torch's.
inline LinearAxis sampling_axis(const Volume& in, const Triple& out, const Scales& scales, int a,
                                Resizing mode, bool align_corners, bool antialias) {
  const bool nearest = is_nearest(mode), sums_in_double = in.dtype.sum_bytes() == 8;
  LinearAxis axis{nearest ? LinearAxis::kNearest : LinearAxis::kInterpolate, in.size[a], out[a]};
  axis.in_double = nearest ? align_corners : sums_in_double || mode == Resizing::kSpline;
  axis.centred = !align_corners && mode != Resizing::kNearest;
  axis.scale = voxels_per_output(axis.in, axis.out, scales, a, axis.in_double);
  if (align_corners)
    axis.scale =
        axis.out == 1 ? 0 : voxels_per_output(axis.in - 1, axis.out - 1, {}, a, axis.in_double);
  if (!nearest && (mode != Resizing::kLinear || antialias)) {
    axis.kind = LinearAxis::kFilter;
    axis.filter = resizing_filter(mode, antialias, axis.scale, sums_in_double);
  }
  return axis;
}

inline LinearRule resizing_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                                const Modes& modes, bool align_corners, bool antialias) {
  const Triple out = per_axis("output_size", output_size, 1, kLongestAxis);
  VOLOPS_CHECK(!antialias || std::any_of(modes.begin(), modes.end(), takes_antialias),
               "antialias needs mode 'linear' or 'cubic' on an axis, got neither");
  return each_axis<LinearRule>([&](int a) {
    if (modes[a] == Resizing::kArea) {
      LinearAxis axis = adaptive_average_axis(in.size[a], adaptive_size(in, output_size)[a]);
      // Dividing at the end would let an interpolated sum of ones round to more than their count.
      axis.weighs = !axis.identity() && std::count(modes.begin(), modes.end(), Resizing::kLinear);
      return axis;
    }
    const LinearAxis axis = sampling_axis(in, out, scales, a, modes[a], align_corners, antialias);
    return axis.in == axis.out ? LinearAxis::unchanged(axis.in) : axis;
  });
}

// As in torch, a scale also moves the voxels of an axis that keeps its length.
inline LinearRule nearest_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                               bool exact) {
  const Triple out = per_axis("output_size", output_size, 1, kLongestAxis);
  const Resizing mode = exact ? Resizing::kNearestExact : Resizing::kNearest;
  return each_axis<LinearRule>([&](int a) {
    const LinearAxis axis = sampling_axis(in, out, scales, a, mode, false, false);
    return axis.in == axis.out && axis.scale == 1 ? LinearAxis::unchanged(axis.in) : axis;
  });
}

inline LinearRule trilinear_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                                 bool align_corners) {
  const Resizing mode = Resizing::kLinear;
  return resizing_rule(in, output_size, scales, {mode, mode, mode}, align_corners, false);
}

inline LinearRule resize_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                              const std::string& mode, bool align_corners, bool antialias) {
  return resizing_rule(in, output_size, scales, resizing_modes(mode), align_corners, antialias);
}

// SciPy's zoom and shift: output o lies at (o + shift) * scale, and is kept within the axis.
inline LinearRule zoom_rule(const Volume& in, const Ints& output_size,
                            const std::vector<double>& scales, const std::vector<double>& shifts,
                            int64_t order, bool centred, const std::string& padding_mode) {
  const Triple out = per_axis("output_size", output_size, 1, kLongestAxis);
  const Border border = border_named(padding_mode);
  VOLOPS_CHECK(scales.size() == 3 && shifts.size() == 3,
               "scales and shifts must have 3 values each");
  VOLOPS_CHECK(order == 0 || order == 1 || order == 3, "order must be 0, 1 or 3, got ", order);
  return each_axis<LinearRule>([&](int a) {
    if (in.size[a] == out[a] && scales[a] == 1 && shifts[a] == 0)
      return LinearAxis::unchanged(out[a]);
    VOLOPS_CHECK(scales[a] >= 1e-18 && scales[a] <= 1e18, "scales must be from 1e-18 to 1e18, got ",
                 scales[a]);
    VOLOPS_CHECK(std::fabs(shifts[a]) <= (order ? 1e18 : 0),
                 "shifts must be at most 1e18, or 0 at order 0, got ", shifts[a]);
    LinearAxis axis{order ? LinearAxis::kFilter : LinearAxis::kNearest, in.size[a], out[a]};
    axis.in_double = true;
    axis.centred = centred;
    axis.scale = scales[a];
    axis.shift = shifts[a];
    axis.clamps = true;
    // Half a voxel outside, the mirror image of a tap is the second voxel.
    axis.filter = {Filter::kLinear, border, border == Border::kReflect ? 1.5 : 1};
    if (order == 3) axis.filter = spline_filter(border, in.dtype.sum_bytes() == 8);
    return axis;
  });
}

inline LinearRule vote_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                            const std::string& mode, bool align_corners) {
  const Modes modes = resizing_modes(mode);
  for (Resizing one : modes) {
    VOLOPS_CHECK(is_nearest(one) || one == Resizing::kLinear,
                 "mode must be 'nearest', 'nearest-exact' or 'linear' to choose labels, got '",
                 mode, "'");
  }
  return resizing_rule(in, output_size, scales, modes, align_corners, false);
}

}  // namespace volops
