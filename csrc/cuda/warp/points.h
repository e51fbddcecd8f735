// A thread finds the point that one output voxel reads, once for all of its channels.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda::warp {

// Torch's CUDA kernel takes a coordinate that it cannot fold to the first voxel. Its CPU kernel,
// and WarpAxis, take that to the last.
template <class Real>
VOLOPS_HD Real as_in_torch(const WarpAxis<Real>& axis, Real x) {
  const bool lost = axis.border == Border::kReplicate ? x != x : !(std::fabs(x) < INFINITY);
  return lost && axis.is_grid && axis.border != Border::kZeros ? 0 : x;
}

// How many threads share a voxel's channels. In channels-last they are neighbours, and coalesce.
inline int channel_lanes(const WarpRule& rule, const View& volume, bool channels_last) {
  const int64_t channels = volume.size[C],
                outputs = volume.size[N] * channels * rule.out[0] * rule.out[1] * rule.out[2];
  return int(
      greater(channels_last ? clamp<int64_t>(channels / 4, 1, 8) : 1,
              lesser<int64_t>(ceil_div(channels, most_outputs_per_thread(outputs)), 1 << 24)));
}

template <class Real>
struct Located {
  Point<int64_t> output;  // in the thread's first channel
  Slots<Real> slots[3];
  int64_t offset;  // of the first corner, in channel 0
  bool inside;     // all corners are real

  // `absent` stands for the corners that are not real. Loading them all the same spares branches.
  template <class T, class Value, class Convert>
  VOLOPS_HD void read(const T* first, const CornerSteps& steps, Value absent, Convert convert,
                      Value (&corners)[8]) const {
    VOLOPS_UNROLL
    for (int k = 0; k < 8; ++k) corners[k] = convert(fetch(first + steps[k]));
    if (inside) return;
    VOLOPS_UNROLL
    for (int k = 0; k < 8; ++k) corners[k] = is_real(slots, k) ? corners[k] : absent;
  }
};

template <class Real>
struct Points {
  WarpRule rule;
  View volume;  // the input, or its gradient
  CornerSteps steps;
  WarpAxis<Real> axes[3];
  int lanes;
  AnyGrid grid;

  Points(const WarpRule& rule, const View& volume, bool channels_last, bool shares_channels = true)
      : rule(rule),
        volume(volume),
        steps(volume),
        axes{{rule, 0}, {rule, 1}, {rule, 2}},
        lanes(shares_channels ? channel_lanes(rule, volume, channels_last) : 1),
        grid(shape(), channels_last) {}

  View shape() const {
    return {nullptr, {volume.size[N], lanes, rule.out[0], rule.out[1], rule.out[2]}};
  }

  // `x` starts as zeros.
  VOLOPS_HD void find_coordinates(const Point<int64_t>& p, Real (&x)[3]) const {
    if (rule.field.view.data) {
      const int64_t at = rule.field.view.offset<int64_t>(p.n, 0, p.d, p.h, p.w);
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a) x[a] = rule.field.at<Real>(at + a * rule.field.view.stride[C]);
    }
    VOLOPS_UNROLL
    for (int a = 0; a < 3; ++a)
      x[a] = axes[a].point({rule, a, p.n}, Real(p.d), Real(p.h), Real(p.w), x[a]);
  }

  VOLOPS_HD Located<Real> operator()(int64_t thread) const {
    Located<Real> point{grid(thread)};
    const Point<int64_t> p = point.output;
    Real x[3] = {};
    find_coordinates(p, x);
    point.inside = rule.sampler != WarpRule::kNearest;
    VOLOPS_UNROLL
    for (int a = 0; a < 3; ++a) point.inside &= axes[a].is_inside(x[a]);
    const auto floor = [](Real value) { return std::floor(value); };
    if (point.inside) {
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a) point.slots[a] = axes[a].inner_slots(x[a], floor);
    } else {
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a) point.slots[a] = axes[a].slots(as_in_torch(axes[a], x[a]), floor);
    }
    const auto base = [&](int a) { return int64_t(uint32_t(point.slots[a].base)); };
    point.offset = volume.offset<int64_t>(p.n, 0, base(0), base(1), base(2));
    return point;
  }
};

}  // namespace volops::cuda::warp
