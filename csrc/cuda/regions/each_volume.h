// How the region kernels walk and read their volumes. They serve every dtype with one kernel.
#pragma once

#include "cuda/common/atomics.h"
#include "cuda/common/grid.h"

namespace volops::cuda::regions {

using Voxel = Point<int64_t>;

VOLOPS_HD uint64_t load_bits(const char* data, int bytes, int64_t i) {
  if (bytes <= 2) return bytes == 1 ? load_one<uint8_t>(data, i) : load_one<uint16_t>(data, i);
  return bytes == 4 ? load_one<uint32_t>(data, i) : load_one<uint64_t>(data, i);
}

struct Labels {
  View view;
  Dtype dtype;
  LabelKeys keys;

  Labels(const View& view, Dtype dtype) : view(view), dtype(dtype), keys(dtype) {}

  VOLOPS_HD uint64_t at(int64_t element) const {
    return keys.of<uint64_t>(load_bits(view.data, dtype.bytes, element));
  }
  VOLOPS_HD uint64_t operator()(const Voxel& p) const { return at(p.in(view)); }
  VOLOPS_HD int64_t volume(const Voxel& p) const { return p.n * view.size[C] + p.c; }
  VOLOPS_HD bool holds(const Voxel& p) const {
    return uint64_t(p.d) < uint64_t(view.size[D]) && uint64_t(p.h) < uint64_t(view.size[H]) &&
           uint64_t(p.w) < uint64_t(view.size[W]);
  }
  VOLOPS_HD bool on_border(const Voxel& p) const {
    return !holds({0, 0, p.d - 1, p.h - 1, p.w - 1}) || !holds({0, 0, p.d + 1, p.h + 1, p.w + 1});
  }
};

// Pieces of rows, so that a thread can add up a run of one label before it takes an atomic.
class Pieces {
 public:
  static constexpr int kLength = 16;

  explicit Pieces(View view)
      : width_(view.size[W]), grid_(cut(view), false), count_(cut(view).numel()) {}

  int64_t count() const { return count_; }

  // Calls f(first voxel, length, group) for each run in which group_of(voxel) is the same.
  template <class GroupOf, class F>
  VOLOPS_HD void for_each_run(int64_t piece, GroupOf group_of, F f) const {
    Voxel first = grid_(piece);
    first.w *= kLength;
    const int64_t end = lesser(first.w + kLength, width_);
    int64_t group = group_of(first);
    VOLOPS_KEEP_LOOP
    for (int64_t w = first.w + 1; w <= end; ++w) {
      const int64_t next = w < end ? group_of(first.moved(2, w)) : group;
      if (w < end && next == group) continue;
      f(first, w - first.w, group);
      first.w = w;
      group = next;
    }
  }

 private:
  static View cut(View view) {
    view.size[W] = ceil_div<int64_t>(view.size[W], kLength);
    return view;
  }

  int64_t width_;
  AnyGrid grid_;
  int64_t count_;
};

template <class T>
T* zeroed_array(Context& context, int64_t count) {
  T* const array = scratch_array<T>(context, count);
  clear(context, array, count * sizeof(T));
  return array;
}

}  // namespace volops::cuda::regions
