// Connected components by union-find over voxels (Komura, 2015). A union always keeps the lower
// root, so a root is its component's first voxel, in whatever order the threads run. A voxel costs
// 4 or 8 bytes, and at most one union with each of its 13 earlier neighbours.
#pragma once

#include "cuda/regions/each_volume.h"

namespace volops::cuda::regions {

// Calls f(neighbour) for the first `count` of the 27 places around a voxel that `reach` allows.
template <class F>
VOLOPS_HD void for_each_neighbour(const Labels& labels, const Voxel& p, int reach, int count, F f) {
  VOLOPS_KEEP_LOOP
  for (int k = 0; k < count; ++k) {
    const int d = k / 9 - 1, h = k / 3 % 3 - 1, w = k % 3 - 1;
    const Voxel q{p.n, p.c, p.d + d, p.h + h, p.w + w};
    if (d * d + h * h + w * w <= reach && labels.holds(q)) f(q);
  }
}

// Voxels are numbered through all volumes, in NCDHW order. Once it has grown, each holds its root,
// and a root holds a negative number: -1 at first, and then whatever the task keeps there.
template <class I>
struct Forest {
  static constexpr I kMarked = I(uint64_t(1) << (8 * sizeof(I) - 1));
  Labels labels;
  View layout;
  AnyGrid grid;
  I* parents;
  int reach;
  bool of_background;  // or else of the labels

  VOLOPS_HD bool takes(uint64_t key) const { return (key == 0) == of_background; }
  VOLOPS_HD I root(int64_t i) const { return parents[i] < 0 ? I(i) : parents[i]; }

  // For while it grows. Pointing a voxel at its grandparent keeps it in its tree, whatever other
  // threads do meanwhile, since only roots are joined.
  VOLOPS_HD I find(I i, bool shortens) const {
    const volatile I* const live = parents;
    for (I parent = live[i]; parent != i && parent >= 0; parent = live[i]) {
      if (const I above = shortens ? live[parent] : parent; above < parent)
        atomic_min(parents + i, above);
      i = parent;
    }
    return i;
  }

  VOLOPS_HD void join(I a, I b) const {
    while (true) {
      a = find(a, true);
      b = find(b, true);
      const I high = greater(a, b);
      if (a == b || atomic_replace(parents + high, high, lesser(a, b)) == high) return;
    }
  }
};

template <class I>
struct Grow {
  enum Step { kPlant, kJoin, kFlatten };
  Forest<I> forest;
  Step step;

  VOLOPS_HD void operator()(int64_t thread) const {
    const I i = I(thread);
    if (step == kFlatten) {
      const I root = forest.find(i, false);
      forest.parents[i] = root == i ? -1 : root;
      return;
    }
    const Voxel p = forest.grid(thread);
    const uint64_t key = forest.labels(p);
    if (step == kPlant) forest.parents[i] = i;
    if (step == kPlant || !forest.takes(key)) return;
    for_each_neighbour(forest.labels, p, forest.reach, 13, [&](const Voxel& q) {
      if (forest.labels(q) == key) forest.join(i, I(q.in(forest.layout)));
    });
  }
};

template <class I>
Forest<I> grow_forest(Context& context, const ComponentsJob& job) {
  const View layout = View::dense(nullptr, job.source.size, false);
  const Forest<I> forest{{job.source, job.dtype},
                         layout,
                         {layout, false},
                         scratch_array<I>(context, layout.numel()),
                         job.reach,
                         job.task == ComponentsJob::kFillHoles};
  for (const auto step : {Grow<I>::kPlant, Grow<I>::kJoin, Grow<I>::kFlatten})
    launch(context, layout.numel(), Grow<I>{forest, step});
  return forest;
}

}  // namespace volops::cuda::regions
