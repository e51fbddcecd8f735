// The cells of eight voxels that a run of outputs reads.
#pragma once

#include "cpu/warp/coordinates.h"

namespace volops::VOLOPS_ISA::warp {

template <class Real>
class Points : public Coordinates<Real> {
  using Base = Coordinates<Real>;
  using Base::rule_, Base::axes_, Base::count_, Base::at, Base::find_coordinates;

 public:
  using V = Vector<Real>;
  static constexpr int kCount = kLanes<Real>;
  // Where the points of a vector lie. Most are inside, and need no rule for the border.
  enum Place : uint8_t { kInside, kOutside, kMixed };

  // `volume` is the input, or its gradient.
  Points(const WarpRule& rule, const View& volume) : Base(rule), steps_(volume) {}

  const CornerSteps& steps() const { return steps_; }
  // Of the first corner of each point, within a channel.
  const int64_t* offsets() const { return offsets_; }

  // Returns false, with nothing prepared, if no point can touch these planes of the input.
  bool seek(int64_t run, Range planes) {
    Base::move_to(run);
    find_coordinates(0);
    if (planes.size() < rule_.in[0] && !touches(planes)) return false;
    find_coordinates(1);
    find_coordinates(2);
    find_places();
    return true;
  }

  void seek(int64_t run) { seek(run, {0, rule_.in[0]}); }

  // Calls f(first point, slots, whether all are inside) or outside(first point) for each vector.
  template <class F, class Outside>
  VOLOPS_INLINE void for_each_vector(F f, Outside outside) const {
    const WarpAxis<Real> d = axes_[0], h = axes_[1], w = axes_[2];
    for (int i = 0; i < count_; i += kCount) {
      const Place place = places_[i / kCount];
      if (place == kInside) {
        const Slots<V> slots[] = {d.inner_slots(at(0, i), kFloor), h.inner_slots(at(1, i), kFloor),
                                  w.inner_slots(at(2, i), kFloor)};
        f(i, slots, std::true_type{});
      } else if (place == kMixed) {
        f(i, mixed_[i / kCount], std::false_type{});
      } else {
        outside(i);
      }
    }
  }

 private:
  static constexpr auto kFloor = [](V v) { return round_down(v); };

  bool touches(Range planes) const;

  void find_places();

  CornerSteps steps_;
  alignas(64) int64_t offsets_[kRun];
  Place places_[kRun / kCount];
  Slots<V> mixed_[kRun / kCount][3];
};

template <class V>
VOLOPS_INLINE auto lane_of(const Slots<V>& slots, int i) {
  using Real = std::decay_t<decltype(slots.base[0])>;
  return Slots<Real>{slots.base[i],
                     {slots.weight[0][i], slots.weight[1][i]},
                     slots.slope[i],
                     {slots.real[0][i] != 0, slots.real[1][i] != 0},
                     slots.upper[i] != 0};
}

// Torch weighs each corner on its own. That lets a sum of ones exceed 1, where ours cannot.
template <class V, class Weight>
VOLOPS_INLINE V interpolate(bool as_torch, const V (&corners)[8], const Slots<Weight> (&slots)[3]) {
  const auto& [d, h, w] = slots;
  if (!as_torch) return interpolate(corners, d, h, w);
  V sum{};
  VOLOPS_UNROLL
  for (int k = 0; k < 8; ++k)
    sum += corners[k] * (w.weight[k % 2] * h.weight[k / 2 % 2] * d.weight[k / 4]);
  return sum;
}

// Whether the channels of a voxel lie together and fill a vector of any instruction set.
inline bool has_vector_channels(const Problem& problem, const WarpRule& rule) {
  return problem.channels_last && problem.source.stride[C] == 1 && problem.source.size[C] >= 8 &&
         rule.in_double == (problem.dtype == kFloat64);
}

}  // namespace volops::VOLOPS_ISA::warp
