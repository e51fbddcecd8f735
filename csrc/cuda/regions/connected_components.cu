// Numbers components, or cleans a label map by them. Each task leaves its verdict on a component at
// the root, and a last pass looks it up for every voxel.
#include "cuda/regions/prefix_sums.h"
#include "cuda/regions/union_find.h"

namespace volops::cuda::regions::connected_components {
namespace {

using Task = ComponentsJob::Task;

// Counts the roots of each piece. After the prefix sums, it gives each root -1 - its number.
template <class I>
struct NumberRoots {
  Forest<I> forest;
  Pieces pieces;
  int64_t *starts, *counts;  // the second is null in the first pass
  int64_t pieces_in_volume;

  VOLOPS_HD void operator()(int64_t thread) const {
    const int64_t volume = thread / pieces_in_volume,
                  base = counts ? starts[volume * pieces_in_volume] : 0;
    int64_t number = counts ? starts[thread] - base : 0;
    pieces.for_each_run(
        thread, [&](const Voxel& p) { return p.w; },
        [&](const Voxel& p, int64_t, int64_t) {
          I& parent = forest.parents[p.in(forest.layout)];
          if (parent >= 0 || !forest.labels(p)) return;
          ++number;
          if (counts) parent = I(-1 - number);
        });
    if (!counts) starts[thread] = number;
    if (counts && (thread + 1) % pieces_in_volume == 0) counts[volume] = number;
  }
};

// A root gets -1 - its size.
template <class I>
struct AddSizes {
  Forest<I> forest;
  Pieces pieces;

  VOLOPS_HD void operator()(int64_t thread) const {
    pieces.for_each_run(
        thread,
        [&](const Voxel& p) { return forest.labels(p) ? forest.root(p.in(forest.layout)) : -1; },
        [&](const Voxel&, int64_t length, int64_t root) {
          if (root >= 0) atomic_add(forest.parents + root, I(-length));
        });
  }
};

// A hash table for each volume has a slot for each label, with 1 + one of its roots.
template <class I>
struct LabelTable {
  Forest<I> forest;
  I* roots;
  int64_t slots;  // of one volume

  // A root that is not marked has its size.
  VOLOPS_HD I size_of(int64_t voxel) const {
    const I own = forest.parents[voxel];
    return own >= -1 || own == forest.kMarked ? 0 : -1 - own;
  }

  // Takes a free slot if the label has none.
  VOLOPS_HD int64_t slot_of(int64_t root) const {
    const Voxel p = forest.grid(root);
    const uint64_t key = forest.labels(p), mixed = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
    const int64_t first = forest.labels.volume(p) * slots;
    for (int64_t slot = int64_t((mixed ^ mixed >> 32) % uint64_t(slots));;
         slot = slot + 1 < slots ? slot + 1 : 0) {
      I held = roots[first + slot];
      if (!held) held = atomic_replace(roots + first + slot, I(0), I(root + 1));
      if (!held || forest.labels(forest.grid(held - 1)) == key) return first + slot;
    }
  }
};

// One round marks the largest root of each label that is not marked yet.
template <class I>
struct ElectLargest {
  LabelTable<I> table;
  bool marks;

  VOLOPS_HD void operator()(int64_t thread) const {
    if (marks) {
      if (table.roots[thread]) table.forest.parents[table.roots[thread] - 1] = Forest<I>::kMarked;
      table.roots[thread] = 0;
      return;
    }
    const I size = table.size_of(thread);
    if (!size) return;
    I* const best = table.roots + table.slot_of(thread);
    for (I held = *static_cast<volatile I*>(best), seen = 0; held != seen;) {
      const I theirs = table.size_of(held - 1);
      if (theirs > size || (theirs == size && held <= thread + 1)) return;
      held = atomic_replace(best, seen = held, I(thread + 1));
    }
  }
};

// For many, the rank of the last one that stays is found bit by bit. A root's rank is its size, and
// then how many voxels follow it. A bit is set if enough roots still reach the rank.
template <class I>
struct RaiseBar {
  struct Bar {
    I rank[2], reached;
  };
  enum Step { kCount, kSettle, kMark };
  LabelTable<I> table;
  Bar* bars;  // for each slot
  int64_t voxels, amount;
  Step step;
  I trial[2];  // the bit

