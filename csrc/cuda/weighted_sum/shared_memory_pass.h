// Weighted sums along H and W in one pass. A block takes a tile of one plane: it sums along H into
// shared memory, then along W, and then writes whole rows.
#pragma once

#include "cuda/weighted_sum/banded_matrix.h"

namespace volops::cuda::weighted_sum {

constexpr int kTileRows = 32, kTileColumns = 64, kMostTileSources = 160;

template <class From, class To>
struct SumPlanes {
  View source, target;
  Bands<float> h, w;
  Grid<int> grid;
  bool divides;

  // Odd pitches spread a column over the banks.
  struct Shared {
    float summed_h[kTileRows][kMostTileSources + 1], sums[kTileRows][kTileColumns + 1];
  };

  template <class Together>
  VOLOPS_HD void operator()(int64_t block, Shared& shared, Together together) const {
    const Point<int> tile = grid(int(block));
    const auto bands_of = [](int index, int size, const Bands<float>& bands) {
      return Span<int>{index * size / kBand, lesser((index + 1) * size / kBand, bands.count())};
    };
    const Span<int> down = bands_of(tile.h, kTileRows, h),
                    across = bands_of(tile.w, kTileColumns, w),
                    columns{w.sources[across.first].first, w.sources[across.end - 1].end};
    together([&](int thread) { sum_h(tile, down, columns, thread, shared); });
    together([&](int thread) { sum_w(down, across, columns.first, thread, shared); });
    together([&](int thread) { write(tile, thread, shared); });
  }

 private:
  // A thread takes one band of two columns at a time.
  VOLOPS_HD void sum_h(const Point<int>& tile, Span<int> bands, Span<int> columns, int thread,
                       Shared& shared) const {
    const int half = ceil_div(columns.size(), 2);
    VOLOPS_KEEP_LOOP
    for (int band = bands.first, column = thread; half > 0; column += kBlockThreads) {
      for (; column >= half && band < bands.end; column -= half) ++band;
      if (band == bands.end) return;
      const int second = lesser(column + half, columns.size() - 1);
      const From* const row =
          reinterpret_cast<const From*>(source.data) +
          source.offset(tile.n, tile.c, tile.d, h.sources[band].first, columns.first);
      float sums[2][kBand];
      h.sum(band,
            TwoLines<From>{element_at(row, column * int(source.stride[W])),
                           element_at(row, second * int(source.stride[W])), int(source.stride[H])},
            sums);
      VOLOPS_UNROLL
      for (int t = 0; t < kBand; ++t) {
        shared.summed_h[(band - bands.first) * kBand + t][column] = sums[0][t];
        shared.summed_h[(band - bands.first) * kBand + t][second] = sums[1][t];
      }
    }
  }

  // A thread takes one band of two rows.
  VOLOPS_HD void sum_w(Span<int> down, Span<int> bands, int first_column, int thread,
                       Shared& shared) const {
    const int row = thread % (kTileRows / 2) * 2, own = thread / (kTileRows / 2),
              band = bands.first + own;
    if (band >= bands.end || row >= down.size() * kBand) return;
    float sums[2][kBand];
    w.sum(
        band,
        [&, column = w.sources[band].first - first_column](float (&values)[2]) mutable {
          values[0] = shared.summed_h[row][column];
          values[1] = shared.summed_h[row + 1][column++];
        },
        sums);
    VOLOPS_UNROLL
    for (int i = 0; i < 2 * kBand; ++i)
      shared.sums[row + i / kBand][own * kBand + i % kBand] = sums[i / kBand][i % kBand];
  }

  VOLOPS_HD void write(const Point<int>& tile, int thread, const Shared& shared) const {
    constexpr int kStep = kBlockThreads / kTileColumns;
    const int column = thread % kTileColumns, ow = tile.w * kTileColumns + column,
              top = thread / kTileColumns, oh = tile.h * kTileRows + top;
    if (ow >= int(target.size[W])) return;
    const int step = kept(kStep * int(target.stride[H])), rows = int(target.size[H]) - oh;
    To* to = reinterpret_cast<To*>(target.data) + target.offset(tile.n, tile.c, tile.d, oh, ow);
    const auto write_rows = [&](auto finished) {
      VOLOPS_UNROLL
      for (int r = 0; r < kTileRows; r += kStep, to = element_at(to, step)) {
        const To value = round_to<To>(finished(shared.sums[top + r][column], oh + r));
        if (r < rows) *to = value;
      }
    };
    if (!divides) return write_rows([](float sum, int) { return sum; });
    write_rows([&, along_w = w.divisors[ow]](float sum, int row) {
      return quotient(sum, fetch(h.divisors, lesser(row, h.targets.end - 1)) * along_w);
    });
  }
};

// Smaller planes would leave most of a block idle.
inline bool fits_planes(const LinearJob& job) {
  constexpr int64_t kLongestAxis = 1 << 12, kMostRows = 1 << 10;  // so that each table is one slice
  const LinearAxis &h = job.rule.axis[1], &w = job.rule.axis[2];
  const int64_t height = job.target.size[H], width = job.target.size[W];
  // The planes may be summed before D shrinks.
  return job.target.numel() / job.target.size[D] * job.source.size[D] <= largest_int32_index &&
         !job.channels_last && job.dtype.sum_bytes() == 4 && !h.identity() && !w.identity() &&
         height >= kTileRows / 2 && width >= kTileColumns / 2 &&
         greater(height, width) <= kLongestAxis && fits_bands(job) &&
         most_sources(h, job.transposed, kBand) <= kMostRows &&
         most_sources(w, job.transposed, kTileColumns) <= kMostTileSources;
}

template <class From, class To>
void sum_planes(Context& context, const LinearJob& job) {
  View tiles = job.target;
  tiles.size[H] = ceil_div<int64_t>(tiles.size[H], kTileRows);
  tiles.size[W] = ceil_div<int64_t>(tiles.size[W], kTileColumns);
  for_each_table<float>(context, job.rule.axis[1], job.transposed, [&](const auto& h) {
    for_each_table<float>(context, job.rule.axis[2], job.transposed, [&](const auto& w) {
      launch_blocks(context, tiles.numel(),
                    SumPlanes<From, To>{job.source,
                                        job.target,
                                        h,
                                        w,
                                        {tiles, false},
                                        !job.transposed && job.rule.averages()});
    });
  });
}

}  // namespace volops::cuda::weighted_sum
