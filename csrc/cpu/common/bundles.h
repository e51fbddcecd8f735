// Short NCDHW rows leave lanes idle and pay each plane's set-up for a few voxels. A bundle is
// several volumes taken as the channels of one, which Volumes transposes as it reads and commits.
#pragma once

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

inline Verdict can_bundle(const Problem& problem, int64_t size) {
  const View& source = problem.source;
  return has_dense_rows(problem) &
         needs(source.size[N] * source.size[C] >= size && source.has_even_volumes(),
               "more volumes, evenly spaced");
}

// Calls f(part, its first target element) on bundles of `size` volumes, then on those left over.
template <class F>
void for_each_bundle(const Problem& problem, int64_t size, F f) {
  const View& source = problem.source;
  const int64_t volumes = source.size[N] * source.size[C], bundled = volumes / size * size;
  const auto part = [&](int64_t first, int64_t end, int64_t channels) {
    Problem result = problem;
    result.channels_last = channels > 1;
    for (View* view : {&result.source, &result.target}) {
      const int64_t step = view->volume_step();
      view->data += first * step * problem.dtype.bytes;
      view->size[N] = (end - first) / channels;
      view->size[C] = channels;
      view->stride[N] = channels * step;
      view->stride[C] = step;
    }
    f(result, first * problem.target.voxels());
  };
  part(0, bundled, size);
  if (bundled < volumes) part(bundled, volumes, 1);
}

}  // namespace volops::VOLOPS_ISA
