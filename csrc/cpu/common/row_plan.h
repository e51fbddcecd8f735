// Any pattern of reads along W, compiled into vector loads and byte shuffles. One plan serves every
// row, so borders, strides and channel counts cost no decisions in the hot loop.
//
// Take kernel 3, stride 2 and padding 1 on float32, with one 16-byte block to a vector. The first
// column makes outputs 0 to 3, whose tap 0 reads voxels 0, 1, 3 and 5 (windows hold no padding).
// No one load covers those, so the tap gets two pieces: a load at voxel 0, shuffled to (0, 1, 3,
// -), and a load at voxel 5, shuffled to (-, -, -, 5). Their OR is the tap. At stride 1 the voxels
// of an inner column are consecutive, and each tap is a plain load with no piece.
#pragma once

#include <vector>

#include "cpu/common/rows.h"

namespace volops::VOLOPS_ISA {

// Windows with more taps go along W by transposing instead.
constexpr int kMostPlannedTaps = 16;

// Rows first, first + 1, ..., or those that `order` lists there. Past `count` the last one repeats,
// which only repeats its result.
template <int Size>
class RowGroup {
 public:
  VOLOPS_INLINE RowGroup(Rows rows, int64_t first, int64_t count, const int64_t* order = nullptr) {
    VOLOPS_UNROLL
    for (int r = 0; r < Size; ++r) {
      const int64_t row = r == 0 ? first : lesser(first + r, count - 1);
      row_[r] = rows[order ? order[row] : row];
    }
  }

  VOLOPS_INLINE char* operator[](int r) const { return row_[r]; }

 private:
  char* row_[Size];
};

class RowPlan {
 public:
  // One vector of the output row.
  struct Column {
    int64_t position;  // in elements
    int index, first_tap, taps;
    int pieces;  // shuffles per tap, or 0 for plain loads
    int64_t first_piece;
  };

  // Tap t of output voxel o reads voxel sources[o * taps + t] of a row of `source_voxels`, or
  // gives zero where that is -1, as only trailing taps may be.
  void build(const std::vector<int64_t>& sources, int taps, int64_t source_voxels, int64_t channels,
             int bytes);

  const std::vector<Column>& columns() const { return columns_; }
  // Runs the plan over rows, by calling
  //   f(Constant<rows at once>, column, taps, read, write)
  // where read(t, vectors) loads tap t of those rows, and write(target, bytes, vectors) stores the
  // column into rows of elements that are `bytes` wide. Output row i reads source row order[i].
  template <class F>
  VOLOPS_INLINE void across_rows(Rows source, int64_t rows, F f,
                                 const int64_t* order = nullptr) const {
    // Four rows share the cost of reading the plan.
    constexpr int kRows = 4;
    const int64_t advance = ceil_div<int64_t>(source_bytes_, columns_.size());
    const int64_t ahead = source.pitch * greater<int64_t>(kRows, kStripBytes / 2 / source_bytes_);
    const Column *const begin = columns_.data(), *const end = begin + columns_.size();
    const Piece* const pieces = pieces_.data();
    const int64_t* const loads = loads_.data();
    for (int64_t first = 0; first < rows; first += kRows) {
      const RowGroup<kRows> from(source, first, rows, order);
      int64_t fetched = 0, needed = 0;
      for (const Column* next = begin; next != end; ++next) {
        // Hardware prefetchers lose track of short rows read side by side.
        for (needed += advance; fetched < needed; fetched += 64) {
          VOLOPS_UNROLL
          for (int r = 0; r < kRows; ++r) prefetch(from[r], ahead + fetched);
        }
        const Column column = *next;
        const auto run = [&](auto shuffles) VOLOPS_INLINE_LAMBDA {
          visit(f, column, column.taps, shuffles, loads + column.first_tap,
                pieces + column.first_piece, from, first, rows);
        };
        column.pieces == 0 ? run(Constant<0>{}) : run(column.pieces);
      }
    }
  }

