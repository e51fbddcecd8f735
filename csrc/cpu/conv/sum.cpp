// Adds feature maps up, each with its activation. One term makes it a change of layout.
#include "cpu/conv/tasks.h"

namespace volops::VOLOPS_ISA::conv::sum {

void run(Context& context, const NetworkJob& job) {
  constexpr int64_t kRun = 256;
  const int64_t voxels = job.target.voxels(), blocks = job.targets.count;
  for_each_task(context, job, ceil_div(voxels, kRun), 2 * kRun * kVoxel, [&](const Task& task) {
    const int64_t first = task.patch * kRun, count = lesser(kRun, voxels - first);
    float *const total = task.scratch, *const term = total + kRun * kVoxel;
    for (int64_t block = task.blocks.first; block < task.blocks.end; ++block) {
      read(task.source(block), first, count, total);
      for (int64_t other = block + blocks; other < job.sources.count; other += blocks) {
        read(task.source(other), first, count, term);
        for (int64_t i = 0; i < count * kVoxel; i += kWidth)
          store(total + i, load<Floats>(total + i) + load<Floats>(term + i));
      }
      task.write(block, first, count, total);
    }
  });
}

}  // namespace volops::VOLOPS_ISA::conv::sum
