// What the select kernels share: which geometries have kernels of their own.
#pragma once

#include "core/ordering.h"
#include "cuda/common/grid.h"

namespace volops::cuda {

// A window along W that is known at compile time, so that a row's taps stay in registers.
template <int Kernel, int Stride, int Pad>
struct RowWindow {
  static constexpr int kKernel = Kernel, kStride = Stride, kPad = Pad;

  static bool matches(const WindowAxis& axis) {
    return axis.kind == WindowAxis::kPool && axis.kernel == Kernel && axis.taps == Kernel &&
           axis.stride == Stride && axis.pad == Pad && axis.dilation == 1 &&
           axis.in == axis.out * Stride;
  }
};

// Calls f with the RowWindow that matches, if any, and returns whether one did.
template <class F>
bool with_row_window(const WindowAxis& axis, F f) {
  const auto attempt = [&](auto window) { return window.matches(axis) && (f(window), true); };
  return attempt(RowWindow<1, 1, 0>{}) || attempt(RowWindow<2, 2, 0>{}) ||
         attempt(RowWindow<3, 1, 1>{}) || attempt(RowWindow<3, 2, 1>{}) ||
         attempt(RowWindow<3, 2, 0>{});
}

// Whether the packed kernels apply: they have 32-bit indices, byte offsets and one rule for all
// channels.
inline bool can_pack(const Problem& problem, const SelectRule& rule, Offsets offsets) {
  const Dim dim = problem.channels_last ? C : W;
  const int bytes = problem.dtype.bytes;
  return packs_along(dim, problem.source, 16 / bytes, bytes) &&
         packs_along(dim, problem.target, 16 / bytes, bytes) && fits_int32(problem, rule) &&
         !rule.samples.data && offsets.bytes <= 1 &&
         reinterpret_cast<uintptr_t>(offsets.data) % 16 == 0;
}

// Beyond this many windows per voxel, working one axis at a time is cheaper.
inline bool overlaps_heavily(const SelectRule& rule) {
  return double(rule.axis[0].overlap()) * double(rule.axis[1].overlap()) *
                 double(rule.axis[2].overlap()) >
             27 &&
         rule.taps() > 27;
}

// Wide enough for any offset, and for -1.
inline int scratch_offset_bytes(const SelectRule& rule) {
  return rule.taps() <= 1 << 15 ? 2 : rule.taps() <= INT32_MAX ? 4 : 8;
}

}  // namespace volops::cuda
