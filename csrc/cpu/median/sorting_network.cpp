// The median filter, a vector of voxels along W at a time.
//
// Minima and maxima in a fixed order find a median with no branch on the data, so each lane can be
// a window of its own. A window of 27 takes 150 exchanges (geometry/median.h). Wider ones merge
// sorted columns, which neighbouring windows share (odd_even_merge.h). The largest bisect the range
// of their values, at one read of the window for each bit. A thread keeps the planes under a window
// as ordered integers, with their borders, so that every tap is a plain load.
#include <algorithm>
#include <array>
#include <vector>

#include "cpu/common/tiling.h"
#include "cpu/median/odd_even_merge.h"

namespace volops::VOLOPS_ISA::median::sorting_network {
namespace {

// Keys may be wider than the values, so that a lane can count the taps.
template <class Bits, class Key>
class Filter {
 public:
  Filter(const Volumes& source, const Volumes& target, const MedianJob& job)
      : source_(source),
        target_(target),
        job_(job),
        order_(job.dtype),
        ring_(job.rule.size[0]),
        taps_(job.rule.taps()) {
    // Halving takes a pass for each bit in which the values differ.
    constexpr size_t kMostSorted = sizeof(Bits) == 1 ? 63 : sizeof(Bits) == 2 ? 343 : 1331;
    if (taps_.size() > kMostSorted || taps_.size() == 27) return;
    const int column = int(job.rule.size[0] * job.rule.size[1]);
    within_column_ = Network(column, 1);
    across_columns_ = Network(int(job.rule.size[2]), column);
    across_columns_.keep_median();
  }

  void operator()(const Block& block) {
    source_.seek(block.volume);
    target_.seek(block.volume);
    const int64_t* size = job_.rule.size;
    for (Plane& plane : ring_) plane.place = -1;
    for (int64_t d = block.d.first; d < block.d.end; ++d) {
      bool has_nan = false;
      auto tap = taps_.begin();
      for (int64_t place = d; place < d + size[0]; ++place) {
        Plane& plane = ring_[place % size[0]];
        if (plane.place != place) read(place, block, plane);
        has_nan |= plane.has_nan;
        for (int64_t i = 0; i < size[1]; ++i) {
          for (int64_t j = 0; j < size[2]; ++j) *tap++ = plane.keys[i] + j * sizeof(Key);
        }
      }
      const Rows output = target_.open(d, block.h, block.w, staged_);
      Key* const medians =
          reinterpret_cast<Key*>(medians_.rows(1, block.w.size() * sizeof(Key)).data);
      for (int64_t row = 0; row < block.h.size(); ++row) {
        filter_row(row * ring_[0].keys.pitch, greater<int64_t>(block.w.size(), kLanes<Key>),
                   has_nan, medians);
        write_row(medians, reinterpret_cast<Bits*>(output[row]), d, block.h.first + row, block.w);
      }
      target_.commit(d, block.h, block.w, output);
    }
  }

 private:
  using V = Vector<Key>;

  struct Plane {
    int64_t place;  // along the extended axis
    bool has_nan;
    Rows keys;
    Buffer space;
  };

  int64_t voxel(int axis, int64_t place) const {
    return voxel_at(job_.rule.border, place - job_.rule.size[axis] / 2, source_.size(axis));
  }

  void read(int64_t place, const Block& block, Plane& plane) {
    const int64_t* size = job_.rule.size;
    const int64_t rows = block.h.size() + size[1] - 1, length = block.w.size() + size[2] - 1,
                  d = voxel(0, place), origin = block.w.first - size[2] / 2,
                  step = job_.source.stride[W];
    const Range inside{greater<int64_t>(-origin, 0), lesser(length, source_.size(2) - origin)};
    const MedianOrder<Bits> order = order_;
    plane.place = place;
    plane.keys = plane.space.rows(rows, (length + kLanes<Key>)*sizeof(Key));
    Key nan = 0;
    for (int64_t row = 0; row < rows; ++row) {
      Key* __restrict const keys = reinterpret_cast<Key*>(plane.keys[row]);
      store(keys + length, V{});
      const int64_t h = voxel(1, block.h.first + row);
      if (d < 0 || h < 0) {
        std::fill_n(keys, length, order(0));
        continue;
      }
      const Bits* const from = reinterpret_cast<const Bits*>(source_.at(d, h, 0).data);
      const auto convert = [&](auto stride) {
        for (int64_t i = inside.first; i < inside.end; ++i)
          keys[i] = order(from[(origin + i) * stride]);
      };
      step == 1 ? convert(Constant<1>{}) : convert(step);
      for (const Range outside : {Range{0, inside.first}, Range{inside.end, length}}) {
        for (int64_t i = outside.first; i < outside.end; ++i) {
          const int64_t w = voxel(2, block.w.first + i);
          keys[i] = order(w < 0 ? 0 : from[w * step]);
        }
      }
      for (int64_t i = 0; job_.dtype.floating() && i < length; ++i)
        nan |= order.is_nan(Bits(keys[i]));
    }
    plane.has_nan = nan;
  }

