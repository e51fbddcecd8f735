// Gathering. A thread copies eight rows of a column, and loads again only for a new plane.
#include "cuda/common/tiles.h"

namespace volops::cuda::gather::plane_sweep {
namespace {

constexpr int kRows = 8;

// `Columns` neighbours along W share one store.
template <class Word, int Columns>
struct Copy {
  static constexpr int kMostRegisters = 64;
  View source, target;  // the target counts in packs of columns
  LinearRule rule;
  Tiles tiles;

  VOLOPS_HD void operator()(int64_t thread) const {
    using Stored = Pack<Word, Columns>;
    const Tile tile = tiles.at(thread);
    const TileRows<kRows> rows(tile, target);
    int row[kRows], column[Columns];
    VOLOPS_UNROLL
    for (int r = 0; r < kRows; ++r) row[r] = rows.row[r];
    VOLOPS_UNROLL
    for (int i = 0; i < Columns; ++i) column[i] = tile.w * Columns + i;
    rule.axis[1].to_sources(row);
    rule.axis[2].to_sources(column);

    const Word* const volume = tile.volume<Word>(source);
    const Span<int> depths = tile.depths(target);
    Stored* results = tile.volume<Stored>(target) + depths.first * target.stride[D];
    Stored values[kRows] = {};
    VOLOPS_KEEP_LOOP
    for (int od = depths.first, loaded = -1; od < depths.end; ++od, results += target.stride[D]) {
      if (const int d = rule.axis[0].source(od); d != loaded) {
        const Word* const plane = volume + (loaded = d) * source.stride[D];
        VOLOPS_UNROLL
        for (int r = 0; r < kRows; ++r) {
          VOLOPS_UNROLL
          for (int i = 0; i < Columns; ++i)
            values[r].lane[i] =
                fetch(plane, row[r] * int(source.stride[H]) + column[i] * int(source.stride[W]));
        }
      }
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r) values[r].store(element_at(results, rows.at[r]), 0);
    }
  }
};

// Counts a dimension that lies densely in units of `size` elements.
View in_units(View view, Dim dim, int size) {
  for (int64_t& stride : view.stride) stride /= size;
  view.size[dim] /= size;
  view.stride[dim] = 1;
  return view;
}

template <class Word, int Columns>
void copy(Context& context, const LinearJob& job, int64_t outputs) {
  const View target = Columns > 1 ? in_units(job.target, W, Columns) : job.target;
  const Tiles tiles(outputs, target, job.channels_last, kRows, 16);
  launch(context, tiles.threads(), Copy<Word, Columns>{job.source, target, job.rule, tiles});
}

}  // namespace

Verdict supports(const LinearJob& job) { return fits_tiles(job, job.rule); }

void run(Context& context, const LinearJob& given) {
  // Neighbouring channels move as one word. Eight words of 8 bytes keep enough in flight.
  LinearJob job = given;
  int bytes = job.dtype.bytes;
  const int64_t outputs = job.target.numel();
  const auto can_double = [&] {
    return 2 * kRows * bytes / job.dtype.bytes <= most_outputs_per_thread(outputs);
  };
  for (; job.channels_last && bytes < 8 && can_double() && packs_along(C, job.source, 2, bytes);
       bytes *= 2) {
    job.source = in_units(job.source, C, 2);
    job.target = in_units(job.target, C, 2);
  }
  with_width(bytes, [&](auto word) {
    using Word = decltype(word);
    if constexpr (sizeof(Word) <= 2) {
      if (can_double() && packs_along(W, job.target, 2, bytes))
        return copy<Word, 2>(context, job, outputs);
    }
    copy<Word, 1>(context, job, outputs);
  });
}

}  // namespace volops::cuda::gather::plane_sweep
