// Checks the arguments of each resizing op and turns them into its rule.
#pragma once

#include "rules/linear_ops.h"

namespace volops {

enum class Resizing { kNearest, kNearestExact, kLinear, kCubic, kSpline, kArea };
using Modes = std::array<Resizing, 3>;

// From one name, or from three with commas between them.
inline Modes resizing_modes(const std::string& mode) {
  std::vector<Resizing> modes;
  for (size_t first = 0, end; first <= mode.size(); first = end + 1) {
    end = lesser(mode.find(',', first), mode.size());
    modes.push_back(
        Resizing(named("mode", std::string_view(mode).substr(first, end - first),
                       {"nearest", "nearest-exact", "linear", "cubic", "spline", "area"})));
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

inline Filter resizing_filter(Resizing mode, bool antialias, double scale, bool sums_in_double) {
  // Taps decay by 0.268 a voxel, and end where they fall below the sum's precision.
  if (mode == Resizing::kSpline)
    return {Filter::kSpline, Filter::kReplicate, sums_in_double ? 27. : 13.};
  if (!antialias) return {Filter::kCubic, Filter::kReplicate, 2};
  const double stretch = greater(scale, 1.0);
  return mode == Resizing::kLinear
             ? Filter{Filter::kAntialiasedLinear, Filter::kZeros, stretch, stretch}
             : Filter{Filter::kAntialiasedCubic, Filter::kZeros, 2 * stretch, stretch};
}

inline LinearRule resizing_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                                const Modes& modes, bool align_corners, bool antialias) {
  const Triple out = per_axis("output_size", output_size, 1, kLongestAxis);
  const bool sums_in_double = in.dtype.sum_bytes() == 8;
  return each_axis<LinearRule>([&](int a) {
    const Resizing mode = modes[a];
    const bool nearest = mode == Resizing::kNearest || mode == Resizing::kNearestExact;
    VOLOPS_CHECK(!antialias || mode == Resizing::kLinear || mode == Resizing::kCubic,
                 "antialias needs mode 'linear' or 'cubic' on every axis, got another in ",
                 kAxisName[a]);
    if (mode == Resizing::kArea)
      return adaptive_average_axis(in.size[a], adaptive_size(in, output_size)[a]);
    LinearAxis axis{nearest ? LinearAxis::kNearest : LinearAxis::kInterpolate, in.size[a], out[a]};
    axis.in_double = !nearest && (sums_in_double || mode == Resizing::kSpline);
    axis.centred = nearest ? mode == Resizing::kNearestExact : !align_corners;
    axis.scale = voxels_per_output(axis.in, axis.out, scales, a, axis.in_double);
    if (align_corners && !nearest)
      axis.scale =
          axis.out == 1 ? 0 : voxels_per_output(axis.in - 1, axis.out - 1, {}, a, axis.in_double);
    if (axis.in == axis.out && (axis.scale == 1 || mode == Resizing::kLinear || antialias))
      return LinearAxis::unchanged(axis.in);
    if (!nearest && (mode != Resizing::kLinear || antialias)) {
      axis.kind = LinearAxis::kFilter;
      axis.filter = resizing_filter(mode, antialias, axis.scale, sums_in_double);
    }
    return axis;
  });
}

inline LinearRule nearest_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                               bool exact) {
  const Resizing mode = exact ? Resizing::kNearestExact : Resizing::kNearest;
  return resizing_rule(in, output_size, scales, {mode, mode, mode}, false, false);
}

inline LinearRule trilinear_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                                 bool align_corners) {
  require_float(in);
  const Resizing mode = Resizing::kLinear;
  return resizing_rule(in, output_size, scales, {mode, mode, mode}, align_corners, false);
}

inline LinearRule resize_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                              const std::string& mode, bool align_corners, bool antialias) {
  return resizing_rule(in, output_size, scales, resizing_modes(mode), align_corners, antialias);
}

inline LinearRule vote_rule(const Volume& in, const Ints& output_size, const Scales& scales,
                            const std::string& mode, bool align_corners) {
  const Modes modes = resizing_modes(mode);
  for (Resizing one : modes) {
    VOLOPS_CHECK(
        one == Resizing::kNearest || one == Resizing::kNearestExact || one == Resizing::kLinear,
        "mode must be 'nearest', 'nearest-exact' or 'linear' to choose labels, got '", mode, "'");
  }
  return resizing_rule(in, output_size, scales, modes, align_corners, false);
}

}  // namespace volops
