// Resizes labels. A thread marches along D with the corners of a few outputs in registers, and
// loads again only when it enters another cell.
#include "cuda/common/tiles.h"

namespace volops::cuda::vote::labels {
namespace {

constexpr int kRows = 2;

template <class Bits>
struct VoteInColumn {
  using Label = std::conditional_t<sizeof(Bits) == 8, int64_t, int>;
  View source, target;
  LinearRule rule;
  LabelOrder order;
  Tiles tiles;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const TileRows<kRows> rows(tile, target);
    const Between<int, float> w = rule.axis[2].between<float>(tile.w);
    Between<int, float> h[kRows];
    VOLOPS_UNROLL
    for (int r = 0; r < kRows; ++r) h[r] = rule.axis[1].between<float>(rows.row[r]);
    const Bits* const volume = tile.volume<Bits>(source);
    const Span<int> depths = tile.depths(target);
    Bits* results = tile.volume<Bits>(target) + depths.first * target.stride[D];
    Label corners[kRows][8] = {};
    bool alike[kRows] = {};
    const auto advance = [&](int depth) {
      const Bits* const plane = volume + depth * source.stride[D];
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r) {
        VOLOPS_UNROLL
        for (int k = 0; k < 4; ++k) {
          corners[r][k] = corners[r][k + 4];
          corners[r][k + 4] =
              order(fetch(plane, (k & 2 ? h[r].high : h[r].low) * int(source.stride[H]) +
                                     (k & 1 ? w.high : w.low) * int(source.stride[W])));
        }
        alike[r] = !differences(corners[r]);
      }
    };
    VOLOPS_KEEP_LOOP
    for (int od = depths.first, low = -1, high = -1; od < depths.end;
         ++od, results += target.stride[D]) {
      const Between<int, float> d = rule.axis[0].between<float>(od);
      VOLOPS_KEEP_LOOP
      while (low != d.low || high != d.high) {
        low = high;
        advance(high = high == d.low ? d.high : d.low);
      }
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r)
        *element_at(results, rows.at[r]) =
            order(Bits(alike[r] ? corners[r][0]
                                : vote_between(corners[r], d.fraction, h[r].fraction, w.fraction)));
    }
  }
};

}  // namespace

Verdict supports(const LinearJob& job) { return fits_tiles(job, job.rule); }

void run(Context& context, const LinearJob& job) {
  const Tiles tiles(job.target, job.channels_last, kRows, 32);
  with_width(job.dtype.bytes, [&](auto word) {
    launch(context, tiles.threads(),
           VoteInColumn<Signed<sizeof(word)>>{
               job.source, job.target, job.rule, {job.dtype.kind}, tiles});
  });
}

}  // namespace volops::cuda::vote::labels
