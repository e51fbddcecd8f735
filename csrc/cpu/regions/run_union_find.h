// Connected components by union-find over the runs of each row (He, Chao and Suzuki, 2008).
//
// The volume is one sequence of bits, so 64 voxels decide at once which joins they need. A voxel
// need not join a neighbour that touches another neighbour with its label, since those two are
// joined anyway. That leaves about one join for each pair of runs that meet across a face. A root
// is always its component's first run, which makes the numbers the same for any threads.
#pragma once

#include <numeric>

#include "cpu/regions/each_volume.h"

namespace volops::VOLOPS_ISA::regions {

struct Step {
  int d, h, w;

  constexpr int axes() const { return (d != 0) + (h != 0) + (w != 0); }
  constexpr bool touches(Step other, int reach) const {
    const Step gap{d - other.d, h - other.h, w - other.w};
    return gap.h * gap.h < 2 && gap.w * gap.w < 2 && gap.axes() <= reach;
  }
};

// To the neighbours that come before a voxel. Those that touch the most others are asked first.
constexpr int kNeighbours = 13;
constexpr Step kEarlier[kNeighbours] = {
    {0, 0, -1},  {-1, 0, 0}, {0, -1, 0},   {-1, 0, -1}, {-1, 0, 1},  {-1, -1, 0}, {-1, 1, 0},
    {0, -1, -1}, {0, -1, 1}, {-1, -1, -1}, {-1, -1, 1}, {-1, 1, -1}, {-1, 1, 1}};

// Of the 64 from bit 0 on, those within a range.
VOLOPS_INLINE uint64_t bits_from(int64_t first, int64_t end) {
  const auto below = [](int64_t n) {
    return n <= 0 ? 0 : ~uint64_t(0) >> (64 - lesser<int64_t>(n, 64));
  };
  return below(end) & ~below(first);
}

// The same, for the first `count` of every `period`, where bit 0 lies `phase` into one.
VOLOPS_INLINE uint64_t periodic_bits(int64_t phase, int64_t period, int64_t count) {
  uint64_t bits = 0;
  for (int64_t first = -phase; first < 64; first += period) bits |= bits_from(first, first + count);
  return bits;
}

template <class Word, class Index>
class RunUnionFind {
 public:
  // It joins the background's runs, or else the labels', which must be dense.
  RunUnionFind(const Operand& labels, int reach, bool of_background)
      : labels_(labels),
        reach_(reach),
        of_background_(of_background),
        compares_(!of_background && labels.dtype.kind != Dtype::kBool),
        width_(labels.width),
        plane_(labels.height * width_),
        voxels_(labels.depth * plane_),
        count_(ceil_div<int64_t>(voxels_, 64)),
        space_(count_ + 2),
        chunks_(space_.data() + 1) {}

  // Returns the number of components.
  Index grow(const Threads& threads) {
    threads.share(count_, [&](int64_t first, int64_t end) {
      for (int64_t chunk = first; chunk < end; ++chunk) mark(chunk);
    });
    Index runs = 0;
    for (Chunk* chunk = chunks_; chunk <= chunks_ + count_; ++chunk)
      chunk->runs_before =
          std::exchange(runs, runs + __builtin_popcountll(chunk->starts & chunk->taken));
    parents_.reset(new Index[int64_t(runs) + 1]);
    // Threads take slabs of rows. What a slab's start has before it is joined afterwards.
    const int64_t seam = (labels_.depth > 1 ? plane_ : 0) + width_ + 1,
                  slabs = clamp<int64_t>(voxels_ / (2 * seam), 1, threads.size());
    const auto start = [&](int64_t slab) { return labels_.rows() * slab / slabs * width_; };
    threads.share(slabs, [&](int64_t first, int64_t end) {
      for (int64_t slab = first; slab < end; ++slab) {
        const Index first_run = runs_before(start(slab));
        std::iota(&parents_[first_run], &parents_[runs_before(start(slab + 1))], first_run);
        join_all({start(slab), start(slab + 1)}, start(slab));
      }
    });
    for (int64_t slab = 1; slab < slabs; ++slab) join_all({start(slab), start(slab) + seam}, 0);
    // A parent comes before its children, so it has its number by then.
    Index* const parents = parents_.get();
    Index count = parents[runs] = 0;
    for (Index run = 0; run < runs; ++run) {
      const Index parent = parents[run], is_root = -Index(parent == run);
      count -= is_root;
      parents[run] = (count & is_root) | (parents[parent] & ~is_root);
    }
    return count;
  }

