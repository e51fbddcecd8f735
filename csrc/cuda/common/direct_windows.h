// What max pooling's kernels share: which geometries have kernels of their own.
#pragma once

#include "core/ordering.h"
#include "cuda/common/tiles.h"

namespace volops::cuda {

template <int Kernel, int Stride>
struct FixedAxis {
  static constexpr int kKernel = Kernel, kStride = Stride;
  static constexpr int kReaders = (Kernel + Stride - 1) / Stride;  // windows over one voxel

  // At stride 1, a dilated axis is several plain ones, interleaved.
  static bool matches(const WindowAxis& axis) {
    return axis.kind == WindowAxis::kPool && axis.kernel == Kernel && axis.taps == Kernel &&
           axis.stride == Stride && (axis.dilation == 1 || Stride == 1);
  }
  VOLOPS_HD static int gap(const WindowAxis& axis) {
    return Stride == 1 && Kernel > 1 ? int(axis.dilation) : 1;
  }
};

template <class AlongD, class AlongH, class AlongW>
struct Geometry {
  using Depth = AlongD;
  using Height = AlongH;
  using Width = AlongW;
  static constexpr int kRadixH = Width::kKernel, kRadixD = Height::kKernel * kRadixH;
  static constexpr bool kUnitStrides = Depth::kStride * Height::kStride * Width::kStride == 1;
  using Offset = std::conditional_t<(Depth::kKernel * kRadixD > 256), uint16_t, uint8_t>;

  static bool matches(const MaxPoolRule& rule) {
    return Depth::matches(rule.axis[0]) && Height::matches(rule.axis[1]) &&
           Width::matches(rule.axis[2]);
  }
};

// Calls f with the geometry that matches, if any, and returns whether one did.
template <class F>
bool with_geometry(const MaxPoolRule& rule, F f) {
  const auto attempt = [&](auto d, auto h, auto w) {
    const Geometry<decltype(d), decltype(h), decltype(w)> geometry;
    const bool matches = geometry.matches(rule);
    if (matches) f(geometry);
    return matches;
  };
  const FixedAxis<1, 1> same;
  const FixedAxis<3, 1> three;
  const auto cube = [&](auto axis) { return attempt(axis, axis, axis); };
  const auto cube_or_square = [&](auto axis) { return cube(axis) || attempt(same, axis, axis); };
  return cube_or_square(FixedAxis<2, 2>{}) || cube_or_square(FixedAxis<3, 2>{}) ||
         cube_or_square(three) || cube(FixedAxis<5, 1>{}) || cube(FixedAxis<7, 1>{}) ||
         attempt(three, same, same) || attempt(same, three, same) || attempt(same, same, three);
}

inline Verdict has_fixed_geometry(const MaxPoolJob& job) {
  return needs(with_geometry(job.rule, [](auto) {}), "one of the common windows") &
         fits_tiles(job, job.rule, job.rule.axis[0].dilation);
}

// Only dilation lets a window hold nothing but padding.
inline Verdict is_undilated(const MaxPoolRule& rule) {
  return needs(
      rule.axis[0].dilation == 1 && rule.axis[1].dilation == 1 && rule.axis[2].dilation == 1,
      "no dilation");
}

// Beyond 27 windows for each voxel, three passes through scratch issue fewer loads than one scan: a
// window of 4 at stride 1 takes 12 against 64. No GPU has timed where the two meet.
inline bool overlaps_heavily(const MaxPoolRule& rule) {
  return double(rule.axis[0].overlap()) * double(rule.axis[1].overlap()) *
                 double(rule.axis[2].overlap()) >
             27 &&
         rule.taps() > 27;
}

// Wide enough for any offset, and for -1.
inline int scratch_offset_bytes(const MaxPoolRule& rule) {
  return rule.taps() <= 1 << 15 ? 2 : rule.taps() <= INT32_MAX ? 4 : 8;
}

}  // namespace volops::cuda
