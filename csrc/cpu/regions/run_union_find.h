// Connected components by union-find over the runs of each row (He, Chao and Suzuki, 2008).
//
// A run is its end and its parent, so it takes 8 bytes, and its label is read from the volume. A
// root is always its component's first run, which makes the numbers the same for any threads. The
// cost is one read of the volume, and a near constant for each pair of runs that touch.
#pragma once

#include <numeric>

#include "cpu/regions/noisy_rows.h"

namespace volops::VOLOPS_ISA::regions {

// Calls f(planes back, rows on, slack) for the rows before one that hold its neighbours. A
// neighbour may lie `slack` voxels further along W.
template <class F>
VOLOPS_INLINE void for_each_earlier_row(int reach, F f) {
  f(0, -1, reach >= 2);
  f(1, 0, reach >= 2);
  if (reach < 2) return;
  f(1, -1, reach == 3);
  f(1, 1, reach == 3);
}

template <class Word, class Index>
class RunUnionFind {
 public:
  // It joins the background's runs, or else the labels'.
  RunUnionFind(const Operand& labels, int reach, bool of_background)
      : labels_(labels),
        reach_(reach),
        of_background_(of_background),
        first_run_(labels.rows() + 1) {}

  // Returns the number of components.
  Index grow(const Threads& threads) {
    const int64_t rows = labels_.rows(),
                  slabs = lesser<int64_t>(threads.size(), ceil_div(labels_.depth, int64_t(2)));
    threads.share(rows, [&](int64_t first, int64_t end) {
      for (int64_t row = first; row < end; ++row) first_run_[row + 1] = count_runs(row);
    });
    std::partial_sum(first_run_.begin(), first_run_.end(), first_run_.begin());
    ends_ = reinterpret_cast<int*>(end_space_.rows(1, first_run_[rows] * sizeof(int)).data);
    parents_ =
        reinterpret_cast<Index*>(parent_space_.rows(1, first_run_[rows] * sizeof(Index)).data);
    // Threads take slabs of planes, and the faces between those are joined afterwards.
    const auto first_plane = [&](int64_t slab) { return labels_.depth * slab / slabs; };
    threads.share(slabs, [&](int64_t first, int64_t end) {
      for (int64_t slab = first; slab < end; ++slab) {
        for (int64_t d = first_plane(slab); d < first_plane(slab + 1); ++d) {
          list_plane(d);
          join_plane(d, true, d > first_plane(slab));
        }
      }
    });
    for (int64_t slab = 1; slab < slabs; ++slab) join_plane(first_plane(slab), false, true);
    // A parent comes before its children, so it has its number by then. Noise would defeat
    // branches.
    Index count = 0;
    for (Index run = 0; run < first_run_[rows]; ++run) {
      const Index parent = parents_[run];
      const Index is_root = -Index(parent == run), is_joined = -Index(parent >= 0);
      count -= is_root;
      parents_[run] = ((count & is_root) | (parents_[parent & is_joined] & ~is_root)) & is_joined;
    }
    return count;
  }

  // Calls f(voxels, key, component) for the runs of a row. Components count from 1, and the runs
  // that were not joined have 0.
  template <class F>
  VOLOPS_INLINE void visit(int64_t row, F f) const {
    const Word* const words = labels_.row<Word>(row);
    const LabelKeys keys = labels_.keys;
    int64_t start = 0;
    for (Index run = first_run_[row], end = first_run_[row + 1]; run < end; start = ends_[run++])
      f(Range{start, ends_[run]}, keys.of<Word>(words[start]), parents_[run]);
  }

 private:
  static constexpr int kPairs = 256;
  struct Pair {
    Index run, other;
  };

  Index count_runs(int64_t row) const {
    Index count = 1;
    for_each_change_word(
        labels_.row<Word>(row), labels_.width, labels_.keys,
        [&](int64_t, uint64_t changes) { count += __builtin_popcountll(changes); });
    return count;
  }

  void list_plane(int64_t d) {
    Index run = first_run_[d * labels_.height];
    for (int64_t h = 0; h < labels_.height; ++h) {
      for_each_run(labels_.row<Word>(d, h), labels_.width, labels_.keys,
                   [&](Range voxels, Word key) {
                     ends_[run] = int(voxels.end);
                     parents_[run] = (key == 0) == of_background_ ? run : -1;
                     ++run;
                   });
    }
  }

  void join_plane(int64_t d, bool within, bool with_last) {
    Pair pairs[kPairs + 3];
    NoisyRows<Word, Index> noisy(labels_, first_run_.data(), reach_, of_background_);
    for (int64_t h = 0; h < labels_.height; ++h) {
      const int64_t row = d * labels_.height + h;
      if (noisy.suits(first_run_[row + 1] - first_run_[row])) {
        noisy.join_row(d, h, within, with_last, [&](Index a, Index b) { join(a, b); });
        continue;
      }
      for_each_earlier_row(reach_, [&](int back, int on, int slack) {
        if ((back ? with_last : within) && h + on >= 0 && h + on < labels_.height)
          slack ? join_rows<true>(d, h, d - back, h + on, pairs)
                : join_rows<false>(d, h, d - back, h + on, pairs);
      });
    }
  }

  // Walks along both rows, from one end of a run to the next, and lists the runs that touch. It has
  // no branch on the labels. Runs touch diagonally only where one ends in both rows.
  template <bool Diagonally>
  void join_rows(int64_t d, int64_t h, int64_t other_d, int64_t other_h, Pair* pairs) {
    const Word *const words = labels_.row<Word>(d, h), *const other_words =
                                                           labels_.row<Word>(other_d, other_h);
    const int *const ends = ends_, width = int(labels_.width);
    const LabelKeys keys = labels_.keys;
    const bool of_background = of_background_;
    Index run = first_run_[d * labels_.height + h],
          other = first_run_[other_d * labels_.height + other_h];
    Word key = keys.of<Word>(words[0]), other_key = keys.of<Word>(other_words[0]);
    for (int w = 0, count = 0; w < width; count = 0) {
      const auto offer = [&](bool touch, Index a, Word a_key, Index b, Word b_key) {
        pairs[count] = {a, b};
        count += touch & (a_key == b_key) & ((a_key == 0) == of_background);
      };
      while (count < kPairs) {
        offer(true, run, key, other, other_key);
        const int end = ends[run], other_end = ends[other];
        if ((w = lesser(end, other_end)) == width) break;
        const Word next = keys.of<Word>(words[w]), other_next = keys.of<Word>(other_words[w]);
        if (Diagonally) {
          offer(end == other_end, run + 1, next, other, other_key);
          offer(end == other_end, run, key, other + 1, other_next);
        }
        run += end == w;
        other += other_end == w;
        key = next;
        other_key = other_next;
      }
      for (int i = 0; i < count; ++i) join(pairs[i].run, pairs[i].other);
    }
  }

  // Two steps reach nearly every root, since a join points both its runs there.
  Index root_of(Index run) {
    run = parents_[parents_[run]];
    while (parents_[run] != run) {
      parents_[run] = parents_[parents_[run]];
      run = parents_[run];
    }
    return run;
  }

  void join(Index run, Index other) {
    const Index a = root_of(run), b = root_of(other);
    parents_[run] = parents_[other] = parents_[a] = parents_[b] = lesser(a, b);
  }

  const Operand& labels_;
  const int reach_;
  const bool of_background_;
  std::vector<Index> first_run_;
  int* ends_ = nullptr;
  Index* parents_ = nullptr;
  Buffer end_space_, parent_space_;
};

}  // namespace volops::VOLOPS_ISA::regions
