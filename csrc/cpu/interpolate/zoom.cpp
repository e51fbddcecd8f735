// Zooms and shifts, in which each axis has its own points. The lanes of a vector are neighbouring
// planes of the output, which share all that lies along H and W. A product is made once for all the
// outputs that begin with it: with the weight along D for a whole tile, and with that along H for
// the few columns in reach.
#include <algorithm>
#include <numeric>

#include "cpu/common/as_float64.h"

namespace volops::VOLOPS_ISA::interpolate::zoom {
namespace {

using V = Vector<double>;
constexpr int kPlanes = kLanes<double>;
constexpr int kRows = 4;  // whose sums hide each other's latency

// The taps of some outputs along one axis, which name places in `voxels`, the list of all they
// read.
struct Tile {
  Range outputs{};
  std::vector<SplineTaps> taps;
  std::vector<int64_t> voxels;
  bool are_adjacent = false;

  void move_to(Range to, const SplineAxis& axis, const ZoomAxis& zoom) {
    if (std::exchange(outputs, to) == to) return;
    const bool wraps = axis.border == Border::kWrap;
    taps.clear();
    voxels.clear();
    for (int64_t o = to.first; o < to.end; ++o) {
      SplineTaps& own = taps.emplace_back(axis.taps(zoom.point(o)));
      // Taps wrap around only at the end, so that they are neighbours in the list.
      if (wraps) std::iota(own.voxel, own.voxel + axis.count(), own.voxel[0]);
      voxels.insert(voxels.end(), own.voxel, own.voxel + axis.count());
    }
    std::sort(voxels.begin(), voxels.end());
    voxels.erase(std::unique(voxels.begin(), voxels.end()), voxels.end());
    for (SplineTaps& own : taps) {
      for (int64_t& voxel : own.voxel)
        voxel = std::lower_bound(voxels.begin(), voxels.end(), voxel) - voxels.begin();
    }
    are_adjacent = voxels.back() - voxels[0] + 1 == int64_t(voxels.size()) &&
                   !(wraps && voxels.back() >= axis.length);
    for (size_t i = 0; wraps && i < voxels.size(); ++i) voxels[i] %= axis.length;
  }
};

// A tile reads too many rows at once for the hardware to follow.
template <class T>
void fetch_row(const T* row, int64_t first, int64_t last) {
  constexpr int64_t kLine = 64 / sizeof(T), kMostLines = 32;
  for (int64_t at = first; at <= lesser(last, first + kMostLines * kLine); at += kLine)
    prefetch(reinterpret_cast<const char*>(row), at * sizeof(T));
}

template <int Taps>
class TileZoom {
 public:
  explicit TileZoom(const ZoomJob& job) : job_(job), axis_(job.rule.axis) {}

  void operator()(Range d, Range h, Range w) {
    h_.move_to(h, axis_[1], job_.zoom[1]);
    w_.move_to(w, axis_[2], job_.zoom[2]);
    for (int lane = 0; lane < kPlanes; ++lane)
      planes_[lane] = axis_[0].taps(job_.zoom[0].point(lesser(d.first + lane, d.end - 1)));
    with_number(job_.dtype, [&](auto value) {
      if constexpr (Taps < 3 || std::is_same_v<decltype(value), double>)
        weigh_planes<decltype(value)>();
    });
    sums_.resize(kRows * kPlanes * w.size());
    for (int64_t row = 0, count; row < h.size(); row += count) {
      count = h.size() - row >= kRows ? kRows : 1;
      count == kRows ? sum_rows<kRows>(row) : sum_rows<1>(row);
      for (int64_t r = 0; r < count; ++r) {
        for (int lane = 0; lane < d.size(); ++lane)
          write_row(&sums_[(r * kPlanes + lane) * w.size()], d.first + lane, h.first + row + r,
                    planes_[lane].is_outside || h_.taps[row + r].is_outside);
      }
    }
  }

 private:
  V* weighed(int64_t row) { return &weighed_[row * w_.voxels.size() * axis_[0].count()]; }

  template <class T>
  void weigh_planes() {
    const View& source = job_.source;
    const int64_t columns = w_.voxels.size(), count = axis_[0].count(), step = source.stride[W];
    const int64_t* const voxels = w_.voxels.data();
    // Only the first and the last of a tile's voxels can stand for the fill.
    const Range real{axis_[2].is_fill(voxels[0]), columns - axis_[2].is_fill(voxels[columns - 1])};
    const V fill = job_.rule.fill - V{};
    weighed_.resize(h_.voxels.size() * columns * count);
    for (size_t row = 0; row < h_.voxels.size(); ++row) {
      for (int i = 0; i < count; ++i) {
        V weights;
        Vector<int64_t> is_fill;
        const T* from[kPlanes];
        for (int lane = 0; lane < kPlanes; ++lane) {
          const int64_t d = planes_[lane].voxel[i], h = h_.voxels[row];
          weights[lane] = planes_[lane].weight[i];
          is_fill[lane] = -(axis_[0].is_fill(d) || axis_[1].is_fill(h));
          from[lane] = reinterpret_cast<const T*>(source.data) +
                       (is_fill[lane] ? 0 : source.offset<int64_t>(0, 0, d, h, 0));
        }
        const bool fills = any(is_fill);
        for (int lane = 0; step == 1 && lane < kPlanes; ++lane)
          fetch_row(from[lane] + 2 * source.stride[H], voxels[0], voxels[columns - 1]);
        V* const to = weighed(row) + i;
        to[0] = to[(columns - 1) * count] = fill * weights;
        int64_t column = real.first;
        if constexpr (Taps > 2) {  // the coefficients are dense
          for (; w_.are_adjacent && !fills && column + 1 < real.end; column += 2) {
            V both[2];
            load_pairs([&](int lane) { return from[lane] + voxels[column]; }, both);
            to[column * count] = both[0] * weights;
            to[(column + 1) * count] = both[1] * weights;
          }
        }
        for (; column < real.end; ++column) {
          const int64_t at = voxels[column] * step;
          const V values = gather_doubles([&](int lane) { return from[lane][at]; });
          to[column * count] = (fills ? choose(is_fill, fill, values) : values) * weights;
        }
      }
    }
  }

