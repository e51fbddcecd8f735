// The nearest voxel of a list in Morton's order, by a binary tree of boxes over that list
// (Lauterbach et al., 2009). Building it takes a pass for each level, and a search about log n
// steps.
#pragma once

#include "cuda/regions/each_volume.h"

namespace volops::cuda::regions {

struct Box {
  int low[3], high[3];

  VOLOPS_HD void take_in(const Box& other) {
    VOLOPS_UNROLL
    for (int a = 0; a < 3; ++a) {
      low[a] = lesser(low[a], other.low[a]);
      high[a] = greater(high[a], other.high[a]);
    }
  }
};

// Node k has the children 2k and 2k + 1. Leaf i is node `leaves` + i.
template <class I>
struct BoxTree {
  static constexpr int kLeaf = 16;
  AnyGrid grid;
  I* points;  // the numbers of voxels. What lies beyond the list must be such numbers too
  int64_t room, leaves;
  Box* boxes;

  VOLOPS_HD Box box_of_point(int64_t i) const {
    const Voxel p = grid(points[i]);
    return {{int(p.d), int(p.h), int(p.w)}, {int(p.d), int(p.h), int(p.w)}};
  }

  // The squared distance from `p` to the nearest in a part of the list, which is not empty.
  VOLOPS_HD double nearest(const Voxel& p, Range part, const Spacing& spacing) const {
    const auto squared = [&](const Box& box) {
      const auto gap = [&](int a, int64_t at) {
        return double(clamp(int(at), box.low[a], box.high[a]) - int(at));
      };
      return spacing.squared(gap(0, p.d), gap(1, p.h), gap(2, p.w));
    };
    int64_t node = leaves + part.first / kLeaf;
    int height = 0;
    for (int64_t last = leaves + (part.end - 1) / kLeaf; node != last; ++height)
      node /= 2, last /= 2;
    const auto within = [&](int64_t k) {
      return Range{greater(((k << height) - leaves) * kLeaf, part.first),
                   lesser((((k + 1) << height) - leaves) * kLeaf, part.end)};
    };
    const auto bound = [&](int64_t k) {
      return within(k).size() > 0 ? squared(boxes[k]) : INFINITY;
    };
    double best = INFINITY;
    VOLOPS_KEEP_LOOP
    for (uint64_t waiting = 0;;) {  // bit k: the sibling of the node that lies k above
      count_step();
      if (bound(node) < best) {
        if (height > 0) {
          --height;
          node = 2 * node + (bound(2 * node + 1) < bound(2 * node));
          waiting = 2 * waiting + 1;
          continue;
        }
        const Range leaf = within(node);
        VOLOPS_KEEP_LOOP
        for (int64_t i = leaf.first; i < leaf.end; ++i)
          best = lesser(best, squared(box_of_point(i)));
      }
      if (!waiting) return best;
      for (; waiting % 2 == 0; waiting /= 2, node /= 2) ++height;
      waiting ^= 1;
      node ^= 1;
    }
  }
};

template <class I>
struct FitBoxes {
  BoxTree<I> tree;
  int64_t first;  // node of the level

  VOLOPS_HD void operator()(int64_t thread) const {
    const int64_t node = first + thread;
    Box box{{INT32_MAX, INT32_MAX, INT32_MAX}, {}};
    if (first < tree.leaves) {
      box = tree.boxes[2 * node];
      box.take_in(tree.boxes[2 * node + 1]);
    } else {
      VOLOPS_KEEP_LOOP
      for (int64_t i = thread * tree.kLeaf; i < lesser((thread + 1) * tree.kLeaf, tree.room); ++i)
        box.take_in(tree.box_of_point(i));
    }
    tree.boxes[node] = box;
  }
};

// A radix sort from the highest bit down, in which no point moves. Those that agree so far have one
// place, and the ones whose next bit is set then go behind the others.
template <class I>
struct SortByBit {
  enum Step { kCount, kMove, kList };
  BoxTree<I> tree;
  I* places;  // of each voxel, or -1
  Step step;
  int axis, bit;

  VOLOPS_HD void operator()(int64_t thread) const {
    const I place = places[thread];
    if (place < 0) return;
    const bool is_set = tree.grid(thread).along(axis) >> bit & 1;
    if (step == kCount && !is_set) atomic_add(tree.points + place, I(1));
    if (step == kMove && is_set) places[thread] = place + tree.points[place];
    if (step == kList) tree.points[place] = I(thread);
  }
};

template <class I>
BoxTree<I> make_room_for_tree(Context& context, const View& layout) {
  const int64_t room = layout.numel();
  int64_t leaves = 1;
  while (leaves * BoxTree<I>::kLeaf < room) leaves *= 2;
  return {{layout, false},
          scratch_array<I>(context, room),
          room,
          leaves,
          scratch_array<Box>(context, 2 * leaves)};
}

// Each voxel comes with the start of its part of the list, or -1. A part lies in one volume.
template <class I>
void build(Context& context, const BoxTree<I>& tree, const View& layout, I* places) {
  using Sort = SortByBit<I>;
  for (int bit = 30; bit >= 0; --bit) {
    for (int axis = 0; axis < 3; ++axis) {
      if (layout.size[D + axis] <= int64_t(1) << bit) continue;
      clear(context, tree.points, tree.room * sizeof(I));
      for (const auto step : {Sort::kCount, Sort::kMove})
        launch(context, tree.room, Sort{tree, places, step, axis, bit});
    }
  }
  clear(context, tree.points, tree.room * sizeof(I));
  launch(context, tree.room, Sort{tree, places, Sort::kList});
  for (int64_t first = tree.leaves; first > 0; first /= 2)
    launch(context, first, FitBoxes<I>{tree, first});
}

}  // namespace volops::cuda::regions
