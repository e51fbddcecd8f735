// Chooses the size of Winograd's patches, by a model of the cycles on a Zen 3 core. Tiles and
// patches sway the bits of the result, so the model is the same for every processor and any batch.
#include "cpu/conv/winograd.h"

namespace volops::VOLOPS_ISA::conv::winograd {
namespace {

constexpr int64_t kMostTiles = 32;

// A group of 1 or 2 rows takes as long as one of 4.
double rows_for(int64_t tiles) { return 4 * (tiles / 4 + __builtin_popcount(tiles % 4)); }

double points_of(const Plan& plan) {
  return plan.transforms[0]->points * plan.transforms[1]->points * plan.transforms[2]->points;
}

// One patch of these many tiles.
double cycles_of(const ConvJob& job, const Plan& plan, int64_t d, int64_t h, int64_t w) {
  const auto& [along_d, along_h, along_w] = plan.transforms;
  const double sources = job.sources.count, targets = job.targets.count, tiles = d * h * w;
  // Fewer than 8 rows would wait for the weights.
  const double rows = greater(rows_for(d * h * w), 8.0) + 2;
  // Starting a row of the input costs as much as 12 of its voxels.
  const double read = d * along_d->points * along_h->inputs(h) * (along_w->inputs(w) + 12);
  return points_of(plan) * (17 * rows * sources * targets + tiles * (6 * sources + 8 * targets)) +
         6 * read * sources;
}

// The last patch along each axis may be shorter.
double cycles_of(const ConvJob& job, const Plan& plan) {
  const int64_t *const grid = plan.patches.grid, *const size = plan.patches.size;
  double total = 0;
  for (int corner = 0; corner < 8; ++corner) {
    int64_t own[3];
    double count = 1;
    for (int a = 0; a < 3; ++a) {
      const bool is_last = corner >> a & 1;
      own[a] = is_last ? grid[a] % size[a] : size[a];
      count *= is_last ? own[a] > 0 : grid[a] / size[a];
    }
    if (count > 0) total += count * cycles_of(job, plan, own[0], own[1], own[2]);
  }
  return total;
}

}  // namespace

Plan plan_for(const ConvJob& job, int fours, Kept kept) {
  Plan plan{};
  double weights = job.sources.count * job.targets.count;
  for (int a = 0; a < 3; ++a) {
    plan.transforms[a] = &transform_for(job.axes[a], a + fours >= 3 ? 4 : 2);
    plan.patches.grid[a] = ceil_div<int64_t>(job.axes[a].out, plan.transforms[a]->outputs);
    weights *= plan.transforms[a]->weights;
  }
  const int64_t* const grid = plan.patches.grid;
  if (kept == Kept::kInput) {
    memcpy(plan.patches.size, grid, sizeof(plan.patches.size));
    const double rows = rows_for(plan.patches[0].places()), points = points_of(plan),
                 sources = job.sources.count, targets = job.targets.count;
    // Products that outgrow the second cache are slower to add to.
    const double each = points * rows > 4096 ? 23 : 19;
    plan.cycles =
        points * rows * (each * sources * targets + 20 * (sources + targets)) + 70 * weights;
    return plan;
  }
  Plan best{};
  auto& [d, h, w] = plan.patches.size;
  for (d = 1; d <= lesser(grid[0], kMostTiles); ++d) {
    for (h = 1; h <= lesser(grid[1], kMostTiles / d); ++h) {
      for (w = 1; w <= lesser(grid[2], kMostTiles / d / h); ++w) {
        plan.cycles = cycles_of(job, plan) + 250 * weights;
        if (best.cycles == 0 || plan.cycles < best.cycles) best = plan;
      }
    }
  }
  return best;
}

}  // namespace volops::VOLOPS_ISA::conv::winograd