  // Calls f(voxels, key, component) for the runs of some rows, with the voxels counted through the
  // volume. Components count from 1, and the runs that were not joined have 0.
  template <class F>
  VOLOPS_INLINE void visit(Range rows, F f) const {
    const Word* const words = labels_.row<Word>(0, 0);
    const LabelKeys keys = labels_.keys;
    const Index* component = &parents_[runs_before(rows.first * width_)];
    const bool of_background = of_background_;
    const int64_t end = rows.end * width_;
    int64_t start = rows.first * width_;
    const auto finish = [&](int64_t next) VOLOPS_INLINE_LAMBDA {
      const Word key = keys.of<Word>(words[start]);
      const bool is_taken = (key == 0) == of_background;
      f(Range{std::exchange(start, next), next}, key, *component & -Index(is_taken));
      component += is_taken;
    };
    for (int64_t at = start / 64 * 64; at < end; at += 64) {
      for (uint64_t starts = chunks_[at / 64].starts & bits_from(start + 1 - at, end - at); starts;
           starts &= starts - 1)
        finish(at + __builtin_ctzll(starts));
    }
    finish(end);
  }

 private:
  using V = Vector<Word>;

  struct Chunk {
    uint64_t starts, taken;  // of each run, and the voxels that are to be joined
    Index runs_before;       // that are taken
  };

  // test(a, b) compares a vector of voxels from `first` on with those that lie `offset` further.
  template <class Test>
  VOLOPS_INLINE uint64_t bits_where(int64_t first, int64_t offset, Test test) const {
    Word spare[2][64];
    const auto readable = [&](int64_t at, Word* copy) -> const Word* {
      const Word* const words = labels_.row<Word>(0, 0);
      if (at >= 0 && at + 64 <= voxels_) return words + at;
      for (int64_t i = 0; i < 64; ++i) copy[i] = words[clamp<int64_t>(at + i, 0, voxels_ - 1)];
      return copy;
    };
    const Word *const own = readable(first, spare[0]), *const other =
                                                           readable(first + offset, spare[1]);
    uint64_t bits = 0;
    VOLOPS_UNROLL
    for (int i = 0; i < 64; i += kLanes<Word>)
      bits |= uint64_t(lane_bits(test(load<V>(own + i), load<V>(other + i)))) << i;
    return bits;
  }

  // Those of `voxels` that equal their neighbour, or at least those that are `needed` too.
  VOLOPS_INLINE uint64_t equal_among(uint64_t voxels, uint64_t needed, int64_t first,
                                     int64_t offset) const {
    needed &= voxels;
    if (__builtin_popcountll(needed) >= int(sizeof(Word)))
      return voxels & bits_where(first, offset, [](V a, V b) { return a == b; });
    const Word* const words = labels_.row<Word>(0, 0) + first;
    uint64_t equal = 0;
    for (; needed; needed &= needed - 1) {
      const int i = __builtin_ctzll(needed);
      equal |= uint64_t(words[i] == words[i + offset]) << i;
    }
    return equal;
  }

  void mark(int64_t chunk) {
    const int64_t first = 64 * chunk;
    const auto mark_by = [&](auto key) {
      const uint64_t real = bits_from(0, voxels_ - first),
                     same = bits_where(first, -1, [=](V a, V b) { return key(a) == key(b); }),
                     zeros = bits_where(first, 0, [=](V a, V) { return key(a) == 0; });
      chunks_[chunk].starts = (~same | periodic_bits(first % width_, width_, 1)) & real;
      chunks_[chunk].taken = (of_background_ ? zeros : ~zeros) & real;
    };
    const LabelKeys keys = labels_.keys;
    if (labels_.dtype == kBool) return mark_by([](V v) { return V(v != 0); });
    labels_.dtype.floating() ? mark_by([=](V v) { return keys.of<Word>(v); })
                             : mark_by([](V v) { return v; });
  }

