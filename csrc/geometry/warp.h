// The warp family's rule: where each output reads, what lies beyond the border, and how the eight
// voxels around a point are weighed. The functions take scalars or whole vectors.
#pragma once

#include "core/variant.h"
#include "geometry/corner_vote.h"

namespace volops {

struct WarpRule {
  enum Sampler { kLinear, kNearest, kLabels, kCubic, kSpline };

  Sampler sampler;
  Border border;
  int64_t in[3], out[3];
  Array field;   // a grid or a displacement, as (N, axis, D, H, W)
  Array matrix;  // its last three dimensions are (N, axis, column)
  bool is_grid, align_corners, in_double;
  bool bounded;   // a point beyond the outer voxels' centres gets `fill`, as in SciPy's "constant"
  bool as_torch;  // the CPU's forward kernels round as torch's do, for programs that we speed up
  double fill;
  uint64_t fill_bits;
  int differentiated;  // bits a, a + 3 and a + 6 each take one derivative along axis a

  Verdict interpolates() const { return needs(sampler == kLinear, "linear sampling"); }
  Verdict copies() const {
    return needs(sampler == kNearest || sampler == kLabels, "nearest or label sampling");
  }
  Verdict has_taps() const {
    return needs(sampler == kCubic || sampler == kSpline, "cubic or spline sampling");
  }

  bool has_double_operand(Dtype input) const {
    return input == kFloat64 || field.dtype.bytes == 8 || matrix.dtype.bytes == 8;
  }

  // For derivatives. A NaN or an infinity marks outputs to leave out, and has no slope.
  void drop_wild_fill() { fill = std::isfinite(fill) ? fill : 0; }

  // Input voxels for each unit of a coordinate.
  VOLOPS_HD double gain(int axis) const {
    return is_grid ? double(in[axis] - align_corners) / 2 : 1;
  }
};

// Two neighbours along one axis, `base` and the next. They always lie inside, so that reading them
// is safe, and stand for the space beyond the border where they are not `real`.
template <class V>
struct Slots {
  using Mask = decltype(V{} < V{});
  V base, weight[2];
  V slope;              // of weight[1], and minus that of weight[0]
  Mask real[2], upper;  // whether the nearest voxel is in slot 1

  VOLOPS_HD Slots differentiated() const {
    // A point that cannot move reads nothing, not even a NaN.
    return {base, {-slope, slope}, V{}, {real[0] && slope != 0, real[1] && slope != 0}, upper};
  }
};

// The row of one sample's matrix that gives one axis.
template <class Real>
struct MatrixRow {
  Real entry[4];

  VOLOPS_HD MatrixRow(const WarpRule& rule, int axis, int64_t n) {
    const View& view = rule.matrix.view;
    VOLOPS_UNROLL
    for (int i = 0; i < 4; ++i)
      entry[i] =
          view.data ? rule.matrix.at<Real>(view.offset<int64_t>(0, 0, n, axis, i)) : i == axis;
  }
  // The order of the sum decides on which side of a tie or an edge a point falls. In float64 it is
  // SciPy's, and in float32 that of the programs that users have stored.
  VOLOPS_HD Real start(Real d, Real h) const {
    if constexpr (sizeof(Real) == 8) return entry[3] + entry[0] * d + entry[1] * h;
    return entry[0] * d + entry[1] * h + entry[3];
  }
  VOLOPS_HD Real at(Real start, Real w) const { return start + entry[2] * w; }
};

// One axis of the rule, in the type that coordinates are worked out in.
template <class Real>
struct WarpAxis {
  Real length, gain;
  Border border;
  bool bounded, is_grid, align_corners, is_nearest, differentiated;

  WarpAxis(const WarpRule& rule, int axis)
      : length(Real(rule.in[axis])),
        gain(Real(rule.gain(axis))),
        border(rule.border),
        bounded(rule.bounded),
        is_grid(rule.is_grid),
        align_corners(rule.align_corners),
        is_nearest(rule.sampler == WarpRule::kNearest),
        differentiated(rule.differentiated >> axis & 1) {}