  // The same, but faster for short rows with two or three taps: it goes down one column at a time,
  // with that column's part of the plan in registers.
  template <class F>
  VOLOPS_INLINE void down_columns(Rows source, int64_t rows, F f) const {
    const int64_t strip = (kStripBytes / source_bytes_ + 1) & ~1;
    if (strip < 6 || rows < 4 || !regular_) return across_rows(source, rows, f);
    const int64_t advance = ceil_div<int64_t>(source_bytes_, columns_.size());
    for (int64_t first = 0; first < rows; first += strip) {
      const int64_t end = lesser(first + strip, rows);
      int64_t ahead = greater(end * source.pitch, first * source.pitch + kStripBytes);
      for (const Column column : columns_) {
        const auto run = [&](auto taps, auto shuffles) VOLOPS_INLINE_LAMBDA {
          int64_t loads[taps];
          Piece pieces[shuffles ? taps * shuffles : 1];
          for (int i = 0; i < taps; ++i) loads[i] = loads_[column.first_tap + i];
          for (int i = 0; i < taps * shuffles; ++i) pieces[i] = pieces_[column.first_piece + i];
          for (int64_t next = first; next < end; next += 2, ahead += 2 * advance) {
            prefetch(source.data, ahead);
            if constexpr (shuffles > 1) prefetch(source.data, ahead + advance);
            const int64_t row = lesser(next, rows - 2);
            visit(f, column, taps, shuffles, loads, pieces, RowGroup<2>(source, row, row + 2), row,
                  row + 2);
          }
        };
        const auto with_taps = [&](auto shuffles) VOLOPS_INLINE_LAMBDA {
          column.taps == 2 ? run(Constant<2>{}, shuffles) : run(Constant<3>{}, shuffles);
        };
        column.pieces == 0   ? with_taps(Constant<0>{})
        : column.pieces == 1 ? with_taps(Constant<1>{})
                             : with_taps(Constant<2>{});
      }
    }
  }

  // Calls f(lane, voxel) for the output voxel that each lane of a column belongs to.
  template <class F>
  void for_each_lane(const Column& column, int lanes_in_vector, F f) const {
    int64_t voxel = channels_ == 1 ? column.position : column.position / channels_;
    int64_t channel = column.position - voxel * channels_;
    for (int i = 0; i < lanes_in_vector && voxel < voxels_; ++i) {
      f(i, voxel);
      if (++channel == channels_) {
        channel = 0;
        ++voxel;
      }
    }
  }

 private:
  static constexpr int64_t kStripBytes = 4096;

  // A tap is the OR of one or more of these shuffles.
  struct Piece {
    Bytes control;
    int64_t offset[kBlocks];
  };

  template <class F, class Taps, class Shuffles, int Size>
  VOLOPS_INLINE static void visit(F& f, const Column& column, Taps taps, Shuffles shuffles,
                                  const int64_t* loads, const Piece* pieces,
                                  const RowGroup<Size>& from, int64_t first, int64_t rows) {
    const auto read = [&](int tap, auto& out) VOLOPS_INLINE_LAMBDA {
      using V = std::remove_reference_t<decltype(out[0])>;
      const Piece* piece = pieces + tap * shuffles;
      VOLOPS_UNROLL
      for (int r = 0; r < Size; ++r) {
        out[r] = std::is_same_v<Shuffles, Constant<0>>
                     ? load<V>(from[r] + loads[tap])
                     : V(pick_bytes(from[r], piece->offset, piece->control));
      }
      for (int p = 1; p < shuffles; ++p) {
        VOLOPS_UNROLL
        for (int r = 0; r < Size; ++r)
          out[r] = V(Bytes(out[r]) | pick_bytes(from[r], piece[p].offset, piece[p].control));
      }
    };
    const auto write = [&](Rows target, int64_t bytes, const auto& vectors) VOLOPS_INLINE_LAMBDA {
      const RowGroup<Size> to({target.data + column.position * bytes, target.pitch}, first, rows);
      VOLOPS_UNROLL
      for (int r = 0; r < Size; ++r) store(to[r], vectors[r]);
    };
    f(Constant<Size>{}, column, taps, read, write);
  }

  void add_column(int64_t position, const std::vector<int64_t>& sources, int taps);
  int add_pieces(const int64_t* element, Piece* pieces) const;

  std::vector<Column> columns_;
  std::vector<int64_t> loads_;  // per tap, in bytes
  std::vector<Piece> pieces_;
  int64_t channels_ = 1, voxels_ = 0, source_bytes_ = 0;
  int bytes_ = 1;
  bool regular_ = false;  // down_columns() has a loop for every column
};

}  // namespace volops::VOLOPS_ISA
