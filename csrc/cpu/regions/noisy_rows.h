// Which runs to join in a row of very short ones. Most of a voxel's 13 earlier neighbours with its
// label touch each other, so one of each cluster is enough, and a table names those. On noise that
// leaves little over one join for a run, where walking along four pairs of rows finds six.
#pragma once

#include <array>
#include <cstdlib>
#include <numeric>

#include "cpu/regions/each_volume.h"

namespace volops::VOLOPS_ISA::regions {

// Neighbour k lies in row k / 3, at w + k % 3 - 1. The last is the voxel before, in the own row.
constexpr int kNeighbours = 13, kOwnRow = 4;
constexpr int kPlanesBack[] = {1, 1, 1, 0, 0}, kRowsOn[] = {-1, 0, 1, -1, 0};

// For each set of neighbours with a voxel's label, as bits, those that it must be joined to.
using JoinTable = std::array<uint16_t, 1 << kNeighbours>;

inline JoinTable make_join_table(int reach) {
  unsigned touching[kNeighbours + 1] = {};  // the voxel itself comes after its neighbours
  for (int a = 0; a <= kNeighbours; ++a) {
    for (int b = 0; b < kNeighbours; ++b) {
      const int d = abs(kPlanesBack[a / 3] - kPlanesBack[b / 3]),
                h = abs(kRowsOn[a / 3] - kRowsOn[b / 3]), w = abs(a % 3 - b % 3);
      touching[a] |= unsigned(h < 2 && w < 2 && d + h + w <= reach) << b;
    }
  }
  JoinTable table{};
  for (unsigned alike = 0; alike < table.size(); ++alike) {
    unsigned left = alike;
    while (left & touching[kNeighbours]) {
      const unsigned first = 1u << (31 - __builtin_clz(left & touching[kNeighbours]));
      for (unsigned front = first; front; front &= left) {
        left &= ~(front & -front);
        front |= touching[__builtin_ctz(front)];
      }
      if (first != 1u << (kNeighbours - 1)) table[alike] |= first;  // that one is in the same run
    }
  }
  return table;
}

inline const JoinTable& join_table(int reach) {
  static const JoinTable tables[] = {make_join_table(2), make_join_table(3)};
  return tables[reach - 2];
}

template <class Word, class Index>
class NoisyRows {
 public:
  bool suits(int64_t runs) const {
    const int64_t width = labels_.width;
    return reach_ > 1 && width >= kLanes<Word> && width <= kWidest && 8 * runs > width;
  }

  NoisyRows(const Operand& labels, const Index* first_run, int reach, bool of_background)
      : labels_(labels), first_run_(first_run), reach_(reach), of_background_(of_background) {}

  // Calls join(run, other) for the rows within the plane, those in the last one, or both.
  template <class Join>
  void join_row(int64_t d, int64_t h, bool within, bool with_last, Join join) {
    const int width = int(labels_.width);
    const Word* const own = read(d, h).keys.data() + 1;
    const Index* runs[kOwnRow + 1];
    alike_.assign(padded_, 0);
    for (int row = 0; row <= kOwnRow; ++row) {
      const int64_t other_h = h + kRowsOn[row];
      const bool wanted = row == kOwnRow || (kPlanesBack[row] ? with_last : within);
      if (!wanted || other_h < 0 || other_h >= labels_.height) continue;
      const Row& other = read(d - kPlanesBack[row], other_h);
      runs[row] = other.runs.data();
      compare(own, other.keys.data(), uint16_t(1 << 3 * row));
    }
    alike_[0] &= ~0b1'001'001'001'001;
    alike_[width - 1] &= ~0b100'100'100'100;
    // Lists take the place of branches, which noise would defeat.
    const JoinTable& table = join_table(reach_);
    pending_.resize(width + 1);
    int count = 0;
    for (int w = 0; w < width; ++w) {
      const uint16_t joins = table[alike_[w] % table.size()];
      pending_[count] = {uint16_t(w), joins};
      count += (joins != 0) & ((own[w] == 0) == of_background_);
    }
    while (const int listed = std::exchange(count, 0)) {
      for (int i = 0; i < listed; ++i) {
        const auto [w, joins] = pending_[i];
        const unsigned k = __builtin_ctz(joins);
        join(runs[kOwnRow][w], runs[k / 3][w + k % 3 - 1]);
        pending_[count] = {w, uint16_t(joins & (joins - 1))};
        count += (joins & (joins - 1)) != 0;
      }
    }
  }

 private:
  static constexpr int kWidest = 4096;  // the lists take about 40 bytes for each voxel of a row
  struct Pending {
    uint16_t w, joins;
  };
  struct Row {
    int64_t number = -1;
    std::vector<Word> keys;   // from the voxel before the first
    std::vector<Index> runs;  // the one that each voxel lies in
  };

  const Row& read(int64_t d, int64_t h) {
    Row& row = rows_[d % 2][h % 3];
    const int64_t number = d * labels_.height + h, width = labels_.width;
    if (std::exchange(row.number, number) == number) return row;
    row.keys.resize(padded_ + 2);
    row.runs.resize(width);
    const Word* const words = labels_.row<Word>(d, h);
    Word* const keys = row.keys.data() + 1;
    for_each_vector<kLanes<Word>>(width, [&](int64_t w) {
      store(keys + w, labels_.keys.template of<Word>(load<Vector<Word>>(words + w)));
    });
    Index* const runs = row.runs.data();
    for (int64_t w = 1; w < width; ++w) runs[w] = keys[w] != keys[w - 1];
    runs[0] = first_run_[number];
    std::partial_sum(runs, runs + width, runs);
    return row;
  }

  // Notes which of a row's three neighbours have each voxel's label, in `bit` and the next two.
  void compare(const Word* own, const Word* other, uint16_t bit) {
    uint16_t* const alike = alike_.data();
    for (int64_t w = 0, end = padded_; w < end; ++w) {
      const uint8_t same =
          (own[w] == other[w]) | (own[w] == other[w + 1]) << 1 | (own[w] == other[w + 2]) << 2;
      alike[w] |= same * bit;
    }
  }

  const Operand& labels_;
  const Index* first_run_;
  const int reach_;
  const bool of_background_;
  const int64_t padded_ = ceil_div<int64_t>(labels_.width, kVectorBytes) * kVectorBytes;
  Row rows_[2][3];
  std::vector<uint16_t> alike_;
  std::vector<Pending> pending_;
};

}  // namespace volops::VOLOPS_ISA::regions
