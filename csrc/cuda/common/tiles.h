// A tile is one thread's part of an array: one column, a few rows, and a run of planes that it
// sweeps through. Neighbouring threads have neighbouring columns (channels in channels-last), so
// accesses coalesce at any width, and what the rule says of a column or a row is worked out once.
// Planes that are still needed stay in registers, so each is loaded once (Micikevicius, 2009).
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda {

// Under dilation a tile takes every gap-th position, from residue + index * gap.
struct TileStart {
  int residue, index;
};

struct Tile {
  int n, c, w;
  TileStart h, d;
  int planes;  // the last tile of an axis may reach beyond it

  VOLOPS_HD Span<int> depths(const View& view) const {
    return {d.index, lesser(d.index + planes, int(view.size[D]))};
  }
  // Pointers are 64-bit, so only the offsets within a plane must fit in 32 bits.
  template <class T>
  VOLOPS_HD T* volume(const View& view, char* data) const {
    return reinterpret_cast<T*>(data) + (n * view.stride[N] + c * view.stride[C]);
  }
  template <class T>
  VOLOPS_HD T* volume(const View& view) const {
    return volume<T>(view, view.data);
  }
};

class Tiles {
 public:
  // Runs have at least `least_planes`, to pay for a tile's set-up and for planes that tiles share,
  // unless the job's target then gets too few threads.
  Tiles(const Problem& job, int rows, int least_planes)
      : Tiles(job.target.numel(), job.target, job.channels_last, rows, least_planes) {}

  // For tiles over a shape other than that of the `outputs`.
  Tiles(int64_t outputs, const View& shape, bool channels_last, int rows, int least_planes,
        int gap_d = 1, int gap_h = 1)
      : rows_(rows) {
    constexpr int64_t kEnoughThreads = 1 << 20;  // four times what an H100 holds at once
    const int64_t bands = ceil_div<int64_t>(shape.size[H], int64_t(rows) * gap_h),
                  depth = ceil_div<int64_t>(shape.size[D], gap_d),
                  columns = shape.size[N] * shape.size[C] * shape.size[W] * bands * gap_h * gap_d;
    const int64_t wanted = lesser(ceil_div(kEnoughThreads, columns), depth / least_planes);
    planes_ = int(ceil_div(depth, greater<int64_t>(wanted, 1)));
    const int64_t needed = ceil_div(ceil_div(outputs, most_outputs_per_thread(outputs)), columns);
    if (ceil_div<int64_t>(depth, planes_) < needed)
      planes_ = int(greater<int64_t>(depth / needed, 1));
    const int64_t runs = ceil_div<int64_t>(depth, planes_);
    threads_ = columns * runs;
    channels_last_ = channels_last;
    c_ = Divisor<int>(shape.size[C]);
    w_ = Divisor<int>(shape.size[W]);
    gap_h_ = Divisor<int>(gap_h);
    bands_ = Divisor<int>(bands);
    gap_d_ = Divisor<int>(gap_d);
    runs_ = Divisor<int>(runs);
  }

  int64_t threads() const { return threads_; }

  template <bool Dilated = false>
  VOLOPS_HD Tile at(int64_t thread) const {
    int rest = int(thread);
    Tile tile{};
    if (channels_last_) tile.c = c_.divide(rest);
    tile.w = w_.divide(rest);
    if constexpr (Dilated) tile.h.residue = gap_h_.divide(rest);
    tile.h.index = bands_.divide(rest) * rows_;
    if constexpr (Dilated) tile.d.residue = gap_d_.divide(rest);
    tile.d.index = runs_.divide(rest) * planes_;
    if (!channels_last_) tile.c = c_.divide(rest);
    tile.n = rest;
    tile.planes = planes_;
    return tile;
  }

 private:
  Divisor<int> c_, w_, gap_h_, bands_, gap_d_, runs_;
  int rows_, planes_;
  int64_t threads_;
  bool channels_last_;
};

// Whether the number of tiles, and the offsets within a plane, fit in 32 bits with room to spare.
inline Verdict fits_tiles(const Problem& problem, int64_t gap_d = 1) {
  for (const View* view : {&problem.source, &problem.target}) {
    const auto size = [&](Dim dim) { return double(view->size[dim]); };
    const double columns = size(N) * size(C) * size(W) * (size(H) + 1) * double(gap_d),
                 plane = (size(H) + 16) * double(view->stride[H]) +
                         (size(W) + 16) * double(view->stride[W]);
    if (greater(greater(columns, plane), size(D)) > double(largest_int32_index / 4))
      return {"32-bit offsets within a plane"};
  }
  return {};
}

template <class Rule>
Verdict fits_tiles(const Problem& problem, const Rule& rule, int64_t gap_d = 1) {
  for (const auto& axis : rule.axis) {
    if (axis.largest_index() > largest_int32_index / 16) return {"32-bit indices along each axis"};
  }
  return fits_tiles(problem, gap_d);
}

// Where a tile's rows lie in a plane. Rows beyond the end repeat the last, which spares predicates.
template <int Rows>
struct TileRows {
  int row[Rows], at[Rows];

  VOLOPS_HD TileRows(const Tile& tile, const View& view) {
    VOLOPS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      row[r] = lesser(tile.h.index + r, int(view.size[H]) - 1);
      at[r] = row[r] * int(view.stride[H]) + tile.w * int(view.stride[W]);
    }
  }
};

}  // namespace volops::cuda
