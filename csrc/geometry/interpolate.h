// Interpolation by B-splines of orders 0 to 5, with SciPy's very bits.
//
// Whether a half rounds up, or a flat region stays flat, hangs on the last bit. So this family
// works in float64, in the order of SciPy's operations: a result is the sum, in C order and from 0,
// of ((tap * weight along D) * weight along H) * weight along W. That costs (order + 1)^3 terms,
// where separable sums take 3 * (order + 1).
#pragma once

#include <cmath>

#include "geometry/spline_prefilter.h"

namespace volops {

constexpr int kHighestOrder = 5;

// Calls f with the order as a compile-time constant.
template <int Order = 0, class F>
void with_order(int order, F f) {
  if (order == Order) return f(std::integral_constant<int, Order>{});
  if constexpr (Order < kHighestOrder) with_order<Order + 1>(order, f);
}

// The weights of a point that lies `t` beyond a voxel, for a number or a vector. They start
// order / 2 voxels before that one, which at an even order is the nearest.
template <int Order, class V>
inline void spline_weights(V t, V* weights) {
  const V rest = 1 - t, to_edge = 0.5 - t;
  if constexpr (Order == 1) weights[0] = rest;
  if constexpr (Order == 2) {
    weights[0] = 0.5 * to_edge * to_edge;
    weights[1] = 0.75 - t * t;
  }
  if constexpr (Order == 3) {
    const auto inner = [](V x) { return (x * x * (x - 2) * 3 + 4) / 6; };
    weights[0] = rest * rest * rest / 6;
    weights[1] = inner(t);
    weights[2] = inner(rest);
  }
  if constexpr (Order == 4) {
    const auto middle = [](V x) {
      return x * (x * (x * (5 - x) / 6 - 1.25) + 5.0 / 24) + 55.0 / 96;
    };
    weights[0] = to_edge * to_edge * (to_edge * to_edge) / 24;
    weights[1] = middle(1 + t);
    weights[2] = t * t * (t * t * 0.25 - 0.625) + 115.0 / 192;
    weights[3] = middle(rest);
  }
  if constexpr (Order == 5) {
    const auto inner = [](V x) { return x * x * (x * x * (0.25 - x / 12) - 0.5) + 0.55; };
    const auto middle = [](V x) {
      return x * (x * (x * (x * (x / 24 - 0.375) + 1.25) - 1.75) + 0.625) + 0.425;
    };
    weights[0] = rest * (rest * rest) * (rest * rest) / 120;
    weights[1] = middle(t + 1);
    weights[2] = inner(t);
    weights[3] = inner(rest);
    weights[4] = middle(rest + 1);
  }
  weights[Order] = 1 - V{};
  for (int k = 0; k < Order; ++k) weights[Order] -= weights[k];
}

// What a point reads along one axis. Voxels -1 and `length` stand for the fill.
struct SplineTaps {
  int64_t voxel[kHighestOrder + 1];
  double weight[kHighestOrder + 1];
  bool is_outside;  // then the result is the fill, whatever the other axes say
};

struct SplineAxis {
  int order;
  Border border;    // of the taps
  bool is_bounded;  // a point beyond the outer voxels' centres is outside, as in "constant"
  int64_t length;   // with the padding
  int padding;      // voxels that the spline's coefficients have before and after the input's
  bool joins_ends;  // a point wraps around as if the outer voxels were one, as in "wrap"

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
    const double low = std::floor(order % 2 ? x : x + 0.5);
    SplineTaps taps{};
    with_order(order, [&](auto own) { spline_weights<own()>(x - low, taps.weight); });
    for (int k = 0; k < count(); ++k) {
      const int64_t place = int64_t(low) - order / 2 + k;
      taps.voxel[k] = border == Border::kZeros ? clamp<int64_t>(place, -1, length)
                                               : voxel_at(border, place, length);
    }
    return taps;
  }

 private:
  // A mirrored or wrapped point is moved to within a voxel of the axis first, which rounds it.
  double folded(double x) const {
    const double last = double(length - 1);
    if (border == Border::kZeros || border == Border::kReplicate || (x >= 0 && x <= last)) return x;
    if (length == 1) return 0;
    if (joins_ends || border == Border::kWrap) {
      const double gap = !joins_ends, period = last + gap;
      return x - period * (x > 0 ? std::trunc(x / period) : -std::trunc((-gap - x) / period) - 1);
    }
    const double edge = border == Border::kSymmetric, period = 2 * (last + edge);
    const double rest = x == -period ? x : x - period * std::trunc(x / period);
    if (x > 0) return rest >= double(length) ? period - rest - edge : rest;
    if (rest < -period / 2) return rest + period;
    return edge ? greater(-rest, 1e-15) - 1 : -rest;
  }
};

// Before SciPy 1.18, its start under a border that repeats the ends was off on a short axis.
enum class Prefiltering { kNone, kExact, kInexact };

struct InterpolationRule {
  int order;
  SplineAxis axis[3];
  double fill;
  Prefiltering prefilter;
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
