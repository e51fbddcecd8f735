// Kernels for channels-last voxels of at least a vector. Each target voxel is made in registers
// from the source voxels that it depends on, which beats a pass per axis when few of those are
// shared.
#pragma once

#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

inline Verdict has_vector_voxels(const Problem& problem, int64_t channels) {
  return needs(
      problem.channels_last && problem.source.stride[C] == 1 && problem.source.size[C] >= channels,
      "channels-last, with a vector of adjacent channels");
}

// These kernels tabulate whole axes, which must not outgrow a tile.
inline Verdict has_tabulable_axes(const Problem& problem) {
  const int64_t* size = problem.target.size;
  return needs(greater(size[D], greater(size[H], size[W])) <= 16384,
               "axes of at most 16,384 voxels");
}

// Makes W, and then H, part of the voxel where the rule leaves them alone and they lie densely.
inline MaxPoolJob merged_into_voxels(MaxPoolJob problem) {
  MaxPoolRule& rule = problem.rule;
  View& source = problem.source;
  if (!rule.axis[2].identity()) return problem;
  if (!problem.channels_last) {
    if (!source.has_even_volumes()) return problem;
    source.stride[N] = source.volume_step();
    source.size[N] *= source.size[C];
    source.stride[C] = source.size[C] = 1;
  }
  for (int axis = 2;
       axis > 0 && rule.axis[axis].identity() && source.stride[D + axis] == source.size[C];
       --axis) {
    source.size[C] *= source.size[D + axis];
    source.size[D + axis] = rule.axis[axis].in = rule.axis[axis].out = 1;
    problem.target.size[D + axis] = 1;
  }
  problem.target.size[N] = source.size[N];
  problem.target.size[C] = source.size[C];
  problem.channels_last = true;
  problem.target = View::dense(problem.target.data, problem.target.size, true);
  return problem;
}

template <class T>
struct Slice {
  const T *first, *last;

  const T* begin() const { return first; }
  const T* end() const { return last; }
  int64_t size() const { return last - first; }
};

template <class T>
Slice<T> whole(const std::vector<T>& list) {
  return {list.data(), list.data() + list.size()};
}

// What each target along one axis depends on.
template <class Term>
struct AxisTerms {
  std::vector<Term> list;
  std::vector<int64_t> starts;

  Slice<Term> operator[](int64_t i) const {
    return {list.data() + starts[i], list.data() + starts[i + 1]};
  }
};

// A row of target voxels, each of which depends on every pair from `rows` and its own `columns`.
template <class Term>
struct VoxelRow {
  int64_t n, d, h, first_element, width, channels;
  std::vector<Term>& rows;
  const AxisTerms<Term>& columns;

  // Calls f(w, channel, vectors, columns, target element) for groups of up to four vectors.
  template <int Lanes, class F>
  VOLOPS_INLINE void for_each_group(F f) const {
    const int64_t count = channels;
    for (int64_t w = 0, element = first_element; w < width; ++w, element += count) {
      const Slice<Term> terms = columns[w];
      int64_t c = 0;
      for (; c + 4 * Lanes <= count; c += 4 * Lanes) f(w, c, Constant<4>{}, terms, element + c);
      if (c + 2 * Lanes <= count) {
        f(w, c, Constant<2>{}, terms, element + c);
        c += 2 * Lanes;
      }
      for (; c < count; c += Lanes) {
        const int64_t start = lesser(c, count - Lanes);
        f(w, start, Constant<1>{}, terms, element + start);
      }
    }
  }
};

// terms_of(axis, i, list) appends the terms of target i. a.within(b) joins terms of two axes.
template <class Term, class TermsOf, class WriteRow>
void for_each_voxel_row(const Context& context, const Problem& problem, TermsOf terms_of,
                        WriteRow write_row) {
  const View& target = problem.target;
  AxisTerms<Term> axes[3];
  for (int axis = 0; axis < 3; ++axis) {
    auto& [list, starts] = axes[axis];
    starts.resize(target.size[D + axis] + 1);
    list.reserve(2 * starts.size());
    for (int64_t i = 0; i < target.size[D + axis]; ++i) {
      terms_of(axis, i, list);
      starts[i + 1] = list.size();
    }
  }
  const int64_t depth = target.size[D], height = target.size[H];
  parallel(context, target.size[N] * depth * height,
           greater(problem.source.numel(), target.numel()), [&](int64_t first, int64_t end) {
             std::vector<Term> rows;
             for_each_group(first, end, height, [&](int64_t plane, Range part) {
               const int64_t n = plane / depth, d = plane % depth;
               for (int64_t h = part.first; h < part.end; ++h) {
                 rows.clear();
                 for (const Term& outer : axes[0][d]) {
                   for (const Term& inner : axes[1][h]) rows.push_back(inner.within(outer));
                 }
                 write_row(VoxelRow<Term>{n, d, h, target.offset<int64_t>(n, 0, d, h, 0),
                                          target.size[W], target.size[C], rows, axes[2]});
               }
             });
           });
}

}  // namespace volops::VOLOPS_ISA
