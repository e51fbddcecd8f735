// Resizes labels. A small kernel tabulates the axes. A thread then sweeps along D with the corners
// of a few outputs in registers, and loads again only when it enters another cell.
#include "cuda/common/corner_vote.h"
#include "cuda/common/tiles.h"

namespace volops::cuda::label_resize::corner_vote {
namespace {

constexpr int kRows = 4;

// The two inputs around an output. The nearer comes first, which spares a selection.
struct alignas(16) Pair {
  int near, far;
  float weight[2];
};

struct FillPairs {
  LinearRule rule;
  Pair* table;  // D, then H, then W

  VOLOPS_HD void operator()(int64_t thread) const {
    const int i = int(thread), depth = int(rule.axis[0].out), height = int(rule.axis[1].out),
              along = (i >= depth) + (i >= depth + height);
    const auto [low, high, fraction] =
        rule.axis[along].between<float>(i - (along > 0) * depth - (along > 1) * height);
    table[i] = fraction < 0.5f ? Pair{low, high, {1 - fraction, fraction}}
                               : Pair{high, low, {fraction, 1 - fraction}};
  }
};

template <class Bits>
struct VoteInColumn {
  View source, target;
  const Pair* table;
  Ballot<Bits> ballot;
  Tiles tiles;

  // One plane's part in the vote of one output.
  struct Square {
    Label<Bits> corners[4];
    float own, other;  // the scores of its nearest label, in this plane and in the cell's other
  };

  VOLOPS_HD Pair look_up(int entry) const {
    return bit_cast<Pair>(Pack<int, 4>::fetch(reinterpret_cast<const int*>(table + entry)));
  }

  VOLOPS_HD Bits winner(const Square& near, const Square& far, const Pair& d,
                        const float (&in_plane)[4]) const {
    const float score = multiply_add(d.weight[0], near.own, d.weight[1] * near.other);
    if (score > kMajority) return Bits(near.corners[0]);
    Label<Bits> corners[8];
    float weights[8];
    VOLOPS_UNROLL
    for (int k = 0; k < 8; ++k) {
      corners[k] = (k < 4 ? near : far).corners[k % 4];
      weights[k] = d.weight[k / 4] * in_plane[k % 4];
    }
    return ballot.winner(corners, weights, corners[0], score);
  }

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const TileRows<kRows> rows(tile, target);
    const Pair w = look_up(int(target.size[D] + target.size[H]) + tile.w);
    Pair h[kRows];
    int places[kRows][4];
    float weights[kRows][4];
    VOLOPS_UNROLL
    for (int r = 0; r < kRows; ++r) {
      h[r] = look_up(int(target.size[D]) + rows.row[r]);
      VOLOPS_UNROLL
      for (int k = 0; k < 4; ++k) {
        places[r][k] = kept((k & 2 ? h[r].far : h[r].near) * int(source.stride[H]) +
                            (k & 1 ? w.far : w.near) * int(source.stride[W]));
        weights[r][k] = h[r].weight[k / 2] * w.weight[k % 2];
      }
    }
    const Bits* const volume = tile.volume<Bits>(source);
    const Span<int> depths = tile.depths(target);
    Bits* results = tile.volume<Bits>(target) + depths.first * target.stride[D];
    Square lower[kRows] = {}, upper[kRows] = {};
    VOLOPS_KEEP_LOOP
    for (int od = depths.first, low = -1, high = -1; od < depths.end;
         ++od, results += target.stride[D]) {
      const Pair d = look_up(od);
      const int wanted_low = lesser(d.near, d.far), wanted_high = greater(d.near, d.far);
      VOLOPS_KEEP_LOOP
      while (low != wanted_low || high != wanted_high) {
        low = high;
        high = high == wanted_low ? wanted_high : wanted_low;
        const Bits* const plane = volume + high * source.stride[D];
        VOLOPS_UNROLL
        for (int r = 0; r < kRows; ++r) {
          lower[r] = upper[r];
          VOLOPS_UNROLL
          for (int k = 0; k < 4; ++k) upper[r].corners[k] = fetch(plane, places[r][k]);
          upper[r].own = quick_score(upper[r].corners[0], upper[r].corners, weights[r]);
          upper[r].other = quick_score(upper[r].corners[0], lower[r].corners, weights[r]);
          lower[r].other = quick_score(lower[r].corners[0], upper[r].corners, weights[r]);
        }
      }
      const auto write = [&](const Square(&near)[kRows], const Square(&far)[kRows]) {
        VOLOPS_UNROLL
        for (int r = 0; r < kRows; ++r)
          *element_at(results, rows.at[r]) = winner(near[r], far[r], d, weights[r]);
      };
      d.near == low ? write(lower, upper) : write(upper, lower);
    }
  }
};

}  // namespace

Verdict supports(const LinearJob& job) { return fits_tiles(job, job.rule); }

void run(Context& context, const LinearJob& job) {
  const int64_t entries = job.target.size[D] + job.target.size[H] + job.target.size[W];
  Pair* const table = scratch_array<Pair>(context, entries);
  launch(context, entries, FillPairs{job.rule, table});
  const Tiles tiles(job, kRows, 32);
  with_width(job.dtype.bytes, [&](auto word) {
    using Bits = Signed<sizeof(word)>;
    launch(context, tiles.threads(),
           VoteInColumn<Bits>{job.source, job.target, table, Ballot<Bits>(job.dtype), tiles});
  });
}

}  // namespace volops::cuda::label_resize::corner_vote
