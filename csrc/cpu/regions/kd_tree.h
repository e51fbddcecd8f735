// The nearest of some voxels, by a k-d tree (Bentley, 1975) that is little but their order in
// memory: the middle one splits the longest side of the box, and so on in both halves. Building
// takes n log n steps, and a search near the points about log n.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/simd/vector.h"
#include "geometry/regions.h"

namespace volops::VOLOPS_ISA::regions {

struct Voxel {
  int at[3];
};

// A voxel as bit fields of one integer.
template <class Code>
struct Packing {
  int shift[3];
  Code mask[3];

  static int bits_for(int64_t length) { return length > 1 ? 64 - __builtin_clzll(length - 1) : 0; }

  explicit Packing(const View& view) {
    for (int axis = 2, used = 0; axis >= 0; used += bits_for(view.size[D + axis--])) {
      shift[axis] = used % (8 * sizeof(Code));
      mask[axis] = (Code(1) << bits_for(view.size[D + axis])) - 1;
    }
  }

  Code pack(Code d, Code h, Code w) const { return d << shift[0] | h << shift[1] | w; }
  int along(int axis, Code code) const { return int(code >> shift[axis] & mask[axis]); }
  Voxel unpack(Code code) const { return {{along(0, code), along(1, code), along(2, code)}}; }
};

template <class Code>
class KdTree {
 public:
  KdTree(Code* first, Code* end, const Packing<Code>& packing, const Spacing& spacing)
      : first_(first), end_(end), packing_(packing), spacing_(spacing) {}

  void build() {
    box_ = {packing_.unpack(*first_), packing_.unpack(*first_)};
    for (const Code* code = first_; code < end_; ++code) {
      for (int a = 0; a < 3; ++a) {
        box_.low.at[a] = lesser(box_.low.at[a], packing_.along(a, *code));
        box_.high.at[a] = greater(box_.high.at[a], packing_.along(a, *code));
      }
    }
    if (end_ - first_ > kLeaf) splits_.resize((end_ - first_) / (kLeaf / 2));
    build(first_, end_, box_);
  }

  // Gives the squared distance.
  double nearest(Voxel query) const { return descend(first_, end_, box_, query, INFINITY); }

 private:
  static constexpr int kLeaf = 48;
  struct Box {
    Voxel low, high;
  };

  int longest_side(const Box& box) const {
    const auto side = [&](int a) { return (box.high.at[a] - box.low.at[a]) * spacing_.step[a]; };
    return side(0) >= greater(side(1), side(2)) ? 0 : side(1) >= side(2) ? 1 : 2;
  }

  void build(Code* first, Code* end, Box box) {
    while (end - first > kLeaf) {
      const int axis = longest_side(box);
      Code* const middle = first + (end - first) / 2;
      std::nth_element(first, middle, end,
                       [field = packing_.mask[axis] << packing_.shift[axis]](Code a, Code b) {
                         return (a & field) < (b & field);
                       });
      Box lower = box;
      splits_[(middle - first_) / (kLeaf / 2)] = lower.high.at[axis] = box.low.at[axis] =
          packing_.along(axis, *middle);
      build(first, middle, lower);
      first = middle;
    }
  }

  double scan(const Code* first, const Code* end, Voxel query, double best) const {
    using V = Vector<double>;
    constexpr int kCount = kLanes<double>;
    const auto squared = [&](auto gap) {
      const auto length = [&](int a) { return gap(a) * spacing_.step[a]; };
      return length(0) * length(0) + length(1) * length(1) + length(2) * length(2);
    };
    if (end - first < kCount) {
      for (; first < end; ++first)
        best =
            lesser(best, squared([&](int a) { return packing_.along(a, *first) - query.at[a]; }));
      return best;
    }
    V least = best - V{};
    for_each_vector<kCount>(end - first, [&](int64_t i) {
      const auto codes = load<Vector<Code, kCount>>(first + i);
      least = smaller(least, squared([&](int a) {
                        const auto places = __builtin_convertvector(
                            codes >> packing_.shift[a] & packing_.mask[a], Vector<int, kCount>);
                        return __builtin_convertvector(places - query.at[a], V);
                      }));
    });
    for (int lane = 0; lane < kCount; ++lane) best = lesser(best, least[lane]);
    return best;
  }

  double descend(const Code* first, const Code* end, Box box, const Voxel& query,
                 double best) const {
    while (end - first > kLeaf) {
      const Code* const middle = first + (end - first) / 2;
      const int axis = longest_side(box), split = splits_[(middle - first_) / (kLeaf / 2)];
      Box near = box;
      if (query.at[axis] < split) {
        near.high.at[axis] = box.low.at[axis] = split;
        best = descend(std::exchange(first, middle), middle, near, query, best);
      } else {
        near.low.at[axis] = box.high.at[axis] = split;
        best = descend(middle, std::exchange(end, middle), near, query, best);
      }
      const auto gap = [&](int a) {
        return double(clamp(query.at[a], box.low.at[a], box.high.at[a]) - query.at[a]);
      };
      if (best == 0 || spacing_.squared(gap(0), gap(1), gap(2)) >= best) return best;
    }
    return scan(first, end, query, best);
  }

  Code *first_, *end_;
  const Packing<Code>& packing_;
  const Spacing& spacing_;
  Box box_{};
  std::vector<int>
      splits_;  // by the place of the middle, since those lie half a leaf apart or more
};

}  // namespace volops::VOLOPS_ISA::regions