  template <int Count>
  void sum_rows(int64_t first) {
    const int along_d = axis_[0].count(), along_h = axis_[1].count();
    const int64_t width = w_.taps.size();
    const V* rows[Taps][Count] = {};
    V weights[Taps][Count] = {};
    for (int j = 0; j < along_h; ++j) {
      for (int r = 0; r < Count; ++r) {
        rows[j][r] = weighed(h_.taps[first + r].voxel[j]);
        weights[j][r] = h_.taps[first + r].weight[j] - V{};
      }
    }
    // An output's columns are neighbours in the tile, so they differ modulo Taps.
    V columns[Taps][Taps * Taps][Count];
    columns[0][0][0] = V{};  // GCC cannot see that it is written before it is read
    int64_t held[Taps];
    std::fill_n(held, Taps, -1);
    for (int64_t w = 0; w < width; ++w) {
      const SplineTaps& taps = w_.taps[w];
      for (int k = 0; k < Taps; ++k) {
        const uint64_t column = taps.voxel[k];
        if (std::exchange(held[column % Taps], column) == int64_t(column)) continue;
        for (int j = 0; j < along_h; ++j) {
          for (int i = 0; i < along_d; ++i) {
            VOLOPS_UNROLL
            for (int r = 0; r < Count; ++r)
              columns[column % Taps][i * along_h + j][r] =
                  rows[j][r][column * along_d + i] * weights[j][r];
          }
        }
      }
      V sums[Count] = {};
      for (int term = 0; term < along_d * along_h; ++term) {
        VOLOPS_UNROLL
        for (int k = 0; k < Taps; ++k) {
          VOLOPS_UNROLL
          for (int r = 0; r < Count; ++r)
            sums[r] += columns[uint64_t(taps.voxel[k]) % Taps][term][r] * taps.weight[k];
        }
      }
      VOLOPS_UNROLL
      for (int i = 0; i < Count * kPlanes; ++i)
        sums_[i * width + w] = taps.is_outside ? job_.rule.fill : sums[i / kPlanes][i % kPlanes];
    }
  }

  void write_row(double* sums, int64_t d, int64_t h, bool is_outside) const {
    const Range w = w_.outputs;
    if (is_outside) std::fill_n(sums, w.size(), job_.rule.fill);
    write_doubles(sums, Rounding::kHalvesAway, {job_.target, job_.target_dtype},
                  job_.target.offset<int64_t>(0, 0, d, h, w.first), 1, w.size());
  }

  const ZoomJob& job_;
  const SplineAxis* axis_;
  SplineTaps planes_[kPlanes];
  Tile h_, w_;
  std::vector<V> weighed_;  // by row, column, and tap along D
  std::vector<double> sums_;
};

// A single image gets its rows as lanes.
ZoomJob with_planes_for_lanes(ZoomJob job) {
  if (job.target.size[D] > 1 || job.rule.axis[0].order > 0) return job;
  for (View* view : {&job.source, &job.target}) {
    std::swap(view->size[D], view->size[H]);
    std::swap(view->stride[D], view->stride[H]);
  }
  std::swap(job.rule.axis[0], job.rule.axis[1]);
  std::swap(job.zoom[0], job.zoom[1]);
  return job;
}

template <int Taps>
void zoom_tiles(const Context& context, const ZoomJob& job) {
  // A tile's products take 256 KB, and its rows are long enough to stream from memory.
  constexpr double kProducts = 8192, kColumns = Taps > 2 ? 96 : 256, kMostOutputs = 1024;
  const int64_t* const size = job.target.size;
  const auto voxels_for_output = [&](int a) {
    return clamp<double>(std::fabs(job.zoom[a].scale), 1 / kMostOutputs, job.rule.axis[a].count());
  };
  const auto outputs_for = [&](int a, double voxels) {
    const int64_t most = int64_t(clamp<double>(voxels / voxels_for_output(a), 1, kMostOutputs));
    return ceil_div(size[D + a], ceil_div(size[D + a], most));
  };
  const int64_t width = outputs_for(2, size[H] == 1 ? kProducts / Taps : kColumns);
  const double rows = kProducts / Taps / (double(width) * voxels_for_output(2) + Taps);
  const int64_t height = ceil_div<int64_t>(outputs_for(1, rows), kRows) * kRows,
                across = ceil_div(size[W], width), down = ceil_div(size[H], height),
                groups = ceil_div<int64_t>(size[D], kPlanes);
  const auto part = [&](Dim dim, int64_t number, int64_t length) {
    return Range{number * length, lesser((number + 1) * length, size[dim])};
  };
  parallel(context, down * across * groups, Taps * job.target.numel(),
           [&](int64_t first, int64_t end) {
             TileZoom<Taps> zoom(job);
             for (int64_t task = first; task < end; ++task)
               zoom(part(D, task % groups, kPlanes), part(H, task / groups / across, height),
                    part(W, task / groups % across, width));
           });
}

}  // namespace

void run(Context& context, const ZoomJob& job) {
  with_order(job.rule.order,
             [&](auto order) { zoom_tiles<order() + 1>(context, with_planes_for_lanes(job)); });
}

}  // namespace volops::VOLOPS_ISA::interpolate::zoom
