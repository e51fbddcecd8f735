// The cubic samplers: how the 4 x 4 x 4 voxels around a point are weighed. The spline's voxels are
// the coefficients from geometry/spline_prefilter.h.
//
// Whatever the border, a tap beyond it is a mix of the nearest voxels within. So every point reads
// four real neighbours along each axis, and no kernel needs to know of borders.
#pragma once

#include "geometry/spline_prefilter.h"
#include "geometry/warp.h"

namespace volops {

// Along one axis: voxel `base` and the next three. Those beyond a short axis have no weight.
template <class Real>
struct CubicTaps {
  Real weight[4];
  Real inside;  // the weight that does not go to `fill`
  int base;
  bool reads;  // false if the point is wholly outside
};

template <class Real>
class CubicAxis {
 public:
  // `further` takes that many derivatives beyond those of the rule.
  CubicAxis(const WarpRule& rule, int axis, int further = 0)
      : length_(int(rule.in[axis])),
        border_(rule.border),
        bounded_(rule.bounded),
        is_spline_(rule.sampler == WarpRule::kSpline) {
    // The weight of each tap, as a polynomial in the distance from the second. Keys' a is torch's.
    constexpr double kKeys[4][4] = {
        {0, -0.75, 1.5, -0.75}, {1, 0, -2.25, 1.25}, {0, 0.75, 1.5, -1.25}, {0, 0, -0.75, 0.75}};
    constexpr double kSixSplines[4][4] = {
        {1, -3, 3, -1}, {4, 0, -6, 3}, {1, 3, 3, -3}, {0, 0, 0, 1}};
    const int order = further + __builtin_popcount(rule.differentiated >> axis & 0b1001001);
    whole_ = order == 0;
    for (int tap = 0; tap < 4; ++tap) {
      for (int power = order; power < 4; ++power) {
        double term = is_spline_ ? kSixSplines[tap][power] / 6 : kKeys[tap][power];
        for (int taken = 0; taken < order; ++taken) term *= (power - taken) * rule.gain(axis);
        terms_[power - order][tap] = Real(term);
      }
    }
    for (int k = 1; is_spline_ && k <= kSplinePadding; ++k) {
      const double left = spline_tail(border_, k);
      // The replicated value follows from the first two coefficients, by the end's equation.
      tail_[k - 1] =
          Real(border_ == Border::kZeros ? left : (1 - left) / (5 + spline_tail(border_, 1)));
    }
  }

  template <class X>
  VOLOPS_HD bool is_clear_of_border(X x) const {
    return x >= 1 && x < X(length_ - 2);
  }
  // The four weights' terms in that power of the distance from the second tap, and their sum.
  const Real* terms(int power) const { return terms_[power]; }
  Real whole() const { return whole_; }

  template <class X>
  VOLOPS_HD CubicTaps<Real> taps(X x) const {
    if (is_clear_of_border(x)) {
      const X low = std::floor(x);
      return unfolded(Real(x - low), int(low) - 1);
    }
    if (bounded_ && !(x >= 0 && x <= X(length_ - 1))) return {};
    return border_ == Border::kZeros || border_ == Border::kReplicate ? extended(x) : mirrored(x);
  }

 private:
  VOLOPS_HD CubicTaps<Real> unfolded(Real t, int base) const {
    CubicTaps<Real> taps{{}, whole_, base, true};
    VOLOPS_UNROLL
    for (int k = 0; k < 4; ++k)
      taps.weight[k] = ((terms_[3][k] * t + terms_[2][k]) * t + terms_[1][k]) * t + terms_[0][k];
    return taps;
  }

  VOLOPS_HD CubicTaps<Real> empty_from(int64_t first) const {
    return {{}, whole_, int(greater<int64_t>(lesser<int64_t>(first, length_ - 4), 0)), true};
  }

  VOLOPS_HD static void add(CubicTaps<Real>& taps, int voxel, Real weight) {
    VOLOPS_UNROLL
    for (int k = 0; k < 4; ++k) taps.weight[k] += voxel == taps.base + k ? weight : 0;
  }

