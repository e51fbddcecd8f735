#include "cpu/common/permuted.h"

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {
namespace {

// The longest dimension other than W whose elements are adjacent, or W if there is none.
Dim adjacent_dim(const View& view) {
  Dim found = W;
  for (Dim dim : {N, C, D, H}) {
    if (view.stride[dim] == 1 && (found == W || view.size[dim] > view.size[found])) found = dim;
  }
  return found;
}

}  // namespace

Verdict is_permuted(const Problem& problem) {
  const View& source = problem.source;
  // A broadcast source may be far larger than its memory.
  return needs(!problem.channels_last && source.stride[W] > 1 && adjacent_dim(source) != W &&
                   source.numel() <= source.reach(),
               "a source whose adjacent voxels run along another axis than W");
}

void copy_to_rows(const Context& context, const View& from, const View& to, int bytes) {
  constexpr int64_t kStrip = 32;  // rows that are read side by side
  const Dim across = adjacent_dim(from);
  const int64_t columns = from.size[across], width = from.size[W],
                sheets = from.numel() / columns / width;
  parallel(context, sheets, from.numel(), [&](int64_t first, int64_t end) {
    for (int64_t sheet = first; sheet < end; ++sheet) {
      int64_t rest = sheet, read = 0, written = 0;
      for (Dim dim : {H, D, C, N}) {
        if (dim == across) continue;
        const int64_t index = rest % from.size[dim];
        read += index * from.stride[dim];
        written += index * to.stride[dim];
        rest /= from.size[dim];
      }
      const Rows source{from.data + read * bytes, from.stride[W] * bytes};
      for (int64_t w = 0; w < width; w += kStrip) {
        // The hardware does not foresee rows that lie this far apart.
        for (int64_t row = w + kStrip; row < lesser(w + 2 * kStrip, width); ++row) {
          for (int64_t at = 0; at < lesser<int64_t>(columns * bytes, 1024); at += 64)
            prefetch(source[row], at);
        }
        const int64_t start = greater<int64_t>(lesser(w, width - kStrip), 0);
        transpose(source.from(start),
                  {to.data + (written + start) * bytes, to.stride[across] * bytes},
                  lesser(kStrip, width), columns, bytes);
      }
    }
  });
}

}  // namespace volops::VOLOPS_ISA
