// The gradient of the input. A thread owns some channels or planes of it, and goes through all the
// outputs that touch those. So every voxel adds its terms in output order, with no atomics.
#pragma once

#include <numeric>

#include "cpu/warp/coordinates.h"

namespace volops::VOLOPS_ISA::warp {

// What one thread owns of a sample. `sums` has the target's layout.
template <class Total>
struct Part {
  Total* sums;
  Range channels, planes;
};

// Calls add(points, part) for each part of the target, and each run that may touch it.
template <class Run, class Total, class Add>
void sum_by_parts(Context& context, const WarpJob& job, Add add) {
  const View& target = job.target;
  const bool is_half = job.other_dtype.bytes == 2;
  Total* const sums =
      static_cast<Total*>(is_half ? context.scratch(target.numel() * sizeof(Total)) : target.data);
  const int64_t samples = target.size[N], channels = target.size[C], depth = target.size[D],
                runs = runs_in_sample(job.rule);
  const int64_t wanted = context.threads() / std::gcd<int64_t>(samples, context.threads());
  const int64_t groups = job.channels_last ? 1 : std::gcd(channels, wanted),
                slabs = lesser(wanted / groups, depth);
  parallel(
      context, samples * groups * slabs, 8 * job.source.numel() + target.numel(),
      [&](int64_t first, int64_t end) {
        Run points(job.rule, target);
        for (int64_t task = first; task < end; ++task) {
          const int64_t slab = task % slabs, group = task / slabs % groups,
                        n = task / slabs / groups;
          const Part<Total> part{sums + n * target.stride[N],
                                 {channels * group / groups, channels * (group + 1) / groups},
                                 {depth * slab / slabs, depth * (slab + 1) / slabs}};
          const auto for_each_stretch = [&](auto f) {
            for (int64_t c = part.channels.first; c < (job.channels_last ? 1 : part.channels.end);
                 ++c)
              f(target.offset<int64_t>(n, c, part.planes.first, 0, 0),
                part.planes.size() * target.stride[D]);
          };
          for_each_stretch([&](int64_t at, int64_t length) { std::fill_n(sums + at, length, 0); });
          for (int64_t run = n * runs; run < (n + 1) * runs; ++run) {
            if (points.seek(run, part.planes)) add(points, part);
          }
          if (!is_half) continue;
          for_each_stretch([&](int64_t at, int64_t length) {
            round_row(job.other_dtype, reinterpret_cast<const char*>(sums + at),
                      target.data + 2 * at, length);
          });
        }
      });
}

}  // namespace volops::VOLOPS_ISA::warp