  // As with the other samplers, NaN lies beyond the last voxel.
  template <class X>
  VOLOPS_HD CubicTaps<Real> extended(X x) const {
    constexpr X kMargin = kSplinePadding + 3;
    x = x < X(length_) + kMargin ? greater(x, -kMargin) : X(length_) + kMargin;
    const X low = std::floor(x);
    const CubicTaps<Real> plain = unfolded(Real(x - low), 0);
    CubicTaps<Real> taps = empty_from(int64_t(low) - 1);
    Real inside = 0;
    int outside = 0;
    VOLOPS_UNROLL
    for (int k = 0; k < 4; ++k) {
      const int64_t place = int64_t(low) - 1 + k;
      const int voxel = int(clamp<int64_t>(place, 0, length_ - 1)),
                beyond = int(place < 0 ? -place : place - voxel);
      const Real weight = plain.weight[k],
                 tail = beyond ? weight *
                                     tail_[(beyond < kSplinePadding ? beyond : kSplinePadding) - 1]
                               : 0;
      if (!beyond) {
        add(taps, voxel, weight);
        inside += weight;
      } else if (border_ == Border::kZeros) {
        if (beyond <= kSplinePadding) add(taps, voxel, tail);
        ++outside;
      } else if (length_ == 1) {
        add(taps, voxel, weight);
      } else {
        add(taps, voxel, weight - tail);
        add(taps, place < 0 ? 1 : voxel - 1, tail);
      }
    }
    if (outside) taps.inside = inside;
    taps.reads = taps.weight[0] || taps.weight[1] || taps.weight[2] || taps.weight[3];
    return taps;
  }

  // A point that is not finite lies on the last voxel.
  template <class X>
  VOLOPS_HD CubicTaps<Real> mirrored(X x) const {
    const int64_t period = 2 * int64_t(length_) - (border_ == Border::kReflect ? 2 : 0);
    if (length_ == 1) return {{whole_}, whole_, 0, true};
    if (!(std::fabs(x) < INFINITY)) x = X(length_ - 1);
    const X low = std::floor(x);
    const int64_t second =
        int64_t(clamp(low - std::floor(low / X(period)) * X(period), X(0), X(period - 1)));
    int voxels[4], first = length_;
    VOLOPS_UNROLL
    for (int k = 0; k < 4; ++k) {
      int64_t place = second - 1 + k;
      place += place < 0 ? period : place >= period ? -period : 0;
      voxels[k] = int(lesser(place, period - place - (border_ == Border::kSymmetric)));
      first = lesser(first, voxels[k]);
    }
    const CubicTaps<Real> plain = unfolded(Real(x - low), 0);
    CubicTaps<Real> taps = empty_from(first);
    VOLOPS_UNROLL
    for (int k = 0; k < 4; ++k) add(taps, voxels[k], plain.weight[k]);
    return taps;
  }

  Real terms_[4][4] = {};           // by power, then by tap
  Real tail_[kSplinePadding] = {};  // under zeros the end's share of a tap, or else its neighbour's
  Real whole_;                      // the sum of all weights
  int length_;
  Border border_;
  bool bounded_, is_spline_;
};

// A spline is fitted to the input less its `fill`, so that what lies beyond is zeros.
inline double spline_level(const WarpRule& rule) {
  const bool is_extended = rule.sampler == WarpRule::kSpline && rule.border == Border::kZeros;
  return is_extended && std::isfinite(rule.fill) ? rule.fill : 0;
}

// What `fill` adds to a weighted sum.
template <class Real>
class CubicFilling {
 public:
  // `is_slope` says that the taps have a derivative beyond those of the rule.
  explicit CubicFilling(const WarpRule& rule, bool is_slope = false)
      : whole_(!rule.differentiated && !is_slope),
        level_(whole_ * Real(spline_level(rule))),
        fill_(Real(rule.fill - spline_level(rule))) {}

  VOLOPS_HD Real operator()(const CubicTaps<Real>& d, const CubicTaps<Real>& h,
                            const CubicTaps<Real>& w) const {
    const Real outside = whole_ - d.inside * h.inside * w.inside;
    return outside != 0 ? level_ + outside * fill_ : level_;
  }

 private:
  Real whole_, level_, fill_;
};

// Calls f with values of the types that sums and coordinates are worked out in.
template <class F>
void with_sum_and_coordinate_types(const WarpRule& rule, Dtype source, F f) {
  if (source.sum_bytes() == 8) return f(double{}, double{});
  rule.in_double ? f(float{}, double{}) : f(float{}, float{});
}

}  // namespace volops
