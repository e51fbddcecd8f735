// The points that a run of outputs reads, and the order in which threads take the runs.
#pragma once

#include <algorithm>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::warp {

constexpr int kRun = 256;

inline int64_t runs_in_sample(const WarpRule& rule) {
  return ceil_div<int64_t>(rule.out[0] * rule.out[1] * rule.out[2], kRun);
}

template <class Real>
class Coordinates {
 public:
  int64_t n() const { return n_; }
  int64_t first() const { return first_; }
  int count() const { return count_; }

  // Reads the run's elements of one channel of a view that has the output's size.
  template <class T, class To>
  void read(const View& view, int64_t c, To* __restrict to) const {
    for_each_row([&](int i, int64_t d, int64_t h, int64_t w, int length) {
      const T* const from = reinterpret_cast<const T*>(view.data) + view.offset(n_, c, d, h, w);
      const auto copy = [&](auto step) {
        for (int k = 0; k < length; ++k) to[i + k] = To(promote(from[k * step]));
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

 protected:
  explicit Coordinates(const WarpRule& rule)
      : rule_(rule), axes_{{rule, 0}, {rule, 1}, {rule, 2}} {}

  void move_to(int64_t run) {
    const int64_t runs = runs_in_sample(rule_);
    n_ = run / runs;
    first_ = run % runs * kRun;
    count_ = lesser<int64_t>(rule_.out[0] * rule_.out[1] * rule_.out[2] - first_, kRun);
  }

  VOLOPS_INLINE Vector<Real> at(int axis, int i) const { return load<Vector<Real>>(x_[axis] + i); }

  void find_coordinates(int axis);

  const WarpRule& rule_;
  WarpAxis<Real> axes_[3];
  int count_ = 0;
  alignas(64) Real x_[3][kRun];

 private:
  static constexpr int kCount = kLanes<Real>;
  int64_t n_ = 0, first_ = 0;
};

// Calls f(points) for every run of every sample. A band of a few runs goes through all the planes
// before the next, so that the voxels which two planes share are still in the cache.
template <class Run, class F>
void for_each_run(const Context& context, const WarpJob& job, F f) {
  // On 128^3, one run is 1.4x as fast as whole planes. Separate channels want longer writes,
  // and a cubic's neighbouring runs share more rows.
  const int64_t band =
      job.rule.has_taps() || (job.source.size[C] > 1 && !job.channels_last) ? 8 : 1;
  const int64_t samples = job.source.size[N], runs = runs_in_sample(job.rule),
                plane = greater<int64_t>(job.rule.out[1] * job.rule.out[2], kRun),
                planes = ceil_div(runs * kRun, plane), bands = ceil_div(plane, band * kRun),
                work = 4 * samples * runs * kRun * job.source.size[C];
  const auto first_run = [&](int64_t d) {
    return lesser(ceil_div<int64_t>(d * plane, kRun), runs);
  };
  parallel(context, samples * bands * planes, work, [&](int64_t first, int64_t end) {
    Run points(job.rule, job.source);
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

}  // namespace volops::VOLOPS_ISA::warp
