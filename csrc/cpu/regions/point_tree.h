// The nearest of some voxels, by a k-d tree (Bentley, 1975) that is only their order in memory: the
// middle one splits the longest side of the box, and so on in both halves.
#pragma once

#include <algorithm>

#include "cpu/simd/vector.h"
#include "rules/regions.h"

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
class PointTree {
 public:
  PointTree(Code* first, Code* end, const Packing<Code>& packing, const Spacing& spacing)
      : first_(first), end_(end), packing_(packing), spacing_(spacing) {}

  void build() {
    box_ = {packing_.unpack(*first_), packing_.unpack(*first_)};
    for (const Code* code = first_; code < end_; ++code) {
      for (int a = 0; a < 3; ++a) {
        box_.low.at[a] = lesser(box_.low.at[a], packing_.along(a, *code));
        box_.high.at[a] = greater(box_.high.at[a], packing_.along(a, *code));
      }
    }
    build(first_, end_, box_);
  }

  // Gives the squared distance. `guess` is one of the voxels, and becomes the nearest.
  double nearest(Voxel query, Code& guess) const {
    Search search{query, between(query, guess), guess};
    descend(first_, end_, box_, search);
    guess = search.found;
    return search.best;
  }

 private:
  static constexpr int kLeaf = 16;
  struct Box {
    Voxel low, high;
  };
  struct Search {
    Voxel query;
    double best;
    Code found;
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
      lower.high.at[axis] = box.low.at[axis] = packing_.along(axis, *middle);
      build(first, middle, lower);
      first = middle + 1;
    }
  }

  double between(Voxel query, Code code) const {
    const auto gap = [&](int a) { return double(packing_.along(a, code) - query.at[a]); };
    return spacing_.squared(gap(0), gap(1), gap(2));
  }

  void consider(Code code, Search& search) const {
    const double squared = between(search.query, code);
    search.found = squared < search.best ? code : search.found;
    search.best = lesser(search.best, squared);
  }

  void descend(const Code* first, const Code* end, Box box, Search& search) const {
    const int* const query = search.query.at;
    const auto gap = [&](int a) {
      return double(clamp(query[a], box.low.at[a], box.high.at[a]) - query[a]);
    };
    while (spacing_.squared(gap(0), gap(1), gap(2)) < search.best) {
      if (end - first <= kLeaf) {
        for (; first < end; ++first) consider(*first, search);
        return;
      }
      const Code* const middle = first + (end - first) / 2;
      const int axis = longest_side(box), split = packing_.along(axis, *middle);
      consider(*middle, search);
      Box near = box;
      if (query[axis] < split) {
        near.high.at[axis] = box.low.at[axis] = split;
        descend(std::exchange(first, middle + 1), middle, near, search);
      } else {
        near.low.at[axis] = box.high.at[axis] = split;
        descend(middle + 1, std::exchange(end, middle), near, search);
      }
    }
  }

  Code *first_, *end_;
  const Packing<Code>& packing_;
  const Spacing& spacing_;
  Box box_{};
};

}  // namespace volops::VOLOPS_ISA::regions
