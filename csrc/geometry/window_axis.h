// Axis rules of max pooling: which voxels each output chooses from.
#pragma once

#include "core/portable.h"

namespace volops {

// The real voxels of a window: first, first + dilation, ... Saved offsets count from `first`, so
// padding never appears in them.
template <class I>
struct Window {
  I first, count;
};

struct WindowAxis {
  enum Kind { kPool, kFractional, kAdaptive };
  Kind kind;
  int64_t in, out;
  int64_t kernel;      // for kAdaptive, a bound on the window's size
  int64_t stride = 1;  // for the other kinds, the whole part of the mean step
  int64_t pad = 0, dilation = 1;
  int64_t taps = 1;        // bound on Window::count, and the radix of this axis in an offset
  double alpha = 0;        // kFractional: the mean step
  bool in_double = false;  // kFractional: evaluate in float64

  template <class I>
  VOLOPS_HD Window<I> window(I o, double sample = 0) const {
    if (kind == kFractional)
      return {in_double ? fractional_start(o, sample) : fractional_start(o, float(sample)),
              I(kernel)};
    if (kind == kAdaptive) {
      const I first = o * I(in) / I(out);
      return {first, ceil_div((o + 1) * I(in), I(out)) - first};
    }
    return pool_window(o, I(dilation));
  }

  // For kPool. `step` is the dilation, which a caller may know at compile time.
  template <class I>
  VOLOPS_HD Window<I> pool_window(I o, I step) const {
    const I start = o * I(stride) - I(pad);
    const I last = lesser(start + I(kernel - 1) * step, I(in - 1));
    const I first = start >= 0 ? start : step == 1 ? 0 : start + ceil_div(-start, step) * step;
    if (first > last) return {0, 0};
    return {first, (step == 1 ? last - first : (last - first) / step) + 1};
  }

  // The outputs whose windows stretch over input i.
  template <class I>
  VOLOPS_HD Span<I> readers(I i, double sample = 0) const {
    if (kind == kAdaptive) return {i * I(out) / I(in), ceil_div((i + 1) * I(out), I(in))};
    if (kind == kFractional) {
      const auto first_starting_after = [&](I position) {
        return first_where(float(position + 1) / greater(float(alpha), 1.f), I(out),
                           [&](I o) { return window(o, sample).first > position; });
      };
      return {first_starting_after(i - I(kernel)), first_starting_after(i)};
    }
    const I before = i + I(pad) - I(extent());
    return {before < 0 ? 0 : before / I(stride) + 1, lesser((i + I(pad)) / I(stride) + 1, I(out))};
  }

  // Calls f(o, tap) for the outputs whose window holds input i, as that tap.
  template <class I, class F>
  VOLOPS_HD void for_each_reader(I i, double sample, F f) const {
    const Span<I> outputs = readers(i, sample);
    const I gap = I(dilation);
    for (I o = outputs.first; o < outputs.end; ++o) {
      // A dilated window stretches over many inputs that fall between its taps.
      if (const I missed_by = gap == 1 ? 0 : (i + I(pad) - o * I(stride)) % gap) {
        o += (missed_by - 1) / I(stride);
        continue;
      }
      const Window<I> taken = window(o, sample);
      const I distance = i - taken.first, tap = gap == 1 ? distance : distance / gap;
      if (distance >= 0 && tap < taken.count) f(o, tap);
    }
  }

  VOLOPS_HD int64_t extent() const { return (kernel - 1) * dilation + 1; }
  // About how many windows share a voxel.
  int64_t overlap() const {
    return kind == kAdaptive ? ceil_div(out, in) + 1 : lesser(ceil_div(kernel, stride), out);
  }
  // Whether a window shares at most two voxels with the next.
  bool barely_overlaps() const { return taps <= stride + 2; }
  bool identity() const { return kind == kPool && kernel == 1 && stride == 1; }
  // Bounds every intermediate of window() and readers().
  int64_t largest_index() const {
    return kind == kAdaptive ? (in + 1) * (out + 1)
                             : in + pad + extent() + 2 * stride + dilation + out;
  }

 private:
  template <class I, class Real>
  VOLOPS_HD I fractional_start(I o, Real sample) const {
    const I last = I(in - kernel);
    if (o == I(out - 1)) return last;
    const Real u = sample > 0 ? lesser(sample, Real(1)) : 0, step = Real(alpha);
    return clamp(I((Real(o) + u) * step) - I(u * step), I(0), last);
  }
};

}  // namespace volops
