// Interpolates at any points. The lanes of a vector are neighbouring outputs. Those whose taps meet
// the border are set aside, and then each of their taps gets an address of its own.
#include <algorithm>

#include "cpu/common/as_float64.h"

namespace volops::VOLOPS_ISA::interpolate::map_coordinates {
namespace {

using V = Vector<double>;
constexpr int kCount = kLanes<double>, kPiece = 256;
constexpr int kVectors = 2, kGroup = kVectors * kCount;  // two sums hide each other's latency

template <int Order>
class Sampler {
  static constexpr int kTaps = Order + 1;

 public:
  explicit Sampler(const PointsJob& job) : job_(job), axis_(job.rule.axis) {}

  void operator()(int64_t d, int64_t h, Range w) {
    count_ = int(w.size());
    std::fill_n(is_clear_, kPiece, -1);
    std::fill_n(places_, kPiece, 0);
    for (int a = 0; a < 3; ++a) {
      find_points(a, d, h, w.first);
      axis_[a].order ? find_weights<Order>(a) : find_weights<0>(a);
    }
    with_number(job_.dtype, [&](auto value) {
      if constexpr (Order < 2 || std::is_same_v<decltype(value), double>)
        sum_all(reinterpret_cast<const decltype(value)*>(job_.source.data));
    });
    write_doubles(sums_, Rounding::kHalvesAway, {job_.target, job_.target_dtype},
                  job_.target.offset<int64_t>(0, 0, d, h, w.first), 1, count_);
  }

 private:
  void find_points(int a, int64_t d, int64_t h, int64_t w) {
    const View& given = job_.points.view;
    if (const int64_t channel = a - (3 - given.size[C]); given.data && channel >= 0) {
      return read_doubles(job_.points, given.offset<int64_t>(0, channel, d, h, w), given.stride[W],
                          count_, x_[a]);
    }
    const auto [before, along_d, along_h, along_w, after] = job_.matrix[a];
    const double start = before + double(d) * along_d + double(h) * along_h, first = double(w);
    for (int i = 0, count = count_; i < count; ++i)
      x_[a][i] = start + (first + i) * along_w + after;
  }

  template <int Own>
  void find_weights(int a) {
    const double padding = axis_[a].padding, step = double(job_.source.stride[D + a]),
                 last = double(axis_[a].length - 1 - (Own + 1) / 2);
    for (int i = 0; i < count_; i += kCount) {
      const V x = load<V>(x_[a] + i) + padding, low = round_down(Own % 2 ? x : x + 0.5);
      const auto is_clear = ((Own ? low : x) >= Own / 2) & ((Own ? low : x) <= last);
      V weights[Own + 1];
      spline_weights<Own>(x - low, weights);
      for (int k = 0; k <= Own; ++k) store(weights_[a][k] + i, weights[k]);
      store(is_clear_ + i, load<Vector<int64_t>>(is_clear_ + i) & is_clear);
      store(places_ + i, load<V>(places_ + i) + (low - Own / 2) * step);
    }
  }

  template <class T>
  void sum_all(const T* from) {
    int at_border[kPiece], count = 0;
    std::fill(is_clear_ + count_, is_clear_ + kPiece, 0);
    for (int first = 0; first < count_; first += kGroup) {
      int64_t offsets[kGroup], some = 0, all = -1;
      for (int i = 0; i < kGroup; ++i) {
        some |= is_clear_[first + i];
        all &= is_clear_[first + i];
        offsets[i] = is_clear_[first + i] ? int64_t(places_[first + i]) : 0;
      }
      if (some) sum_clear(from, offsets, first);
      for (int i = first; !all && i < lesser(first + kGroup, count_); ++i) {
        if (is_clear_[i]) continue;
        sums_[i] = job_.rule.fill;
        const auto is_outside = [&](int a) { return axis_[a].is_outside(x_[a][i]); };
        if (!(is_outside(0) || is_outside(1) || is_outside(2))) at_border[count++] = i;
      }
    }
    for (int i = 0; i < count; i += kCount)
      sum_at_border(from, at_border + i, lesser(kCount, count - i));
  }

