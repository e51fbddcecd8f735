#include "cpu/common/fortran_order.h"

#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {
namespace {

// The longest dimension other than W with this stride, or W if there is none.
Dim dim_with_stride(const View& view, int64_t stride) {
  Dim found = W;
  for (Dim dim : {N, C, D, H}) {
    if (view.stride[dim] == stride && view.size[dim] > 1 &&
        (found == W || view.size[dim] > view.size[found]))
      found = dim;
  }
  return found;
}

// The source's adjacent elements, which become rows of the target. A short dimension, such as the
// batch in Fortran order, would waste most of each cache line, so those that follow it join in.
struct Columns {
  std::vector<Dim> dims;
  int64_t count = 1;

  Columns(const View& view, int bytes) {
    for (Dim dim; count * bytes < 128 && (dim = dim_with_stride(view, count)) != W;) {
      const bool starves_threads = view.numel() / view.size[W] / count / view.size[dim] < 8;
      if (starves_threads && count * bytes >= kBlockBytes) break;
      dims.push_back(dim);
      count *= view.size[dim];
    }
  }

  bool has(Dim dim) const { return std::count(dims.begin(), dims.end(), dim); }

  int64_t place_in(const View& view, int64_t column) const {
    int64_t place = 0;
    for (Dim dim : dims) {
      place += column % view.size[dim] * view.stride[dim];
      column /= view.size[dim];
    }
    return place;
  }
};

void transpose_in_strips(Rows from, Rows to, int64_t rows, int64_t columns, int bytes) {
  constexpr int64_t kStrip = 32;  // rows that are read side by side
  for (int64_t first = 0; first < rows; first += kStrip) {
    // The hardware does not foresee rows that lie this far apart.
    for (int64_t row = first + kStrip; row < lesser(first + 2 * kStrip, rows); ++row) {
      for (int64_t at = 0; at < lesser<int64_t>(columns * bytes, 1024); at += 64)
        prefetch(from[row], at);
    }
    const int64_t start = greater<int64_t>(lesser(first, rows - kStrip), 0);
    transpose(from.from(start), {to.data + start * bytes, to.pitch}, lesser(kStrip, rows), columns,
              bytes);
  }
}

// For columns of several dimensions, whose rows in the target are not evenly spaced.
void transpose_by_tiles(Rows from, const Columns& columns, const View& to, int bytes,
                        Buffer& buffer) {
  constexpr int64_t kTile = 256;
  for (int64_t w = 0; w < to.size[W]; w += kTile) {
    const int64_t width = lesser(kTile, to.size[W] - w);
    for (int64_t first = 0; first < columns.count; first += kTile) {
      const int64_t count = lesser(kTile, columns.count - first);
      const Rows tile = buffer.rows(count, width * bytes);
      transpose_in_strips({from[w] + first * bytes, from.pitch}, tile, width, count, bytes);
      for (int64_t i = 0; i < count; ++i)
        copy_bytes(to.data + (columns.place_in(to, first + i) + w) * bytes, tile[i], width * bytes);
    }
  }
}

}  // namespace

Verdict is_permuted(const Problem& problem) {
  const View& source = problem.source;
  // A broadcast source may be far larger than its memory.
  return needs(!problem.channels_last && source.stride[W] > 1 && dim_with_stride(source, 1) != W &&
                   source.numel() <= source.reach(),
               "a source whose adjacent voxels run along another axis than W");
}

void copy_to_rows(const Context& context, const View& from, const View& to, int bytes) {
  const Columns columns(from, bytes);
  const int64_t width = from.size[W], sheets = from.numel() / columns.count / width;
  parallel(context, sheets, from.numel(), [&](int64_t first, int64_t end) {
    Buffer tile;
    for (int64_t sheet = first; sheet < end; ++sheet) {
      int64_t rest = sheet, read = 0, written = 0;
      for (Dim dim : {H, D, C, N}) {
        if (columns.has(dim)) continue;
        const int64_t index = rest % from.size[dim];
        read += index * from.stride[dim];
        written += index * to.stride[dim];
        rest /= from.size[dim];
      }
      const Rows source{from.data + read * bytes, from.stride[W] * bytes};
      View target = to;
      target.data += written * bytes;
      if (columns.dims.size() == 1) {
        transpose_in_strips(source, {target.data, to.stride[columns.dims[0]] * bytes}, width,
                            columns.count, bytes);
      } else {
        transpose_by_tiles(source, columns, target, bytes, tile);
      }
    }
  });
}

}  // namespace volops::VOLOPS_ISA
