// The windows that have direct kernels: 2 or 3, at stride 1 or 2.
#pragma once

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

template <int Kernel, int Stride>
struct FixedAxis {
  static constexpr int kKernel = Kernel, kStride = Stride;

  // Every window then holds a real voxel.
  static bool matches(const WindowAxis& axis) {
    return axis.kind == WindowAxis::kPool && axis.kernel == Kernel && axis.stride == Stride &&
           axis.in >= axis.extent() && (axis.dilation == 1 || Stride == 1);
  }
};

// Calls f with the fixed forms of H and W, if there are any, and returns whether there were. In
// channels-last a vector's lanes are adjacent at any stride along W, as they are at stride 1.
template <class F>
bool with_fixed_plane(const MaxPoolJob& job, F f) {
  MaxPoolRule rule = job.rule;
  if (job.channels_last) rule.axis[2].stride = 1;
  const auto attempt = [&](auto h, auto w) {
    const bool matches = h.matches(rule.axis[1]) && w.matches(rule.axis[2]);
    if (matches) f(h, w);
    return matches;
  };
  const FixedAxis<1, 1> same;
  const auto any_form = [&](auto axis) {
    return attempt(axis, axis) || attempt(axis, same) || attempt(same, axis);
  };
  return any_form(FixedAxis<2, 2>{}) || any_form(FixedAxis<3, 2>{}) ||
         any_form(FixedAxis<3, 1>{}) || attempt(same, same) ||
         attempt(FixedAxis<3, 2>{}, FixedAxis<3, 1>{}) ||
         attempt(FixedAxis<2, 2>{}, FixedAxis<2, 1>{}) ||
         attempt(FixedAxis<2, 1>{}, FixedAxis<2, 1>{});
}

inline Verdict has_small_windows(const MaxPoolJob& job) {
  const WindowAxis& d = job.rule.axis[0];
  return needs(d.kind == WindowAxis::kPool && d.kernel <= 3 && d.in >= d.extent() &&
                   (d.dilation == 1 || d.stride == 1) && with_fixed_plane(job, [](auto, auto) {}),
               "windows of 2 or 3, at stride 1 or 2");
}

}  // namespace volops::VOLOPS_ISA