  template <class T>
  VOLOPS_INLINE void sum_clear(const T* from, const int64_t* offsets, int first) {
    const int64_t* const stride = job_.source.stride;
    const auto weight = [&](int a, int k, int v) {
      return load<V>(weights_[a][k] + first + v * kCount);
    };
    // The next plane of outputs reads on from the far corner.
    for (int i = 0; Order > 1 && i < kGroup; i += 2)
      prefetch(reinterpret_cast<const char*>(from),
               (offsets[i] + kTaps * stride[D] + Order * stride[H]) * 8);
    V sums[kVectors] = {};
    for (int i = 0; i < axis_[0].count(); ++i) {
      for (int j = 0; j < axis_[1].count(); ++j) {
        const T* const row = from + i * stride[D] + j * stride[H];
        VOLOPS_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const int64_t* const own = offsets + v * kCount;
          V taps[kTaps];
          VOLOPS_UNROLL
          for (int k = 0; k < kTaps; ++k) {
            if (Order < 2 || (k == Order && k % 2 == 0)) {
              taps[k] = gather_doubles([&](int lane) { return row[own[lane] + k * stride[W]]; });
            } else if (k % 2 == 0) {  // the coefficients are dense
              load_pairs([&](int lane) { return row + own[lane] + k; }, taps + k);
            }
            sums[v] += taps[k] * weight(0, i, v) * weight(1, j, v) * weight(2, k, v);
          }
        }
      }
    }
    store(sums_ + first, sums[0]);
    store(sums_ + first + kCount, sums[1]);
  }

  template <class T>
  void sum_at_border(const T* from, const int* points, int count) {
    using Offsets = Vector<int64_t>;
    constexpr int64_t kFill = INT64_MIN / 4;  // any sum with it is negative
    Offsets offsets[3][kTaps];
    V weights[3][kTaps], sum{};
    for (int lane = 0; lane < kCount; ++lane) {
      for (int a = 0; a < 3; ++a) {
        const SplineTaps taps = axis_[a].taps(x_[a][points[lesser(lane, count - 1)]]);
        for (int k = 0; k < kTaps; ++k) {
          const int64_t voxel = taps.voxel[k];
          offsets[a][k][lane] = axis_[a].is_fill(voxel) ? kFill : voxel * job_.source.stride[D + a];
          weights[a][k][lane] = taps.weight[k];
        }
      }
    }
    for (int i = 0; i < axis_[0].count(); ++i) {
      for (int j = 0; j < axis_[1].count(); ++j) {
        for (int k = 0; k < kTaps; ++k) {
          const Offsets at = offsets[0][i] + offsets[1][j] + offsets[2][k], safe = at & (at >= 0);
          const V taps = gather_doubles([&](int lane) { return from[safe[lane]]; });
          sum += (at < 0 ? job_.rule.fill - V{} : taps) * weights[0][i] * weights[1][j] *
                 weights[2][k];
        }
      }
    }
    for (int lane = 0; lane < count; ++lane) sums_[points[lane]] = sum[lane];
  }

  const PointsJob& job_;
  const SplineAxis* axis_;
  int count_ = 0;
  alignas(64) double x_[3][kPiece] = {}, weights_[3][kTaps][kPiece] = {}, sums_[kPiece];
  alignas(64) double places_[kPiece];     // of each point's first tap, in elements
  alignas(64) int64_t is_clear_[kPiece];  // of the border, as a mask
};

template <int Order>
void sample_rows(const Context& context, const PointsJob& job) {
  // A band of rows goes through all planes, so that what two planes share is still in the cache.
  constexpr int64_t kBand = 8;
  const int64_t* const size = job.target.size;
  const int64_t pieces = ceil_div<int64_t>(size[W], kPiece), bands = ceil_div(size[H], kBand);
  parallel(
      context, bands * pieces * size[D], 8 * job.target.numel(), [&](int64_t first, int64_t end) {
        Sampler<Order> sample(job);
        for (int64_t task = first; task < end; ++task) {
          const int64_t w = task / size[D] % pieces * kPiece, top = task / size[D] / pieces * kBand;
          for (int64_t h = top; h < lesser(top + kBand, size[H]); ++h)
            sample(task % size[D], h, {w, lesser(w + kPiece, size[W])});
        }
      });
}

}  // namespace

void run(Context& context, const PointsJob& job) {
  with_order(job.rule.order, [&](auto order) { sample_rows<order()>(context, job); });
}

}  // namespace volops::VOLOPS_ISA::interpolate::map_coordinates
