// Any pattern of reads along W, compiled into vector loads and byte shuffles. One plan serves every
// row, so borders, strides and channel counts cost no decisions in the hot loop.
#pragma once

#include <vector>

#include "cpu/rows.h"

namespace volops::VOLOPS_ISA {

// Rows that go through a plan together, sharing the cost of reading it.
constexpr int kRowsAtOnce = 4;

// Windows with more taps go along W by transposing instead.
constexpr int kMostPlannedTaps = 16;

class RowPlan {
 public:
  // One vector of the output row.
  struct Column {
    int64_t position;  // in elements
    int first_tap, taps;
  };

  // Tap t of output voxel o reads voxel sources[o * taps + t] of a row of `source_voxels`, or
  // gives zero where that is negative.
  void build(const std::vector<int64_t>& sources, int taps, int64_t source_voxels, int64_t lanes,
             int bytes);

  const std::vector<Column>& columns() const { return columns_; }
  // Calls f(lane, voxel) for the output voxel that each lane of a column belongs to.
  template <class F>
  void for_each_lane(const Column& column, int lanes_in_vector, F f) const {
    int64_t voxel = column.position / lanes_, lane = column.position % lanes_;
    for (int i = 0; i < lanes_in_vector && voxel < voxels_; ++i) {
      f(i, voxel);
      if (++lane == lanes_) lane = 0, ++voxel;
    }
  }

  template <class V>
  VOLOPS_INLINE void load_tap(int index, char* const (&rows)[kRowsAtOnce],
                              V (&out)[kRowsAtOnce]) const {
    const Tap& tap = taps_[index];
    if (tap.pieces == 0) {
      VOLOPS_UNROLL
      for (int r = 0; r < kRowsAtOnce; ++r) out[r] = load<V>(rows[r] + tap.start);
      return;
    }
    const Piece* piece = pieces_.data() + tap.start;
    VOLOPS_UNROLL
    for (int r = 0; r < kRowsAtOnce; ++r)
      out[r] = V(pick_bytes(rows[r], piece->offset, piece->control));
    for (int more = tap.pieces - 1; more > 0; --more) {
      ++piece;
      VOLOPS_UNROLL
      for (int r = 0; r < kRowsAtOnce; ++r)
        out[r] = V(Bytes(out[r]) | pick_bytes(rows[r], piece->offset, piece->control));
    }
  }

 private:
  // A plain load at byte `start`, or the OR of `pieces` shuffles from pieces_[start] on.
  struct Tap {
    int64_t start;
    int pieces;
  };
  struct Piece {
    Bytes control;
    int64_t offset[kBlocks];
  };

  void add_column(int64_t position, const std::vector<int64_t>& sources, int taps);
  Tap make_tap(const int64_t* element);

  std::vector<Column> columns_;
  std::vector<Tap> taps_;
  std::vector<Piece> pieces_;
  int64_t lanes_ = 1, voxels_ = 0, source_bytes_ = 0;
  int bytes_ = 1;
};

// Rows first, first + 1, ...; past `count` the last one repeats, which only repeats its result.
struct RowGroup {
  char* row[kRowsAtOnce];

  VOLOPS_INLINE RowGroup(Rows rows, int64_t first, int64_t count) {
    VOLOPS_UNROLL
    for (int r = 0; r < kRowsAtOnce; ++r) row[r] = rows[lesser(first + r, count - 1)];
  }
};

}  // namespace volops::VOLOPS_ISA
