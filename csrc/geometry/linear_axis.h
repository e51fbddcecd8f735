// Axis rules of gathers and weighted sums.
//
// A rule is a sparse matrix from the inputs of an axis to its outputs, given by formulas:
//   window(o)     the inputs in row o, which are always a run of neighbours
//   readers(i)    the outputs in column i
//   weight(...)   one entry
//   divisor(o)    what a row's sum is divided by
// Forward goes by rows. A gradient goes by columns, which is what `transposed` asks for, so terms()
// and weight() speak of a target and its terms, and one kernel serves both directions.
#pragma once

#include "geometry/smooth_kernels.h"

namespace volops {

// The terms of one sum: a run of neighbours, then up to two mirror images (-1 if absent).
template <class I>
struct Terms {
  Span<I> run;
  I mirror_before = -1, mirror_after = -1;

  template <class F>
  VOLOPS_HD void for_each(F f) const {
    const I extra = (mirror_before >= 0) + (mirror_after >= 0);
    for (I i = run.first; i < run.end + extra; ++i) {
      f(i < run.end ? i : i == run.end && mirror_before >= 0 ? mirror_before : mirror_after);
    }
  }
};

// Takes from the largest of some positive weights what rounding adds to their sum beyond 1. Sums
// are monotone, so values from 0 to 1 then stay there. The sum restarts after each `chain` terms.
template <class WeightAt>
VOLOPS_HD void limit_sum_to_one(int64_t count, WeightAt weight, int64_t chain = INT64_MAX) {
  using Real = std::decay_t<decltype(weight(0))>;
  while (true) {
    Real total = 0;
    int64_t largest = 0;
    for (int64_t first = 0, end; first < count; first = end) {
      Real part = 0;
      end = first + lesser(chain, count - first);
      for (int64_t i = first; i < end; ++i) {
        part += weight(i);
        if (weight(i) > weight(largest)) largest = i;
      }
      total += part;
    }
    if (!(total > 1)) return;
    weight(largest) -= total - 1;
  }
}

// The two inputs that an output lies between. If it reads only one, each half weighs on that.
template <class I, class Real>
struct Between {
  I low, high;
  Real fraction;
};

struct LinearAxis {
  enum Kind {      // what output o reads
    kReplicate,    // input o - pad, or the nearer end
    kReflect,      // input o - pad, mirrored about the end voxels
    kNearest,      // the input under o * scale
    kAverage,      // `kernel` inputs from o * stride - pad on
    kAdaptive,     // all that overlap part o of `out` equal parts
    kInterpolate,  // the two around o * scale
    kFilter,       // all within the filter's reach of o * scale
  };
  Kind kind;
  int64_t in, out;
  int64_t pad = 0, kernel = 1, stride = 1;
  int64_t fixed_divisor = 0;   // kAverage: replaces the window's size unless 0
  bool count_padding = false;  // kAverage: the divisor counts padding too
  double scale = 1;            // kNearest, kInterpolate, kFilter: input voxels per output voxel
  bool centred = false;        // coordinates refer to voxel centres
  bool in_double = false;      // kInterpolate, kFilter: evaluate in float64. kNearest: round in it
  bool weighs = false;         // kAdaptive: each term takes its share, and nothing is divided
  Filter filter = {};
  bool clamps =
      false;  // kFilter: adds `shift` to o in float64, and keeps the centre within the axis
  double shift = 0;

  static LinearAxis unchanged(int64_t size) { return {kReplicate, size, size}; }

  bool identity() const { return kind == kReplicate && pad == 0 && in == out; }

  VOLOPS_HD bool pads() const { return kind == kReplicate || kind == kReflect; }
  VOLOPS_HD bool copies() const { return pads() || kind == kNearest; }
  VOLOPS_HD bool averages() const { return kind == kAverage || (kind == kAdaptive && !weighs); }
  // Whether a table of forward weights must go through limit_sum_to_one().
  VOLOPS_HD bool is_weighted_mean() const {
    return weighs || (kind == kFilter && filter.is_positive());
  }

  // Bounds every intermediate of the functions below.
  int64_t largest_index() const {
    return kind == kAdaptive ? (in + 1) * (out + 1)
                             : 2 * in + out + (pad < 0 ? -pad : pad) + kernel + 2 * stride;
  }

