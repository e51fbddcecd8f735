// Smooth kernels along one axis: cubic, antialiased, spline and Gaussian weights. Taps beyond the
// border fold onto real voxels, so every output reads one run of neighbours.
#pragma once

#include <cmath>

#include "core/portable.h"

namespace volops {

struct Filter {
  enum Shape { kCubic, kAntialiasedLinear, kAntialiasedCubic, kSpline, kGaussian };
  enum Border { kReplicate, kReflect, kSymmetric, kZeros };

  Shape shape = kCubic;
  Border border = kReplicate;
  double reach = 0;    // how far from its centre an output reads
  double stretch = 1;  // the sigma of kGaussian, or the widening of an antialiased kernel
  double total = 1;    // kGaussian: the sum of the taps

  VOLOPS_HD bool antialiases() const {
    return shape == kAntialiasedLinear || shape == kAntialiasedCubic;
  }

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

  VOLOPS_HD double weight(double x, int64_t term, int64_t in) const {
    if (antialiases()) {
      const Range run = window(x, in);
      return run.size() == 1 ? 1 : at(double(term) - x) / sum_over(run, x);
    }
    const Range all = taps(x);
    double sum = 0;
    const auto add = [&](int64_t first, int64_t end, int64_t step) {
      for (int64_t i = first; i < end; i += step) sum += at(double(i) - x);
    };
    if (border == kZeros) return at(double(term) - x) / total;
    if (border == kReplicate || in == 1) {
      add(term == 0 ? all.first : greater(term, all.first), term == in - 1 ? all.end : term + 1, 1);
      return sum / total;
    }
    const int64_t period = border == kReflect ? 2 * in - 2 : 2 * in,
                  mirrored = period - term - (border == kSymmetric);
    const auto add_repeats = [&](int64_t i) {
      add(all.first + ((i - all.first) % period + period) % period, all.end, period);
    };
    add_repeats(term);
    if (mirrored % period != term) add_repeats(mirrored);
    return sum / total;
  }

  VOLOPS_HD double at(double distance) const {
    const double t = std::fabs(distance) / stretch;
    if (shape == kGaussian) return std::exp(-0.5 * t * t);
    if (shape == kSpline) return cardinal_spline(t);
    return t < 2 ? piece(t >= 1).at(t) : 0;
  }

 private:
  struct Cubic {
    double c3, c2, c1, c0;
    VOLOPS_HD double at(double t) const { return ((c3 * t + c2) * t + c1) * t + c0; }
  };

  // The kernel from 0 to 1, or from 1 to 2. The cubics are those of Keys.
  VOLOPS_HD Cubic piece(bool outer) const {
    if (shape == kAntialiasedLinear) return outer ? Cubic{0, 0, 0, 0} : Cubic{0, 0, -1, 1};
    const double a = shape == kCubic ? -0.75 : -0.5;
    return outer ? Cubic{a, -5 * a, 8 * a, -4 * a} : Cubic{a + 2, -a - 3, 0, 1};
  }

  // In closed form, or else a window's weights would cost the square of its length.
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

  // The cubic B-spline, convolved with the prefilter that makes it interpolate.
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
