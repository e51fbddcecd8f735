// Smooth kernels along one axis: linear, cubic, antialiased, spline and Gaussian weights.
//
// An output centred at x has a tap on each whole position within `reach` of x, weighted by
// at(position - x). Taps beyond the axis are folded back: each adds its weight to the voxel that
// the border puts in its place. So every output reads one run of real neighbours, and no kernel
// needs to know of borders. Antialiased kernels drop those taps instead, and scale the rest to sum
// to 1.
#pragma once

#include <cmath>

#include "core/portable.h"
#include "geometry/border.h"

namespace volops {

struct Filter {
  enum Shape { kLinear, kCubic, kAntialiasedLinear, kAntialiasedCubic, kSpline, kGaussian };

  Shape shape = kCubic;
  Border border = Border::kReplicate;
  double reach = 0;    // how far from its centre an output reads
  double stretch = 1;  // the sigma of kGaussian, or the widening of an antialiased kernel
  double total = 1;    // kGaussian: the sum of the taps

  VOLOPS_HD bool antialiases() const {
    return shape == kAntialiasedLinear || shape == kAntialiasedCubic;
  }

  VOLOPS_HD bool is_positive() const { return shape == kGaussian || is_linear(); }
  VOLOPS_HD bool is_linear() const { return shape == kLinear || shape == kAntialiasedLinear; }

  // `x` is the output's centre, in input voxels. The taps may lie beyond the axis.
  VOLOPS_HD Range taps(double x) const {
    const auto down = [](double value) {
      return int64_t(std::floor(clamp(value, -0x1p60, 0x1p60)));
    };
    return {down(x - reach) + 1, down(x + reach) + 1};
  }

  VOLOPS_HD Range window(double x, int64_t in) const {
    const Range all = taps(x);
    return {clamp<int64_t>(all.first, 0, in - 1), clamp<int64_t>(all.end, 1, in)};
  }

  // Of voxel `term`, with all the taps that fold onto it.
  VOLOPS_HD double weight(double x, int64_t term, int64_t in) const {
    if (antialiases()) {
      const Range run = window(x, in);
      return run.size() == 1 ? 1 : at(double(term) - x) / sum_over(run, x);
    }
    if (border == Border::kZeros) return at(double(term) - x) / total;
    return (border == Border::kReplicate || in == 1 ? replicated(x, term, in)
                                                    : mirrored(x, term, in)) /
           total;
  }

  // The kernel, before it is divided by `total`.
  VOLOPS_HD double at(double distance) const {
    const double t = std::fabs(distance) / stretch;
    if (shape == kGaussian) return std::exp(-0.5 * t * t);
    if (shape == kSpline) return cardinal_spline(t);
    return t < 2 ? piece(t >= 1).at(t) : 0;
  }

 private:
  VOLOPS_HD double sum_of_taps(Range places, int64_t step, double x, double sum = 0) const {
    for (int64_t i = places.first; i < places.end; i += step) sum += at(double(i) - x);
    return sum;
  }

  // An end voxel takes all the taps beyond it.
  VOLOPS_HD double replicated(double x, int64_t term, int64_t in) const {
    const Range all = taps(x);
    return sum_of_taps(
        {term == 0 ? all.first : greater(term, all.first), term == in - 1 ? all.end : term + 1}, 1,
        x);
  }

  // The axis and its mirror image repeat, so a voxel lies at up to two places in each period.
  VOLOPS_HD double mirrored(double x, int64_t term, int64_t in) const {
    const Range all = taps(x);
    const int64_t period = border == Border::kReflect ? 2 * in - 2 : 2 * in,
                  image = period - term - (border == Border::kSymmetric);
    const auto repeats = [&](int64_t place) {
      return Range{all.first + ((place - all.first) % period + period) % period, all.end};
    };
    const double own = sum_of_taps(repeats(term), period, x);
    return image % period == term ? own : sum_of_taps(repeats(image), period, x, own);
  }

  struct Cubic {
    double c3, c2, c1, c0;
    VOLOPS_HD double at(double t) const { return ((c3 * t + c2) * t + c1) * t + c0; }
  };

  // The kernel from 0 to 1, or from 1 to 2. The cubics are those of Keys.
  VOLOPS_HD Cubic piece(bool outer) const {
    if (is_linear()) return outer ? Cubic{0, 0, 0, 0} : Cubic{0, 0, -1, 1};
    const double a = shape == kCubic ? -0.75 : -0.5;
    return outer ? Cubic{a, -5 * a, 8 * a, -4 * a} : Cubic{a + 2, -a - 3, 0, 1};
  }

  // In closed form, or else a window's weights would cost the square of its length. Within one
  // piece, the mean of a cubic over even steps is its value at their middle, plus half its second
  // derivative there times their variance.
  VOLOPS_HD double sum_over(Range run, double x) const {
    const auto edge = [&](int knot) {
      return clamp(std::ceil(x + knot * stretch), double(run.first), double(run.end));
    };
    double sum = 0;
    for (int knot = -2; knot < 2; ++knot) {
      const double first = edge(knot), count = edge(knot + 1) - first;
      const double middle = std::fabs(first + (count - 1) / 2 - x) / stretch,
                   variance = (count * count - 1) / (12 * stretch * stretch);
      const Cubic cubic = piece(knot == -2 || knot == 1);
      sum += count * (cubic.at(middle) + (3 * cubic.c3 * middle + cubic.c2) * variance);
    }
    return sum;
  }

  // The cubic B-spline, convolved with the prefilter that makes it interpolate. The prefilter's tap
  // k is sqrt(3) * pole^|k|, and the four B-splines that cover t each weigh one of those.
  VOLOPS_HD static double cardinal_spline(double t) {
    constexpr double kRootOfThree = 1.7320508075688772, kPole = kRootOfThree - 2;
    const int whole = int(t);
    const double f = t - whole, g = 1 - f;
    if (f == 0) return whole == 0;
    double power = kRootOfThree, before = power * kPole;
    for (int i = 0; i < whole; ++i) {
      before = power;
      power *= kPole;
    }
    return (before * g * g * g + power * (4 - 3 * f * f * (2 - f)) +
            power * kPole * (4 - 3 * g * g * (2 - g) + kPole * f * f * f)) *
           (1. / 6);
  }
};

}  // namespace volops
