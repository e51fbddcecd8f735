// Fetches the next patch of the input while this one is multiplied, a few cache lines at a time.
#pragma once

#include "cpu/conv/tasks.h"

namespace volops::VOLOPS_ISA::conv {

class Lookahead {
 public:
  // The scratch for a box of this size.
  static int64_t floats(const ConvJob& job, const Patch& box) {
    return job.sources.count * box.size[0] * box.size[1] * sizeof(Row) / sizeof(float);
  }

  // `box` counts the input's voxels, and may reach beyond it.
  Lookahead(const Task& task, const ConvAxis (&axes)[3], const Patch& box, float* scratch)
      : row_{scratch, scratch}, next_(reinterpret_cast<Row*>(scratch)), end_(next_) {
    Range inside[3];
    for (int a = 0; a < 3; ++a) {
      inside[a].first = clamp<int64_t>(box.first[a], 0, axes[a].in);
      inside[a].end = clamp<int64_t>(box.first[a] + box.size[a], 0, axes[a].in);
    }
    const auto& [planes, rows, columns] = inside;
    for (int64_t block = 0; block < task.job.sources.count; ++block) {
      if (!task.source(block).is_padded) continue;
      for (int64_t h = rows.first; h < rows.end; ++h) {
        for (int64_t d = planes.first; d < planes.end; ++d) {
          const float* row = task.source(block).data + (d * axes[1].in + h) * axes[2].in * kVoxel;
          *end_++ = {row + columns.first * kVoxel, row + columns.end * kVoxel};
        }
      }
    }
  }

  template <int Lines>
  VOLOPS_INLINE void fetch() {
    if (row_.first >= row_.end) {
      if (next_ == end_) return;
      row_ = *next_++;
    }
    VOLOPS_UNROLL
    for (int i = 0; i < Lines; ++i, row_.first += kVoxel) __builtin_prefetch(row_.first, 0, 1);
  }

 private:
  struct Row {
    const float *first, *end;
  };

  Row row_, *next_, *end_;
};

}  // namespace volops::VOLOPS_ISA::conv
