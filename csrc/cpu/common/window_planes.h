// Keeps the planes under a window, with their borders, so that every tap is a plain load.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

template <class T>
class WindowPlanes {
 public:
  static constexpr int64_t kSpare = 4 * kLanes<T>;  // values that may be read beyond a row

  WindowPlanes(const Footprint& window, const View& source)
      : window_(window), source_(source), ring_(window.size[0]), taps_(window.count) {}

  // For the first row of a plane of outputs. Each further row lies pitch() bytes on.
  const std::vector<const char*>& taps() const { return taps_; }
  int64_t pitch() const { return ring_[0].rows.pitch; }

  // The voxel that an output reads at a step along the window, or -1 for the fill.
  int64_t voxel(int axis, int64_t output, int64_t step) const {
    return voxel_at(window_.border, output + step - window_.size[axis] / 2, source_.size[D + axis]);
  }

  // Planes must come in order. read(d, h, w, count, to) converts a part of a row.
  template <class Read>
  void move_to(const Block& block, int64_t d, T fill, Read read) {
    const int64_t depth = window_.size[0];
    for (int64_t step = d == block.d.first ? 0 : depth - 1; step < depth; ++step)
      read_plane(block, voxel(0, d, step), fill, read, ring_[(d + step) % depth]);
    for (int64_t t = 0; t < window_.count; ++t) {
      const auto [i, j, k] = window_.steps(t);
      taps_[t] = ring_[(d + i) % depth].rows[j] + k * sizeof(T);
    }
  }

 private:
  struct Plane {
    Rows rows;
    Buffer space;
  };

  template <class Read>
  void read_plane(const Block& block, int64_t d, T fill, Read read, Plane& plane) const {
    const int64_t* const size = window_.size;
    const int64_t rows = block.h.size() + size[1] - 1, length = block.w.size() + size[2] - 1,
                  origin = block.w.first - size[2] / 2;
    const Range inside{greater<int64_t>(-origin, 0), lesser(length, source_.size[W] - origin)};
    plane.rows = plane.space.rows(rows, (length + kSpare) * sizeof(T));
    for (int64_t row = 0; row < rows; ++row) {
      T* const to = reinterpret_cast<T*>(plane.rows[row]);
      std::fill_n(to + length, kSpare, T{});
      const int64_t h = voxel(1, block.h.first, row);
      if (d < 0 || h < 0) {
        std::fill_n(to, length, fill);
        continue;
      }
      read(d, h, origin + inside.first, inside.size(), to + inside.first);
      for (const Range outside : {Range{0, inside.first}, Range{inside.end, length}}) {
        for (int64_t i = outside.first; i < outside.end; ++i) {
          const int64_t w = voxel(2, block.w.first, i), held = w - origin;
          to[i] = w < 0 ? fill : to[clamp(held, inside.first, inside.end - 1)];
          if (w >= 0 && (held < inside.first || held >= inside.end)) read(d, h, w, 1, to + i);
        }
      }
    }
  }

  const Footprint& window_;
  const View& source_;
  std::vector<Plane> ring_;
  std::vector<const char*> taps_;
};

// Blocks are small, since all the planes under a window should stay in the cache.
template <class MakeWorker>
void for_each_window_block(const Context& context, const Problem& job, const Footprint& window,
                           int64_t value_bytes, MakeWorker make_worker) {
  for_each_block(context, {job.source, job.dtype.bytes, false}, {job.target, 1, false},
                 4 * value_bytes, {0, window.size[1] / 2, window.size[2] / 2}, make_worker);
}

}  // namespace volops::VOLOPS_ISA