  VOLOPS_FLATTEN void filter_row(int64_t shift, int64_t length, bool has_nan, Key* medians) {
    const char* const* const taps = taps_.data();
    const int64_t count = taps_.size();
    const auto each_vector = [&](auto median_from) {
      for (int64_t next = 0; next < length; next += kLanes<Key>) {
        const int64_t w = lesser(next, length - kLanes<Key>), at = shift + w * sizeof(Key);
        store(medians + w, median_from([=](int64_t t) { return load<V>(taps[t] + at); }));
      }
    };
    if (!has_nan && count == 27) return each_vector([](auto tap) { return median_of<27>(tap); });
    if (!has_nan && !within_column_.sorted.empty()) return merge_columns(shift, length, medians);
    const Key infinity = order_.infinity;
    each_vector([&](auto tap) {
      const auto each = [&](auto f) {
#pragma GCC unroll 4
        for (int64_t t = 0; t < count; ++t) f(tap(t));
      };
      return median_by_halving<Key, V>(infinity, count, each, [](V mask) { return any(mask); });
    });
  }

  // A column is a window's taps at one place along W. Each is sorted once, for all its windows.
  void merge_columns(int64_t shift, int64_t length, Key* medians) {
    const int64_t width = job_.rule.size[2], height = taps_.size() / width;
    const Rows columns = columns_.rows(height, (length + width - 1) * sizeof(Key));
    inputs_.clear();
    for (int64_t k = 0; k < height; ++k) inputs_.push_back(taps_[k * width] + shift);
    apply(within_column_, length + width - 1, columns);
    inputs_.clear();
    for (int64_t j = 0; j < width; ++j) {
      for (int64_t k = 0; k < height; ++k) inputs_.push_back(columns[k] + j * sizeof(Key));
    }
    apply(across_columns_, length, {reinterpret_cast<char*>(medians), 0});
  }

  // From the rows in inputs_. Several vectors share each exchange, and hide each other's latency.
  void apply(const Network& network, int64_t length, Rows results) {
    for_each_vector_group<kLanes<Key>, 3>(length, [&](int64_t w, auto vectors) {
      using Group = std::array<V, vectors>;
      Group* const values =
          reinterpret_cast<Group*>(values_.rows(inputs_.size(), sizeof(Group)).data);
      Group* value = values;
      for (const char* row : inputs_)
        copy_bytes(reinterpret_cast<char*>(value++), row + w * sizeof(Key), sizeof(Group));
      for (const Network::Exchange exchange : network.exchanges) {
        Group &low = values[exchange.low], &high = values[exchange.high];
        VOLOPS_UNROLL
        for (int v = 0; v < decltype(vectors)::value; ++v) {
          const V a = low[v], b = high[v];
          low[v] = smaller(a, b);
          high[v] = larger(a, b);
        }
      }
      int64_t rank = 0;
      for (const int place : network.sorted)
        copy_bytes(results[rank++] + w * sizeof(Key), reinterpret_cast<char*>(values + place),
                   sizeof(Group));
    });
  }

  void write_row(const Key* medians, Bits* __restrict to, int64_t d, int64_t h, Range w) const {
    const MedianOrder<Bits> order = order_;
    for (int64_t i = 0; i < w.size(); ++i) to[i] = order(Bits(medians[i]));
    const Bits* const volume = reinterpret_cast<const Bits*>(source_.at(0, 0, 0).data);
    for (int64_t i = 0; job_.indices && i < w.size(); ++i)
      job_.indices[job_.target.offset(source_.n(), source_.c(), d, h, w.first + i)] =
          index_of_median(job_.rule, job_.source, volume, {d, h, w.first + i}, to[i]);
  }

  Volumes source_, target_;
  const MedianJob& job_;
  const MedianOrder<Bits> order_;
  std::vector<Plane> ring_;
  std::vector<const char*> taps_, inputs_;
  Network within_column_, across_columns_;
  Buffer columns_, values_, medians_, staged_;
};

}  // namespace

void run(Context& context, const MedianJob& job) {
  const Volumes source(job.source, job.dtype.bytes, false),
      target(job.target, job.dtype.bytes, false);
  with_width(job.dtype.bytes, [&](auto word) {
    using Bits = Signed<sizeof(word)>;
    const auto filter_with = [&](auto key) {
      // Blocks are small, since all the planes under a window should stay in the cache.
      for_each_block(context, source, target, 4 * sizeof(key),
                     {0, job.rule.size[1] / 2, job.rule.size[2] / 2},
                     [&] { return Filter<Bits, decltype(key)>(source, target, job); });
    };
    job.rule.taps() <= MedianOrder<Bits>::kHighest
        ? filter_with(Bits{})
        : filter_with(Signed<sizeof(Bits) == 8 ? 8 : 4>{});
  });
}

}  // namespace volops::VOLOPS_ISA::median::sorting_network
