// Cuts the target into cache-sized blocks and shares them among threads.
#pragma once

#include "cpu/common/rows.h"

namespace volops::VOLOPS_ISA {

// Calls f(first, end) on parts of [0, count). `elements` is the work in all of it.
template <class F>
void parallel(const Context& context, int64_t count, int64_t elements, F f) {
  constexpr int64_t kElementsWorthAThread = 16384;
  const int64_t grain = ceil_div(kElementsWorthAThread, greater<int64_t>(elements / count, 1));
  context.parallel(
      count, grain,
      [](int64_t first, int64_t end, void* state) { (*static_cast<F*>(state))(first, end); }, &f);
}

// Calls f(group, range) for the pieces of [first, end) in a list of groups of `size` items.
template <class F>
void for_each_group(int64_t first, int64_t end, int64_t size, F f) {
  for (int64_t group = first / size; group * size < end; ++group) {
    f(group, Range{greater<int64_t>(first - group * size, 0), lesser(end - group * size, size)});
  }
}

// Calls f(n, c, d, h) for every row of a view.
template <class F>
void for_each_row(const Context& context, const View& view, F f) {
  const int64_t* size = view.size;
  parallel(context, view.numel() / size[W], 8 * view.numel(), [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) {
      const int64_t plane = row / size[H], volume = plane / size[D];
      f(volume / size[C], volume % size[C], plane % size[D], row % size[H]);
    }
  });
}

inline Verdict has_dense_rows(const Problem& problem) {
  return needs(!problem.channels_last && problem.source.stride[W] == 1, "NCDHW with dense rows");
}

struct Block {
  int64_t volume;
  Range d, h, w;
};

// Each thread makes a worker and calls it on its blocks. Blocks of one W range come together, so
// that its plan is made once. `shared` counts the outputs that a window overlaps along each axis:
// blocks are several times that long, to keep repeated work small.
template <class MakeWorker>
void for_each_block(const Context& context, const Volumes& source, const Volumes& target,
                    int64_t voxel_bytes, const int64_t (&shared)[3], MakeWorker make_worker) {
  constexpr int64_t kRowBytes = 16 << 10, kPlaneBytes = 96 << 10;
  const int64_t most_planes = 2048 + 8 * shared[0];
  const int64_t depth = target.size(0), height = target.size(1), width = target.size(2),
                volumes = target.count();
  const auto even_part = [](int64_t size, int64_t wanted) {
    return ceil_div(size, greater<int64_t>(size / wanted, 1));
  };
  const int64_t column_bytes = voxel_bytes * greater<int64_t>(source.size(2) / width, 1);
  const int64_t tile = even_part(width, greater(kRowBytes / column_bytes, 8 * shared[2] + 1));
  const int64_t tiles = ceil_div(width, tile);
  const int64_t row_bytes = tile * column_bytes * greater<int64_t>(source.size(1) / height, 1);
  const int64_t bands_for_threads =
      ceil_div<int64_t>(2 * context.threads() - 1, tiles * volumes * depth);
  const int64_t band = even_part(height, lesser(greater(kPlaneBytes / row_bytes, 8 * shared[1] + 4),
                                                ceil_div(height, bands_for_threads)));
  const int64_t bands = ceil_div(height, band);
  const int64_t voxels =
      greater(depth * height * width, source.size(0) * source.size(1) * source.size(2));
  parallel(context, tiles * volumes * bands * depth, voxels * volumes * source.channels(),
           [&](int64_t first, int64_t end) {
             auto worker = make_worker();
             for_each_group(first, end, depth, [&](int64_t group, Range d) {
               const int64_t h = group % bands * band, w = group / bands / volumes * tile;
               for (int64_t plane = d.first; plane < d.end; plane += most_planes) {
                 worker(Block{group / bands % volumes,
                              {plane, lesser(plane + most_planes, d.end)},
                              {h, lesser(h + band, height)},
                              {w, lesser(w + tile, width)}});
               }
             });
           });
}

}  // namespace volops::VOLOPS_ISA
