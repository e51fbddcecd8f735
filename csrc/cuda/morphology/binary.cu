// A thread makes one voxel, and stops at the first tap that decides it.
#include "cuda/common/grid.h"

namespace volops::cuda::morphology::binary {
namespace {

struct Stencil {
  MorphologyJob job;
  AnyGrid grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    const MorphologyRule& rule = job.rule;
    const Point<int64_t> p = grid(thread);
    const uint8_t* const centre =
        reinterpret_cast<const uint8_t*>(job.source.data) + p.in(job.source);
    bool result = rule.every;
    for (int tap = 0; tap < rule.count && result == rule.every; ++tap) {
      bool inside = true;
      int64_t offset = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const int step = rule.taps[tap][axis];
        inside &= uint64_t(p.along(axis) + step) < uint64_t(job.source.size[D + axis]);
        offset += step * job.source.stride[D + axis];
      }
      result = inside ? fetch(centre + offset) != 0 : rule.beyond;
    }
    store_one(job.target.data, thread, uint8_t(result));
  }
};

}  // namespace

void run(Context& context, const MorphologyJob& job) {
  launch(context, job.target.numel(), Stencil{job, {job.target, job.channels_last}});
}

}  // namespace volops::cuda::morphology::binary
