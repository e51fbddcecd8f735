// The points that a run of outputs reads.
#pragma once

#include <algorithm>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::warp {

constexpr int kRun = 256;

inline int64_t runs_in_sample(const WarpRule& rule) {
  return ceil_div<int64_t>(rule.out[0] * rule.out[1] * rule.out[2], kRun);
}

template <class Real>
class Points {
 public:
  using V = Vector<Real>;
  static constexpr int kCount = kLanes<Real>;
  // Where the points of a vector lie. Most are inside, and need no rule for the border.
  enum Place : uint8_t { kInside, kOutside, kMixed };

  // `volume` is the input, or its gradient.
  Points(const WarpRule& rule, const View& volume)
      : rule_(rule), steps_(volume), axes_{{rule, 0}, {rule, 1}, {rule, 2}} {}

  int64_t n() const { return n_; }
  int64_t first() const { return first_; }
  int count() const { return count_; }
  const CornerSteps& steps() const { return steps_; }
  // Of the first corner of each point, within a channel.
  const int64_t* offsets() const { return offsets_; }

  // Returns false, with nothing prepared, if no point can touch these planes of the input.
  bool seek(int64_t run, Range planes) {
    const int64_t runs = runs_in_sample(rule_);
    n_ = run / runs;
    first_ = run % runs * kRun;
    count_ = lesser<int64_t>(rule_.out[0] * rule_.out[1] * rule_.out[2] - first_, kRun);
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

  // Reads the run's elements of one channel of a view that has the output's size.
  template <class T>
  void read(const View& view, int64_t c, Real* __restrict to) const {
    for_each_row([&](int i, int64_t d, int64_t h, int64_t w, int length) {
      const T* const from = reinterpret_cast<const T*>(view.data) + view.offset(n_, c, d, h, w);
      const auto copy = [&](auto step) {
        for (int k = 0; k < length; ++k) to[i + k] = Real(promote(from[k * step]));
      };
      view.stride[W] == 1   ? copy(Constant<1>{})
      : view.stride[W] == 3 ? copy(Constant<3>{})
                            : copy(view.stride[W]);
    });
    std::fill_n(to + count_, -count_ & (kCount - 1), to[count_ - 1]);
  }

  // Calls f(first point, d, h, w, length) for the pieces of rows in the run.
  template <class F>
  VOLOPS_INLINE void for_each_row(F f) const {
    const int64_t width = rule_.out[2], height = rule_.out[1], row = first_ / width;
    int64_t d = row / height, h = row % height, w = first_ % width;
    for (int i = 0, length; i < count_; i += length, w = 0) {
      f(i, d, h, w, length = lesser<int64_t>(width - w, count_ - i));
      if (++h == height) {
        h = 0;
        ++d;
      }
    }
  }

 private:
  static constexpr auto kFloor = [](V v) { return round_down(v); };

  VOLOPS_INLINE V at(int axis, int i) const { return load<V>(x_[axis] + i); }

  VOLOPS_FLATTEN void find_coordinates(int axis) {
    const WarpAxis<Real> along = axes_[axis];
    const bool has_field = rule_.field.view.data;
    Real* const x = x_[axis];
    if (has_field)
      with_float(rule_.field.dtype,
                 [&](auto value) { read<decltype(value)>(rule_.field.view, axis, x); });
    if (rule_.is_grid) {
      for (int i = 0; i < count_; i += kCount) store(x + i, along.from_grid(at(axis, i)));
      return;
    }
    const MatrixRow<Real> row(rule_, axis, n_);
    for_each_row([&](int i, int64_t d, int64_t h, int64_t w, int length) {
      const Real start = row.start(Real(d), Real(h)), first = Real(w);
      for (int k = 0; k < length; ++k)
        x[i + k] = row.at(start, first + Real(k)) + (has_field ? x[i + k] : 0);
    });
    std::fill_n(x + count_, -count_ & (kCount - 1), x[count_ - 1]);
  }

  VOLOPS_FLATTEN bool touches(Range planes) const {
    const WarpAxis<Real> along = axes_[0];
    for (int i = 0; i < count_; i += kCount) {
      const V base = any(!along.is_inside(at(0, i))) ? along.slots(at(0, i), kFloor).base
                                                     : round_down(at(0, i));
      if (any(base >= Real(planes.first - 1) && base < Real(planes.end))) return true;
    }
    return false;
  }

  VOLOPS_FLATTEN void find_places() {
    const WarpAxis<Real> d = axes_[0], h = axes_[1], w = axes_[2];
    alignas(64) int32_t bases[3][kRun];
    for (int i = 0; i < count_; i += kCount) {
      const V x[] = {at(0, i), at(1, i), at(2, i)};
      V base[] = {round_down(x[0]), round_down(x[1]), round_down(x[2])};
      Place& place = places_[i / kCount] = kInside;
      if (any(~(d.is_inside(x[0]) & h.is_inside(x[1]) & w.is_inside(x[2])))) {
        const auto is_near = [&](int a) { return (x[a] >= -1) & (x[a] < axes_[a].length); };
        place = d.border == Border::kZeros && !any(is_near(0) & is_near(1) & is_near(2)) ? kOutside
                                                                                         : kMixed;
        VOLOPS_UNROLL
        for (int a = 0; a < 3; ++a)
          base[a] =
              place == kOutside ? V{} : (mixed_[i / kCount][a] = axes_[a].slots(x[a], kFloor)).base;
      }
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a)
        store(bases[a] + i, __builtin_convertvector(base[a], Vector<int32_t, kCount>));
    }
    const auto combine = [&](auto step_d, auto step_h, auto step_w) {
      for (int i = 0, end = count_ + (-count_ & (kCount - 1)); i < end; ++i)
        offsets_[i] = bases[0][i] * step_d + bases[1][i] * step_h + bases[2][i] * step_w;
    };
    const int64_t* step = steps_.step;
    if (double(rule_.in[0]) * step[0] + double(rule_.in[1]) * step[1] +
            double(rule_.in[2]) * step[2] <
        INT32_MAX)
      return combine(int32_t(step[0]), int32_t(step[1]), int32_t(step[2]));
    combine(step[0], step[1], step[2]);
  }

