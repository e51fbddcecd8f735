// Folds windows of any length, in time and scratch that follow the input and the output alone.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

// These folds are scalar. They are for when vectors would be empty, and their scratch over 16 MB.
inline bool is_one_long_line(const Problem& problem, int axis, int64_t taps) {
  constexpr int64_t kMostTaps = 1 << 17;
  const View& source = problem.source;
  return taps > kMostTaps && source.voxels() == source.size[D + axis] && !problem.channels_last;
}

// The windows along one axis. Those `period` outputs apart draw on the same inputs, `gap` apart.
template <class WindowOf>
struct LongWindows {
  int64_t outputs, period, gap;
  WindowOf window;
};
template <class WindowOf>
LongWindows(int64_t, int64_t, int64_t, WindowOf) -> LongWindows<WindowOf>;

// Van Herk / Gil-Werman, streamed. Outputs whose windows all start before a pivot form a group.
// One walk back from the pivot leaves each its suffix in the target, and one walk on adds prefixes.
// read(i, line) makes `length` items of input i, and merge(earlier, later) joins two items.
template <class Item, class Windows, class Read, class Merge>
void fold_long_windows(const Windows& along, int64_t length, Item empty, Item* target,
                       std::vector<Item>& scratch, Read read, Merge merge) {
  scratch.resize(2 * length);
  Item *const line = scratch.data(), *const running = line + length;
  const auto join = [&](const Item* earlier, const Item* later, Item* to) {
    for (int64_t i = 0; i < length; ++i) to[i] = merge(earlier[i], later[i]);
  };
  const int64_t period = along.period, gap = along.gap;
  for (int64_t start = 0; start < lesser(period, along.outputs); ++start) {
    for (int64_t head = start, tail; head < along.outputs; head = tail + period) {
      const Window<int64_t> lead = along.window(tail = head);
      if (lead.count == 0) {
        std::fill_n(target + head * length, length, empty);
        continue;
      }
      const int64_t pivot = lead.first + lead.count * gap;
      for (; tail + period < along.outputs; tail += period) {
        const Window<int64_t> next = along.window(tail + period);
        if (next.count == 0 || next.first >= pivot) break;
      }
      int64_t i = pivot - gap;
      read(i, running);
      for (int64_t o = tail; o >= head; o -= period) {
        for (const int64_t first = along.window(o).first; i > first;) {
          read(i -= gap, line);
          join(line, running, running);
        }
        std::copy_n(running, length, target + o * length);
      }
      i = pivot;
      for (int64_t o = head + period; o <= tail; o += period) {
        const Window<int64_t> window = along.window(o);
        for (; i < window.first + window.count * gap; i += gap) {
          read(i, i == pivot ? running : line);
          if (i > pivot) join(running, line, running);
        }
        if (i > pivot) join(target + o * length, running, target + o * length);
      }
    }
  }
}

// Calls fold(axis, n, c, line length, target, scratch, read) along W, H and D of every volume, so
// that each level reads the results of the one before. Voxels hold `channels` items.
template <class Item, class Load, class Fold, class Store>
void fold_long_volumes(const Context& context, const Problem& problem, int64_t channels,
                       Load load_item, Fold fold, Store store_item) {
  const View &source = problem.source, &target = problem.target;
  const int64_t row = target.size[W] * channels, plane = target.size[H] * row,
                per_sample = source.size[C] / channels;
  parallel(context, source.size[N] * per_sample, source.numel() + target.numel(),
           [&](int64_t first, int64_t end) {
             std::vector<Item> result(target.size[D] * plane), scratch[3];
             for (int64_t volume = first; volume < end; ++volume) {
               const int64_t n = volume / per_sample, c = volume % per_sample;
               fold(0, n, c, plane, result.data(), scratch[0], [&](int64_t d, Item* planes) {
                 fold(1, n, c, row, planes, scratch[1], [&](int64_t h, Item* rows) {
                   const int64_t start = source.offset<int64_t>(n, c, d, h, 0);
                   fold(2, n, c, channels, rows, scratch[2], [&](int64_t w, Item* voxel) {
                     for (int64_t i = 0; i < channels; ++i)
                       voxel[i] = load_item(start + w * source.stride[W] + i * source.stride[C]);
                   });
                 });
               });
               const int64_t origin = target.offset<int64_t>(n, c, 0, 0, 0),
                             step = target.stride[W] / channels;
               for (size_t i = 0; i < result.size(); ++i) store_item(origin + i * step, result[i]);
             }
           });
}

}  // namespace volops::VOLOPS_ISA
