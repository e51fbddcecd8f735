// Winograd convolution of a small volume with many channels, whose transformed weights would be
// far larger than its input. The whole input is transformed first, as one patch.
//
// A task makes one block of the target. It uses each square of weights as soon as it has made it,
// so none leaves the first cache.
#include "cpu/conv/winograd_tiles.h"

namespace volops::VOLOPS_ISA::conv::winograd {
namespace {

[[gnu::noinline]] void multiply(const float* inputs, int64_t tiles, const float* square,
                                float* products, bool adds) {
  for_each_row_group(tiles, [&](int64_t first, auto rows) VOLOPS_INLINE_LAMBDA {
    const float* const input = inputs + first * kVoxel;
    Sums<rows> sums;
    VOLOPS_UNROLL
    for (int c = 0; c < kVoxel; ++c) {
      if (c < rows) __builtin_prefetch(input + (c + 32) * kVoxel, 0, 2);
      sums.add(square + c * kVoxel, [&](int row) { return input[row * kVoxel + c]; });
    }
    sums.store_to([&](int row) { return products + (first + row) * kVoxel; }, adds);
  });
}

}  // namespace

void run_keeping_input(Context& context, const ConvJob& job, const Plan& plan) {
  const Tiles tiles(job, plan, 1, 1);
  const Transform &d = tiles.d, &h = tiles.h, &w = tiles.w;
  const Patch patch = plan.patches[0];
  const int64_t sources = job.sources.count, blocks = job.source.size[N] * sources,
                stride = spread(patch.places()), plane = tiles.points_in_a_plane() * stride,
                block = d.points * plane;

  float* const inputs = scratch<float>(context, blocks * block);  // [block][point][tile][16]
  share(context, blocks, tiles.scratch_floats(), [&](int64_t source, float* scratch) {
    tiles.read(job.sources.blocks + source, 1, patch, scratch);
    for (int i = 0; i < d.points; ++i)
      tiles.to_points(i, 1, patch, scratch, inputs + source * block + i * plane, stride);
  });

  const int64_t floats = block + greater(Tiles::kWeightScratch, tiles.scratch_floats());
  const auto make_block = [&](const Task& task) {
    float *const products = task.scratch, *const scratch = products + block;
    for (int64_t source = 0; source < sources; ++source) {
      const float* const own = inputs + (task.sample * sources + source) * block;
      const auto use = [&](int i, int j, int k, const float* square) {
        for (int z = i; z < d.end_of(i); ++z) {
          for (int y = j; y < h.end_of(j); ++y) {
            for (int x = k; x < w.end_of(k); ++x) {
              const int64_t point = z * plane + (y * w.points + x) * stride;
              multiply(own + point, patch.places(), square, products + point, source > 0);
            }
          }
        }
      };
      tiles.transform_weights(source, task.blocks.first, scratch, use);
    }
    for (int i = 0; i < d.points; ++i)
      tiles.from_points(i, 1, patch, scratch, products + i * plane, stride);
    tiles.write(task, patch, scratch);
  };
  for_each_task(context, job, 1, floats, make_block, Grouping::kNone);
}

}  // namespace volops::VOLOPS_ISA::conv::winograd