  VOLOPS_HD void operator()(int64_t thread) const {
    if (step == kSettle) {
      Bar& bar = bars[thread];
      if (bar.reached >= amount) bar.rank[0] |= trial[0], bar.rank[1] |= trial[1];
      if (bar.reached) bar.reached = 0;
      return;
    }
    const I size = table.size_of(thread);
    if (!size) return;
    Bar& bar = bars[table.slot_of(thread)];
    const I least = bar.rank[0] | trial[0];
    if (size < least || (size == least && voxels - 1 - thread % voxels < (bar.rank[1] | trial[1])))
      return;
    if (step == kCount) atomic_add(&bar.reached, I(1));
    if (step == kMark) table.forest.parents[thread] = Forest<I>::kMarked;
  }
};

// A root gets -2 - some labelled neighbour, or the mark if it must stay open.
template <class I>
struct FindWalls {
  Forest<I> forest;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Labels& labels = forest.labels;
    const Voxel p = forest.grid(thread);
    if (labels(p)) return;
    I* const verdict = forest.parents + forest.root(thread);
    if (*verdict == forest.kMarked) return;
    bool open = labels.on_border(p);
    for_each_neighbour(labels, p, forest.reach, open ? 0 : 27, [&](const Voxel& q) {
      if (open || !labels(q)) return;
      const I held =
          *verdict != -1 ? *verdict : atomic_replace(verdict, I(-1), I(-2 - q.in(forest.layout)));
      open = held != -1 && (held == forest.kMarked || labels(forest.grid(-2 - held)) != labels(q));
    });
    if (open) atomic_min(verdict, forest.kMarked);
  }
};

template <class I>
struct MarkSeeded {
  Forest<I> forest;
  View seeds;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Voxel p = forest.grid(thread);
    if (seeds.data[p.in(seeds)] && forest.labels(p))
      forest.parents[forest.root(thread)] = forest.kMarked;
  }
};

template <class I>
struct Paint {
  Forest<I> forest;
  View target;
  int target_bytes;
  Task task;
  int64_t least_size;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Voxel p = forest.grid(thread);
    uint64_t value = forest.labels(p);
    if (forest.takes(value)) {
      const I verdict = forest.parents[forest.root(thread)];
      const bool marked = verdict == forest.kMarked;
      if (task == Task::kNumber) value = -1 - verdict;
      if ((task == Task::kKeepLargest || task == Task::kKeepSeeded) && !marked) value = 0;
      if (task == Task::kRemoveSmall && -1 - verdict < least_size) value = 0;
      if (task == Task::kFillHoles && !marked) value = forest.labels(forest.grid(-2 - verdict));
    }
    Offsets{target.data, target_bytes}.set(p.in(target), int64_t(value));
  }
};

template <class I>
void mark_largest(Context& context, const ComponentsJob& job, const Forest<I>& forest) {
  const int64_t voxels = job.source.voxels(),
                most_labels = job.dtype.bytes > 2
                                  ? voxels
                                  : lesser<int64_t>(voxels, 1 << 8 * job.dtype.bytes),
                slots = most_labels + most_labels / 4 + 1,
                all = slots * job.source.size[N] * job.source.size[C];
  const LabelTable<I> table{forest, zeroed_array<I>(context, all), slots};
  int bits = 0;
  while (voxels >> bits) ++bits;
  if (job.amount <= 2 * bits) {
    for (int64_t round = 0; round < job.amount; ++round) {
      launch(context, job.source.numel(), ElectLargest<I>{table, false});
      launch(context, all, ElectLargest<I>{table, true});
    }
    return;
  }
  using Raise = RaiseBar<I>;
  const auto bars = zeroed_array<typename Raise::Bar>(context, all);
  for (int turn = 2 * bits - 1; turn >= 0; --turn) {
    Raise raise{table, bars, voxels, job.amount, Raise::kCount};
    raise.trial[turn < bits] = I(1) << turn % bits;
    launch(context, job.source.numel(), raise);
    raise.step = Raise::kSettle;
    launch(context, all, raise);
  }
  launch(context, job.source.numel(), Raise{table, bars, voxels, job.amount, Raise::kMark});
}

template <class I>
void label(Context& context, ComponentsJob job) {
  // No label has more components than half the voxels.
  if (job.task == Task::kKeepLargest && job.amount > job.source.voxels() / 2) {
    job.task = Task::kRemoveSmall;
    job.amount = 0;
  }
  const Forest<I> forest = grow_forest<I>(context, job);
  const Pieces pieces(job.source);
  if (job.task == Task::kNumber) {
    NumberRoots<I> numbering{forest, pieces, scratch_array<int64_t>(context, pieces.count()),
                             nullptr, pieces.count() / (job.source.size[N] * job.source.size[C])};
    launch(context, pieces.count(), numbering);
    make_prefix_sums(context, numbering.starts, pieces.count());
    numbering.counts = job.counts;
    launch(context, pieces.count(), numbering);
  } else if (job.task == Task::kFillHoles) {
    launch(context, job.source.numel(), FindWalls<I>{forest});
  } else if (job.task == Task::kKeepSeeded) {
    launch(context, job.source.numel(), MarkSeeded<I>{forest, job.seeds});
  } else {
    launch(context, pieces.count(), AddSizes<I>{forest, pieces});
    if (job.task == Task::kKeepLargest) mark_largest(context, job, forest);
  }
  launch(context, job.source.numel(),
         Paint<I>{forest, job.target, job.target_bytes, job.task, job.amount});
}

}  // namespace

void run(Context& context, const ComponentsJob& job) {
  with_index(job.source.numel() <= largest_int32_index,
             [&](auto index) { label<decltype(index)>(context, job); });
}

}  // namespace volops::cuda::regions::connected_components