  // About how many terms a sum has. This and the next two only guide the choice of a variant.
  int64_t typical_terms(bool transposed) const {
    if (pads()) return 1;
    if (kind == kFilter) {
      const double terms = std::ceil(2 * filter.reach / (transposed ? greater(scale, 1e-18) : 1));
      return int64_t(clamp(terms, 1.0, double(transposed ? out : in)));
    }
    if (kind == kAverage)
      return transposed ? lesser(ceil_div(kernel, stride), out) : lesser(kernel, in);
    const int64_t ratio = transposed          ? ceil_div(out, in)
                          : kind == kAdaptive ? ceil_div(in, out)
                                              : 1;
    return kind == kInterpolate ? 2 * ratio : ratio;
  }

  // About how many terms the longest sum has.
  int64_t estimated_longest_sum(bool transposed) const {
    if (!transposed || !pads()) return typical_terms(transposed);
    if (kind == kReflect) return 3;
    return in == 1 ? out : greater<int64_t>(greater(pad, out - in - pad), 0) + 1;
  }

  // About how many other outputs share inputs with one.
  int64_t shared_outputs() const {
    return kind == kFilter ? typical_terms(true) - 1 : (kernel - 1) / stride;
  }

  // Replaces outputs by the inputs that they copy. Only for rules that copy.
  template <class I, int Count>
  VOLOPS_HD void to_sources(I (&outputs)[Count]) const {
    const I last = I(in - 1), shift = I(pad);
    if (kind == kReplicate) {
      for (I& o : outputs) o = clamp(o - shift, I(0), last);
    } else if (kind == kReflect) {
      for (I& o : outputs) o = lesser(greater(o - shift, shift - o), 2 * last - (o - shift));
    } else if (in_double) {
      for (I& o : outputs) o = floor_within<I>(scaled(double(o)) + 0.5);
    } else {
      for (I& o : outputs) o = floor_within<I>((float(o) + (centred ? 0.5f : 0.f)) * float(scale));
    }
  }

  template <class I>
  VOLOPS_HD I source(I o) const {
    I one[] = {o};
    to_sources(one);
    return one[0];
  }

  // The inputs that output o reads.
  template <class I>
  VOLOPS_HD Span<I> window(I o) const {
    if (kind == kAdaptive) return {o * I(in) / I(out), ceil_div((o + 1) * I(in), I(out))};
    if (kind == kAverage) {
      const I start = o * I(stride) - I(pad);
      return {greater(start, I(0)), lesser(start + I(kernel), I(in))};
    }
    if (copies()) return {source(o), source(o) + 1};
    if (kind == kFilter) {
      const Range run = filter.window(centre(o), in);
      return {I(run.first), I(run.end)};
    }
    const I first = lower_input(o);
    return {first, lesser(first + 2, I(in))};
  }

  // The outputs that read input i.
  template <class I>
  VOLOPS_HD Terms<I> readers(I i) const {
    const I end = I(out);
    if (kind == kAdaptive) return {{i * end / I(in), ceil_div((i + 1) * end, I(in))}};
    if (kind == kAverage) return {averages_over(i)};
    if (kind == kNearest) return {{first_reaching(i), first_reaching(i + 1)}};
    if (kind == kInterpolate) return {{first_reaching(i - 1), first_reaching(i + 1)}};
    if (kind == kFilter) {
      return {{bisect(end, [&](I o) { return window(o).end > i; }),
               bisect(end, [&](I o) { return window(o).first > i; })}};
    }
    return padded_copies_of(i);
  }

  // What the sum for output o is divided by.
  template <class Real, class I>
  VOLOPS_HD Real divisor(I o) const {
    if (!averages()) return 1;
    if (fixed_divisor) return Real(fixed_divisor);
    return Real(count_padding ? lesser(I(kernel), I(in + 2 * pad) - o * I(stride))
                              : window(o).size());
  }

  template <class I>
  VOLOPS_HD Terms<I> terms(I target, bool transposed) const {
    return transposed ? readers(target) : Terms<I>{window(target)};
  }