  // In voxels. It rounds as torch does.
  template <class V>
  VOLOPS_HD V from_grid(V value) const {
    return ((value + 1) * (2 * gain) - Real(!align_corners)) * Real(0.5);
  }

  // The point that output (d, h, w) reads, from its value in the grid or the displacement.
  VOLOPS_HD Real point(const MatrixRow<Real>& row, Real d, Real h, Real w, Real value) const {
    return is_grid ? from_grid(value) : row.at(row.start(d, h), w) + value;
  }

  template <class V>
  VOLOPS_HD auto is_inside(V x) const {
    return (x > 0) & (x < length - 1);
  }

  // For points that are inside.
  template <class V, class Floor>
  VOLOPS_HD Slots<V> inner_slots(V x, Floor floor) const {
    const V base = floor(x), fraction = x - base;
    const auto yes = V{} == V{};
    return finished<V>(
        {base, {1 - fraction, fraction}, gain - V{}, {yes, yes}, rounds_up(base, fraction, floor)});
  }

  // As in torch, NaN lies outside, or else on the last voxel.
  template <class V, class Floor>
  VOLOPS_HD Slots<V> slots(V x, Floor floor) const {
    V slope = gain - V{};
    if (border == Border::kReflect || border == Border::kSymmetric) {
      const Real edge = border == Border::kReflect ? 0 : Real(-0.5), span = length - 1 - 2 * edge;
      const V distance = x < edge ? edge - x : x - edge, turns = floor(distance / span),
              rest = distance - turns * span;
      const auto backwards = is_odd(turns, floor);
      slope = backwards == (x < edge) ? slope : -slope;
      V folded = (backwards ? span - rest : rest) + edge;
      // SciPy rounds a point that lies half beyond the last voxel before it folds it.
      if (is_nearest && !is_grid && border == Border::kReflect)
        folded = backwards && x > 0 && rest == Real(0.5) ? span - 1 - V{} : folded;
      x = is_inside(x) ? x : folded;
    }
    if (bounded) x = x >= 0 && x <= length - 1 ? x : -2 - V{};
    if (border != Border::kZeros) slope = is_inside(x) ? slope : V{};
    const Real margin = border == Border::kZeros ? 2 : 0, last_base = greater<Real>(length - 2, 0);
    x = x < length - 1 + margin ? x : length - 1 + margin - V{};
    x = x > -margin ? x : -margin - V{};
    const V low = floor(x), fraction = x - low,
            base = low < 0           ? V{}
                   : low > last_base ? last_base - V{}
                                     : low;
    // At either end the voxels change slots.
    const auto swapped = low != base;
    return finished<V>(
        {base,
         {swapped ? fraction : 1 - fraction, swapped ? 1 - fraction : fraction},
         swapped ? -slope : slope,
         {low == base || low == base - 1, (low == base || low == base + 1) && base + 1 < length},
         rounds_up(low, fraction, floor) != swapped});
  }

 private:
  template <class V, class Floor>
  VOLOPS_HD static auto is_odd(V whole, Floor floor) {
    return floor(whole * Real(0.5)) * 2 != whole;
  }

  // Grids round half to even, as torch does, and voxel indices half up, as SciPy does.
  template <class V, class Floor>
  VOLOPS_HD auto rounds_up(V low, V fraction, Floor floor) const {
    return is_grid ? fraction > Real(0.5) || (fraction == Real(0.5) && is_odd(low, floor))
                   : fraction + Real(0.5) >= 1;
  }