  VOLOPS_INLINE Index runs_before(int64_t voxel) const {
    const Chunk& chunk = chunks_[voxel >> 6];
    const uint64_t earlier = (uint64_t(1) << (voxel & 63)) - 1;
    return chunk.runs_before + __builtin_popcountll(chunk.starts & chunk.taken & earlier);
  }

  VOLOPS_INLINE uint64_t taken_from(int64_t voxel) const {
    const Chunk* const chunk = chunks_ + (voxel >> 6);
    return chunk[0].taken >> (voxel & 63) | chunk[1].taken << 1 << (63 - (voxel & 63));
  }

  // Joins these voxels to their earlier neighbours, as far back as `limit`.
  void join_all(Range voxels, int64_t limit) {
    (this->*(reach_ == 1   ? &RunUnionFind::join_chunks<1>
             : reach_ == 2 ? &RunUnionFind::join_chunks<2>
                           : &RunUnionFind::join_chunks<3>))(voxels, limit);
  }

  template <int Reach>
  VOLOPS_FLATTEN void join_chunks(Range voxels, int64_t limit) {
    for (int64_t at = voxels.first / 64 * 64; at < voxels.end; at += 64) {
      const Chunk& chunk = chunks_[at / 64];
      const uint64_t own = chunk.taken & bits_from(voxels.first - at, voxels.end - at);
      if (!own) continue;
      // The voxels that have no neighbour before or after them along each axis.
      const int64_t in_plane = at % plane_, in_row = in_plane % width_;
      const uint64_t first_d = bits_from(0, plane_ - at),
                     first_h = periodic_bits(in_plane, plane_, width_),
                     last_h = Reach > 1
                                  ? periodic_bits((in_plane + width_) % plane_, plane_, width_)
                                  : 0,
                     first_w = periodic_bits(in_row, width_, 1),
                     last_w = first_w >> 1 | uint64_t(Reach > 1 && (in_row + 64) % width_ == 0)
                                                 << 63;
      uint64_t alike[kNeighbours] = {own & ~chunk.starts};
      VOLOPS_UNROLL
      for (int k = 1; k < kNeighbours; ++k) {
        const Step step = kEarlier[k];
        if (step.axes() > Reach) continue;
        const uint64_t within = own & ~((step.d ? first_d : 0) |
                                        (step.h < 0 ? first_h
                                         : step.h   ? last_h
                                                    : 0) |
                                        (step.w < 0 ? first_w
                                         : step.w   ? last_w
                                                    : 0));
        uint64_t covered = 0;
        VOLOPS_UNROLL
        for (int j = 0; j < k; ++j) covered |= step.touches(kEarlier[j], Reach) ? alike[j] : 0;
        if (!(k > 2 ? within & ~covered : within)) continue;
        const int64_t offset = step.d * plane_ + step.h * width_ + step.w;
        alike[k] = within & taken_from(at + offset);
        if (compares_) alike[k] = equal_among(alike[k], k > 2 ? ~covered : ~0, at, offset);
        if (Reach == 1) covered = alike[k] << 1 & alike[0];  // the voxel before made that join
        for (uint64_t joins = alike[k] & ~covered & bits_from(limit - at - offset, 64); joins;
             joins &= joins - 1) {
          const int64_t next = at + __builtin_ctzll(joins) + 1;
          join(runs_before(next) - 1, runs_before(next + offset) - 1);
        }
      }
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
  const bool of_background_, compares_;
  const int64_t width_, plane_, voxels_, count_;
  std::vector<Chunk> space_;  // with an empty one at either end
  Chunk* const chunks_;
  std::unique_ptr<Index[]> parents_;
};

}  // namespace volops::VOLOPS_ISA::regions