  // The entry of the matrix. Forward averages divide once, at the end, so that the mean of equal
  // whole numbers is exact.
  template <class Real, class I>
  VOLOPS_HD Real weight(I target, I term, bool transposed) const {
    if (kind == kFilter)
      return Real(
          filter.weight(centre(transposed ? term : target), transposed ? target : term, in));
    if (weighs) return 1 / Real(window(transposed ? term : target).size());
    if (kind != kInterpolate) return transposed && averages() ? 1 / divisor<Real>(term) : 1;
    const Real x = coordinate<Real>(transposed ? term : target);
    const I first = floor_within<I>(x);
    if (first == I(in - 1)) return 1;
    const Real fraction = lesser(x - Real(first), Real(1));
    return (transposed ? target : term) == first ? 1 - fraction : fraction;
  }

  // For rules that copy or interpolate.
  template <class Real, class I>
  VOLOPS_HD Between<I, Real> between(I o) const {
    const I low = lower_input(o);
    if (copies() || low == I(in - 1)) return {low, low, Real(0.5)};
    if (!in_double) return {low, low + 1, lesser(coordinate<float>(o) - float(low), 1.f)};
    // Rounding must not change which input is nearer.
    const double fraction = coordinate<double>(o) - double(low);
    constexpr Real kUnderHalf = Real(0.5 - (sizeof(Real) == 4 ? 0x1p-25 : 0x1p-54));
    return {low, low + 1, lesser(Real(fraction), fraction < 0.5 ? kUnderHalf : Real(1))};
  }

  // The outputs whose lower input is i. For rules that resize by nearest or linear.
  template <class I>
  VOLOPS_HD Span<I> starting_at(I i) const {
    return pads() ? Span<I>{i, i + 1} : Span<I>{first_reaching(i), first_reaching(i + 1)};
  }

 private:
  template <class I>
  VOLOPS_HD Span<I> averages_over(I i) const {
    const I place = i + I(pad), before = place - I(kernel), end = I(out);
    return {before < 0 ? 0 : lesser(before / I(stride) + 1, end),
            lesser(place / I(stride) + 1, end)};
  }

  // Negative padding may have cropped any of them.
  template <class I>
  VOLOPS_HD Terms<I> padded_copies_of(I i) const {
    const I end = I(out), last = I(in - 1), place = i + I(pad);
    const Span<I> own = {clamp(place, I(0), end), clamp(place + 1, I(0), end)};
    if (kind == kReplicate) return {{i == 0 ? 0 : own.first, i == last ? end : own.end}};
    const I before = I(pad) - i, after = I(pad) + 2 * last - i;
    return {own, i > 0 && before >= 0 && before < end ? before : -1,
            i < last && after >= 0 && after < end ? after : -1};
  }

  VOLOPS_HD double scaled(double o) const {
    return centred || filter.antialiases() ? scale * (o + 0.5) - 0.5 : scale * o;
  }

  // Where output o lies among the inputs, for kFilter. It rounds as torch's 2D kernels do.
  VOLOPS_HD double centre(int64_t o) const {
    if (clamps) return clamp(scaled(double(o) + shift), -0.5, double(in) - 0.5);
    if (in_double) return scaled(double(o));
    const bool shifted = centred || filter.antialiases();
    const float x = float(scale) * (float(o) + (shifted ? 0.5f : 0.f));
    return filter.antialiases() ? x - 0.5 : x - (shifted ? 0.5f : 0.f);
  }

  // The same for kInterpolate, which never lies before the first input.
  template <class Real, class I>
  VOLOPS_HD Real coordinate(I o) const {
    return centred ? greater(Real(scale) * (Real(o) + Real(0.5)) - Real(0.5), Real(0))
                   : Real(scale) * Real(o);
  }

  template <class I, class Real>
  VOLOPS_HD I floor_within(Real x) const {
    return x < Real(in) ? lesser(I(x), I(in - 1)) : I(in - 1);
  }

  template <class I>
  VOLOPS_HD I lower_input(I o) const {
    if (copies()) return source(o);
    return in_double ? floor_within<I>(coordinate<double>(o))
                     : floor_within<I>(coordinate<float>(o));
  }

  // The first output whose window starts at or after input i. Searching with the forward rule
  // makes backward its exact adjoint, whatever the rounding.
  template <class I>
  VOLOPS_HD I first_reaching(I i) const {
    if (i <= 0 || i >= I(in)) return i <= 0 ? 0 : I(out);
    const float x = float(i) + (centred && kind == kInterpolate ? 0.5f : 0.f);
    return first_where(x / greater(float(scale), 1e-30f), I(out),
                       [&](I o) { return lower_input(o) >= i; });
  }
};

}  // namespace volops