  template <class V>
  VOLOPS_HD Slots<V> finished(Slots<V> slots) const {
    if (is_nearest) {
      slots.weight[0] = slots.weight[1] = 1 - V{};
      slots.slope = V{};
      slots.real[0] = slots.real[0] && !slots.upper;
      slots.real[1] = slots.real[1] && slots.upper;
    }
    return differentiated ? slots.differentiated() : slots;
  }
};

template <class V>
VOLOPS_HD auto is_real(const Slots<V> (&slots)[3], int corner) {
  return slots[0].real[corner / 4] && slots[1].real[corner / 2 % 2] && slots[2].real[corner % 2];
}

template <class V>
VOLOPS_HD V weight_of(const Slots<V> (&slots)[3], int corner) {
  return slots[0].weight[corner / 4] * slots[1].weight[corner / 2 % 2] *
         slots[2].weight[corner % 2];
}

// Corners that are not real must be zero. The weights may be scalars for vectors of corners.
template <class V, class Weight>
VOLOPS_HD V interpolate(const V (&corners)[8], const Slots<Weight>& d, const Slots<Weight>& h,
                        const Slots<Weight>& w) {
  const auto in_row = [&](int k) {
    return w.weight[0] * corners[k] + w.weight[1] * corners[k + 1];
  };
  const auto in_plane = [&](int k) {
    return h.weight[0] * in_row(k) + h.weight[1] * in_row(k + 2);
  };
  return d.weight[0] * in_plane(0) + d.weight[1] * in_plane(4);
}

// What `fill` adds to an interpolated value. It is exact where a point is wholly inside or outside.
// Its share comes from the same sum as the value, so that the two never add up to more than 1.
template <class V, class Real>
VOLOPS_HD V filling(const Slots<V>& d, const Slots<V>& h, const Slots<V>& w, Real fill,
                    int differentiated) {
  const auto share = [](const Slots<V>& slots, V of) {
    return (slots.real[0] ? slots.weight[0] * of : V{}) +
           (slots.real[1] ? slots.weight[1] * of : V{});
  };
  const V outside = Real(!differentiated) - share(d, share(h, share(w, 1 - V{})));
  return outside != 0 ? outside * fill : V{};
}

// Adds grad times the derivative of the interpolated value along each axis.
template <class V, class Real>
VOLOPS_HD void add_slopes(V (&sums)[3], V grad, const V (&corners)[8], const Slots<V> (&slots)[3],
                          Real fill, int differentiated) {
  VOLOPS_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const auto along = [&](int a) { return a == axis ? slots[a].differentiated() : slots[a]; };
    V slope = interpolate(corners, along(0), along(1), along(2));
    if (fill != 0) slope += filling(along(0), along(1), along(2), fill, differentiated | 1 << axis);
    // What is not finite must not pass through a factor of zero.
    sums[axis] += slope != 0 && grad != 0 && slots[axis].slope != 0 ? grad * slope : V{};
  }
}

// The label at a point, from corners in which `fill` has replaced those that are not real.
template <class Bits, class Real>
VOLOPS_HD Bits label_at(const Bits (&bits)[8], const Slots<Real> (&slots)[3], LabelOrder order) {
  Bits corners[8];
  VOLOPS_UNROLL
  for (int k = 0; k < 8; ++k) corners[k] = order(bits[k]);
  const Real along[3][2] = {{slots[0].weight[0], slots[0].weight[1]},
                            {slots[1].weight[0], slots[1].weight[1]},
                            {slots[2].weight[0], slots[2].weight[1]}};
  return order(
      vote(corners, along, corner_at(corners, slots[0].upper, slots[1].upper, slots[2].upper)));
}

// The distances from the first corner to the others. An axis of one voxel has it in both slots.
struct CornerSteps {
  int64_t step[3];

  VOLOPS_HD explicit CornerSteps(const View& view) {
    VOLOPS_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      step[axis] = view.size[D + axis] > 1 ? view.stride[D + axis] : 0;
  }
  VOLOPS_HD int64_t operator[](int corner) const {
    return corner / 4 * step[0] + corner / 2 % 2 * step[1] + corner % 2 * step[2];
  }
};

// Calls f with a value of the type that coordinates are worked out in, for sums of type T.
template <class T, class F>
void with_coordinate_type(const WarpRule& rule, F f) {
  if constexpr (!std::is_same_v<Sum<T>, double>) {
    if (!rule.in_double) return f(float{});
  }
  f(double{});
}

}  // namespace volops
