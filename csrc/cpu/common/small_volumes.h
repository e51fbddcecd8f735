// Short NCDHW rows leave lanes idle and pay each plane's set-up for a few voxels. A bundle is
// several volumes taken as the channels of one, which Volumes transposes as it reads and commits.
#pragma once

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

inline Verdict can_bundle(const Problem& problem, int64_t least) {
  const View& source = problem.source;
  return has_dense_rows(problem) &
         needs(source.size[N] * source.size[C] >= least && source.has_even_volumes(),
               "more volumes, evenly spaced");
}

// Calls f(part, its first target element) on bundles of a multiple of `least` volumes, then on
// those left over.
template <class F>
void for_each_bundle(const Problem& problem, int64_t least, F f) {
  constexpr int64_t kPlaneLength = 2048;  // pays for a plane's set-up
  constexpr int64_t kLeastBundles = 16;   // to share among threads
  const View &source = problem.source, &target = problem.target;
  const int64_t volumes = source.size[N] * source.size[C],
                plane = greater(source.size[H] * source.size[W], target.size[H] * target.size[W]),
                size = least * clamp<int64_t>(kPlaneLength / plane / least, 1,
                                              greater<int64_t>(volumes / least / kLeastBundles, 1)),
                bundled = volumes / size * size;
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
  if (bundled < volumes) part(bundled, volumes, volumes - bundled < least ? 1 : volumes - bundled);
}

}  // namespace volops::VOLOPS_ISA
