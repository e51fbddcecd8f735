// A cell is the space between two planes and two rows of the input. It is cut along W into segments
// whose voxels fit in one vector, from which a permutation gives the corners of each output.
#pragma once

#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::label_resize {

// The outputs of a block along D or H, in runs that lie between the same inputs.
template <class Real>
struct Cells {
  struct Cell {
    int64_t input[2];
    Range outputs;  // relative to the block
  };
  Range targets{};
  std::vector<Cell> list;
  std::vector<Real> fractions;

  void update(const LinearAxis& axis, Range new_targets) {
    if (targets == new_targets) return;
    targets = new_targets;
    list.clear();
    fractions.clear();
    for (int64_t i = 0; i < targets.size(); ++i) {
      const auto [low, high, fraction] = axis.between<Real>(targets.first + i);
      if (list.empty() || list.back().input[0] != low) list.push_back({{low, high}, {i, i}});
      ++list.back().outputs.end;
      fractions.push_back(fraction);
    }
  }
};

template <class Real>
struct Segments {
  using V = Vector<Real>;
  static constexpr int kCount = kLanes<Real>, kWords = sizeof(Real) / 4, kMostColumns = 4;

  // One vector of outputs.
  struct Column {
    Words places[2];
    V weight[2];
    int64_t output;  // relative to the block

    template <class Voxels>
    VOLOPS_INLINE Voxels corner(int side, Voxels voxels) const {
      return Voxels(permute_words(Words(voxels), places[side]));
    }
  };

  struct Segment {
    Vector<Signed<sizeof(Real)>> used;  // the lanes that are the lower corner of an output
    Words next;                         // moves the upper corners to the lanes of the lower
    int64_t input;                      // relative to `inputs`
    int first_column, columns;
  };

  Range targets{}, inputs{};
  std::vector<Segment> list;
  std::vector<Column> columns;

  void update(const LinearAxis& axis, Range new_targets) {
    if (targets == new_targets) return;
    targets = new_targets;
    list.clear();
    columns.clear();
    const auto at = [&](int64_t i) { return axis.between<Real>(targets.first + i); };
    inputs = {at(0).low, at(targets.size() - 1).high + 1};
    for (int64_t i = 0; i < targets.size();) {
      const int64_t first = at(i).low;
      Segment segment{{}, {}, first - inputs.first, int(columns.size()), 0};
      for (int n = 0;
           n < kMostColumns * kCount && i < targets.size() && at(i).high < first + kCount;
           ++n, ++i) {
        if (n % kCount == 0) {
          columns.push_back({{}, {}, i});
          ++segment.columns;
        }
        const auto [low, high, fraction] = at(i);
        Column& column = columns.back();
        column.weight[0][n % kCount] = 1 - fraction;
        column.weight[1][n % kCount] = fraction;
        segment.used[low - first] = -1;
        for (int word = 0; word < kWords; ++word) {
          column.places[0][n % kCount * kWords + word] = (low - first) * kWords + word;
          column.places[1][n % kCount * kWords + word] =
              segment.next[(low - first) * kWords + word] = (high - first) * kWords + word;
        }
      }
      list.push_back(segment);
    }
  }
};

// Stores a vector of labels, or what fits of it. Later columns overwrite its unused lanes.
template <class Label, class V>
VOLOPS_INLINE void store_labels(char* row, int64_t at, int64_t width, V labels) {
  constexpr int kCount = sizeof(V) / sizeof(labels[0]);
  char* const to = row + at * sizeof(Label);
  if (at + kCount > width) {
    for (int i = 0; at + i < width; ++i) store(to + i * sizeof(Label), Label(labels[i]));
  } else if constexpr (sizeof(Label) == 1 && sizeof(labels[0]) == 4) {
    store_low_bytes(to, labels & 0xff);
  } else {
    store(to, __builtin_convertvector(labels, Vector<Label, kCount>));
  }
}

// Keeps the two rows that a cell needs of each of its planes.
class RowPairs {
 public:
  void forget() { row_[0] = row_[1] = -1; }

  // Sets rows[2 * plane + side], and calls read(plane, h, to) for those that are not kept yet.
  template <class Read>
  void fetch(const int64_t (&h)[2], int64_t bytes, const char* (&rows)[4], Read read) {
    const Rows slots = buffer_.rows(4, bytes);
    for (int side = 0; side < 2; ++side) {
      const int slot = h[side] % 2;
      for (int plane = 0; plane < 2; ++plane) {
        if (row_[slot] != h[side]) read(plane, h[side], slots[2 * plane + slot]);
        rows[2 * plane + side] = slots[2 * plane + slot];
      }
      row_[slot] = h[side];
    }
  }

 private:
  Buffer buffer_;
  int64_t row_[2];
};

}  // namespace volops::VOLOPS_ISA::label_resize
