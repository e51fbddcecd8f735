// Interpolation by B-splines of order 0, 1 and 3, with SciPy's very bits.
//
// Whether a half rounds up, or a flat region stays flat, hangs on the last bit. So this family
// works in float64, in the order of SciPy's operations: a result is the sum, in C order and from 0,
// of ((tap * weight along D) * weight along H) * weight along W. That costs (order + 1)^3 terms,
// where separable sums take 3 * (order + 1).
#pragma once

#include <cmath>

#include "geometry/spline_prefilter.h"

namespace volops {

// The weights of a point that lies `t` beyond a voxel, for a number or a vector. They start
// order / 2 voxels before that one.
template <int Order, class V>
inline void spline_weights(V t, V* weights) {
  if constexpr (Order == 0) weights[0] = 1 - V{};
  if constexpr (Order == 1) {
    weights[0] = 1 - t;
    weights[1] = 1 - weights[0];
  }
  if constexpr (Order == 3) {
    const auto inner = [](V x) { return (x * x * (x - 2) * 3 + 4) / 6; };
    const V rest = 1 - t;
    weights[0] = rest * rest * rest / 6;
    weights[1] = inner(t);
    weights[2] = inner(rest);
    weights[3] = 1 - weights[0] - weights[1] - weights[2];
  }
}

// What a point reads along one axis. Voxels -1 and `length` stand for the fill.
struct SplineTaps {
  int64_t voxel[4];
  double weight[4];
  bool is_outside;  // then the result is the fill, whatever the other axes say
};

struct SplineAxis {
  int order;
  Border border;    // of the taps
  bool is_bounded;  // a point beyond the outer voxels' centres is outside, as in "constant"
  int64_t length;   // with the padding
  int padding;      // voxels that the spline's coefficients have before and after the input's

  // Each voxel stands alone, as a plane does in a stack of images.
  static SplineAxis skipped(int64_t length) { return {0, Border::kReplicate, false, length, 0}; }

  int count() const { return order + 1; }
  bool is_fill(int64_t voxel) const { return voxel < 0 || voxel >= length; }
  bool is_outside(double x) const {
    return is_bounded ? !(x >= 0 && x <= double(length - 1)) : x != x;
  }

  // `x` counts from the input's first voxel.
  SplineTaps taps(double x) const {
    constexpr double kFar = 0x1p60;
    if (is_outside(x)) return {{}, {}, true};
    x = folded(clamp(x + padding, -kFar, kFar));
    const double low = std::floor(order ? x : x + 0.5);
    SplineTaps taps{};
    order == 3   ? spline_weights<3>(x - low, taps.weight)
    : order == 1 ? spline_weights<1>(x - low, taps.weight)
                 : spline_weights<0>(x - low, taps.weight);
    for (int k = 0; k < count(); ++k) {
      const int64_t place = int64_t(low) - order / 2 + k;
      taps.voxel[k] = border == Border::kZeros ? clamp<int64_t>(place, -1, length)
                                               : voxel_at(border, place, length);
    }
    return taps;
  }

 private:
  // A mirrored point is moved to within a voxel of the axis first, which rounds it.
  double folded(double x) const {
    const double last = double(length - 1);
    if (border == Border::kZeros || border == Border::kReplicate || (x >= 0 && x <= last)) return x;
    if (length == 1) return 0;
    const double edge = border == Border::kSymmetric, period = 2 * (last + edge);
    const double rest = x == -period ? x : x - period * std::trunc(x / period);
    if (x > 0) return rest >= double(length) ? period - rest - edge : rest;
    if (rest < -period / 2) return rest + period;
    return edge ? greater(-rest, 1e-15) - 1 : -rest;
  }
};

struct InterpolationRule {
  int order;
  SplineAxis axis[3];
  double fill;
  bool starts_exactly;  // the prefilter under a border that repeats the ends, as from SciPy 1.18
};

// Output o of an axis lies at (o + shift) * scale, or with voxel edges aligned instead of centres.
struct ZoomAxis {
  double scale, shift;
  bool aligns_edges;

  double point(int64_t o) const {
    const double moved = double(o) + shift;
    return aligns_edges ? (moved + 0.5) * scale - 0.5 : moved * scale;
  }
};

}  // namespace volops
