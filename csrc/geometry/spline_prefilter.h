// The prefilter that makes a cubic B-spline pass through the voxels (Unser, 1999).
//
// Along one axis, the coefficients c of a line f solve c[i-1] + 4 c[i] + c[i+1] = 6 f[i]. What lies
// beyond the border is a known mix of the first two, so it changes only the end equations, to
// `end_diagonal` c[0] + c[1] = 6 `end_share` f[0], and nothing is padded. The matrix on the left is
// symmetric, so the transposed filter only applies the share after the solution instead of before.
#pragma once

#include <cmath>

#include "geometry/border.h"

namespace volops {

constexpr int kSplinePadding = 12;

// Beyond the border of an extended line, coefficients approach its constant by a factor of -0.268 a
// step. This is what is left of their difference. SciPy pads the line and mirrors it there, and
// since that echo shows in float64, it is here too.
inline double spline_tail(Border border, int steps) {
  constexpr double kPole = -0.2679491924311227;
  const int mirror = 2 * kSplinePadding + (border == Border::kReplicate);
  return (std::pow(kPole, steps) + std::pow(kPole, mirror - steps)) / (1 + std::pow(kPole, mirror));
}

template <class Real>
class Prefilter {
 public:
  // After this many steps the effect is below the precision of Real.
  static constexpr int kReach = sizeof(Real) == 4 ? 14 : 28;

  Prefilter(Border border, int64_t length) : length(length) {
    const double tail = spline_tail(border, 1);
    double diagonal = border == Border::kReflect ? 2 : border == Border::kSymmetric ? 5 : 4 + tail;
    double gain = border == Border::kReflect ? 3 : border == Border::kReplicate ? 5 + tail : 6;
    if (length == 1) {
      gain = 6;
      diagonal = border == Border::kZeros ? 4 + 2 * tail : 6;
    }
    end_diagonal = Real(diagonal);
    end_share = Real(gain / 6);
    for (Real& factor : factors_) {
      factor = Real(1 / diagonal);
      diagonal = 4 - 1 / diagonal;
    }
  }

  VOLOPS_HD bool is_end(int64_t i) const { return i == 0 || i == length - 1; }

  // Eliminating from either end, the multiple of the equation before that equation i loses.
  VOLOPS_HD Real factor(int64_t i) const {
    return i == 0 ? 0 : factors_[lesser<int64_t>(i, kFactors) - 1];
  }

  int64_t length;
  Real end_diagonal, end_share;

 private:
  static constexpr int kFactors = 16;  // they have converged by then
  Real factors_[kFactors];
};

}  // namespace volops
