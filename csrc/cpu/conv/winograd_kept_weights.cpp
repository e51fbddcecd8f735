// Winograd convolution of a large volume. The weights are transformed first.
//
// A task transforms a patch of about 32 tiles along D. It then finishes one plane of points at a
// time, which fits the second cache.
#include "cpu/conv/lookahead.h"
#include "cpu/conv/winograd_tiles.h"

namespace volops::VOLOPS_ISA::conv::winograd {
namespace {

// Longer sums go in parts, since their error would grow with the channels.
constexpr int64_t kSummedBlocks = 4;

// One point's matrix product. Inputs and products are [block][tile][16], and weights are
// [target block][source block][16][16].
struct Product {
  int64_t tiles, sources, targets;
  int64_t point_stride;  // from these weights to those of the next point

  [[gnu::noinline]] void run(const float* inputs, const float* weights, float* products,
                             Lookahead& shared) const {
    Lookahead lookahead = shared;  // in registers
    const int64_t panel = sources * kSquare, block = tiles * kVoxel;
    for (int64_t target = 0; target < targets; ++target, products += block) {
      const float* const own = weights + target * panel;
      const float* coming = target + 1 < targets ? own + panel : weights + point_stride;
      for_each_row_group(tiles, [&](int64_t first, auto rows) VOLOPS_INLINE_LAMBDA {
        const float *input = inputs + first * kVoxel, *weight = own;
        do {
          const bool adds = weight != own;
          const float* const end = lesser(weight + kSummedBlocks * kSquare, own + panel);
          Sums<rows> sums;
          do {
            lookahead.fetch<kMostRows / 2>();
            VOLOPS_UNROLL
            for (int c = 0; c < kVoxel; ++c) {
              if (c % (32 / kMostRows) == 3)
                __builtin_prefetch(std::exchange(coming, coming + kVoxel), 0, 2);
              sums.add(weight + c * kVoxel, [&](int row) { return input[row * kVoxel + c]; });
            }
            input += block;
          } while ((weight += kSquare) != end);
          sums.store_to([&](int row) { return products + (first + row) * kVoxel; }, adds);
        } while (weight != own + panel);
      });
    }
    shared = lookahead;
  }
};

}  // namespace

void run_keeping_weights(Context& context, const ConvJob& job, const Plan& plan) {
  const int64_t sources = job.sources.count, targets = job.targets.count,
                point_weights = targets * sources * kSquare;
  const Tiles tiles(job, plan, sources, targets);
  const Transform &d = tiles.d, &h = tiles.h, &w = tiles.w;

  float* const weights = scratch<float>(context, d.weights * h.weights * w.weights * point_weights);
  const auto weights_at = [&](int i, int j, int k, int64_t target) {
    return weights + ((i * h.weights + j) * w.weights + k) * point_weights +
           target * sources * kSquare;
  };
  share(context, sources * targets, Tiles::kWeightScratch, [&](int64_t pair, float* scratch) {
    const int64_t source = pair % sources, target = pair / sources;
    tiles.transform_weights(source, target, scratch, [&](int i, int j, int k, const float* square) {
      copy_past_caches(square, kSquare, weights_at(i, j, k, target) + source * kSquare);
    });
  });

  // A point's products take the place of the inputs of the point before it.
  const Patch largest = plan.patches[0];
  const int64_t stride = spread(largest.places() * greater(sources, targets)),
                own_floats = tiles.scratch_floats() + (tiles.points_in_a_plane() + 1) * stride,
                floats = own_floats + Lookahead::floats(job, tiles.inputs_of(largest));
  for_each_task(context, job, plan.patches.count(), floats, [&](const Task& task) {
    const Patch patch = plan.patches[task.patch];
    const Patch next = tiles.inputs_of(plan.patches[task.patch + 1]).beyond(tiles.inputs_of(patch));
    Lookahead lookahead(task, job.axes, next, task.scratch + own_floats);
    const Product product{patch.places(), sources, task.blocks.size(), point_weights};
    float* const points = task.scratch + tiles.scratch_floats();
    tiles.read(&task.source(0), sources, patch, task.scratch);
    for (int i = 0; i < d.points; ++i) {
      tiles.to_points(i, sources, patch, task.scratch, points + stride, stride);
      float* point = points;
      for (int j = 0; j < h.points; ++j) {
        for (int k = 0; k < w.points; ++k, point += stride) {
          const float* const own =
              weights_at(d.weight_of(i), h.weight_of(j), w.weight_of(k), task.blocks.first);
          product.run(point + stride, own, point, lookahead);
        }
      }
      tiles.from_points(i, task.blocks.size(), patch, task.scratch, points, stride);
    }
    tiles.write(task, patch, task.scratch);
  });
}

}  // namespace volops::VOLOPS_ISA::conv::winograd