  const WarpRule& rule_;
  CornerSteps steps_;
  WarpAxis<Real> axes_[3];
  int64_t n_ = 0, first_ = 0;
  int count_ = 0;
  alignas(64) Real x_[3][kRun];
  alignas(64) int64_t offsets_[kRun];
  Place places_[kRun / kCount];
  Slots<V> mixed_[kRun / kCount][3];
};

// Calls f(points) for every run of every sample. A band of a few runs goes through all the planes
// before the next, so that the voxels which two planes share are still in the cache.
template <class Real, class F>
void for_each_run(const Context& context, const WarpJob& job, F f) {
  // On 128^3, one run is 1.4x as fast as whole planes. Separate channels want longer writes.
  const int64_t band = job.source.size[C] > 1 && !job.channels_last ? 8 : 1;
  const int64_t samples = job.source.size[N], runs = runs_in_sample(job.rule),
                plane = greater<int64_t>(job.rule.out[1] * job.rule.out[2], kRun),
                planes = ceil_div(runs * kRun, plane), bands = ceil_div(plane, band * kRun),
                work = 4 * samples * runs * kRun * job.source.size[C];
  const auto first_run = [&](int64_t d) {
    return lesser(ceil_div<int64_t>(d * plane, kRun), runs);
  };
  parallel(context, samples * bands * planes, work, [&](int64_t first, int64_t end) {
    Points<Real> points(job.rule, job.source);
    for_each_group(first, end, planes, [&](int64_t group, Range part) {
      for (int64_t d = part.first; d < part.end; ++d) {
        const int64_t start = first_run(d) + group % bands * band;
        for (int64_t run = start; run < lesser(start + band, first_run(d + 1)); ++run) {
          points.seek(group / bands * runs + run);
          f(points);
        }
      }
    });
  });
}

template <class V>
VOLOPS_INLINE auto lane_of(const Slots<V>& slots, int i) {
  using Real = std::decay_t<decltype(slots.base[0])>;
  return Slots<Real>{slots.base[i],
                     {slots.weight[0][i], slots.weight[1][i]},
                     slots.slope[i],
                     {slots.real[0][i] != 0, slots.real[1][i] != 0},
                     slots.upper[i] != 0};
}

// Whether the channels of a voxel lie together and fill a vector of any instruction set.
inline bool has_vector_channels(const Problem& problem, const WarpRule& rule) {
  return problem.channels_last && problem.source.stride[C] == 1 && problem.source.size[C] >= 8 &&
         rule.in_double == (problem.dtype == kFloat64);
}

}  // namespace volops::VOLOPS_ISA::warp
