// The median and rank filters, a vector of voxels along W at a time.
//
// Minima and maxima in a fixed order find a median with no branch on the data, so each lane can be
// a window of its own. A window of 27 takes 150 exchanges (geometry/median.h). Others are
// sorted, and boxes merge sorted columns, which neighbours share (odd_even_merge.h). The largest
// bisect the range of their values, at one read of the window for each bit. Values are compared as
// ordered integers.
#include <algorithm>
#include <array>
#include <vector>

#include "cpu/common/window_planes.h"
#include "cpu/median/odd_even_merge.h"

namespace volops::VOLOPS_ISA::median::sorting_network {
namespace {

// The length of the rows that the taps form, if those all lie above each other. Otherwise 1.
int64_t width_of(const Footprint& window) {
  const int64_t first = window.tap(0) % window.size[2];
  int64_t width = 1;
  while (width < lesser(window.count, window.size[2] - first) &&
         window.tap(width) == window.tap(0) + width)
    ++width;
  for (int64_t t = 0; t < window.count; t += width) {
    if (window.tap(t) % window.size[2] != first || t + width > window.count) return 1;
    for (int64_t k = 1; k < width; ++k) {
      if (window.tap(t + k) != window.tap(t) + k) return 1;
    }
  }
  return width;
}

// Keys may be wider than the values, so that a lane can count the taps.
template <class Bits, class Key>
class Filter {
 public:
  explicit Filter(const RankJob& job)
      : job_(job),
        source_(job.source, job.dtype.bytes, false),
        target_(job.target, job.dtype.bytes, false),
        order_(job.dtype),
        planes_(job.window, job.source),
        width_(width_of(job.window)),
        is_median_of_27_(job.window.count == 27 && job.rank == 13) {
    // Halving takes a pass for each bit in which the values differ.
    constexpr int64_t kMostSorted = sizeof(Bits) == 1 ? 63 : sizeof(Bits) == 2 ? 343 : 1331;
    if (job.window.count > kMostSorted / (width_ > 1 ? 1 : 2) || is_median_of_27_) return;
    const int column = int(job.window.count / width_);
    within_column_ = Network(column, 1);
    across_columns_ = Network(int(width_), column);
    (width_ > 1 ? across_columns_ : within_column_).keep(job.rank);
  }

  void operator()(const Block& block) {
    source_.seek(block.volume);
    target_.seek(block.volume);
    int64_t nan_until = 0;
    for (int64_t d = block.d.first; d < block.d.end; ++d) {
      planes_.move_to(block, d, order_(0), [&](auto... part) {
        if (read(part...)) nan_until = d + job_.window.size[0];
      });
      const Rows output = target_.open(d, block.h, block.w, staged_);
      Key* const medians =
          reinterpret_cast<Key*>(medians_.rows(1, block.w.size() * sizeof(Key)).data);
      for (int64_t row = 0; row < block.h.size(); ++row) {
        const int64_t shift = row * planes_.pitch();
        filter_row(shift, greater<int64_t>(block.w.size(), kLanes<Key>), d < nan_until, medians);
        write_row(medians, reinterpret_cast<Bits*>(output[row]), block.w.size());
        for (int64_t i = 0; job_.indices && i < block.w.size(); ++i)
          write_index(shift + i * sizeof(Key), medians[i], d, block.h.first + row,
                      block.w.first + i);
      }
      target_.commit(d, block.h, block.w, output);
    }
  }

 private:
  using V = Vector<Key>;

  // Says whether it met a NaN.
  bool read(int64_t d, int64_t h, int64_t w, int64_t count, Key* __restrict keys) const {
    const MedianOrder<Bits> order = order_;
    const Bits* const from = reinterpret_cast<const Bits*>(source_.at(d, h, w).data);
    const auto convert = [&](auto stride) {
      for (int64_t i = 0; i < count; ++i) keys[i] = order(from[i * stride]);
    };
    job_.source.stride[W] == 1 ? convert(Constant<1>{}) : convert(job_.source.stride[W]);
    Key nan = 0;
    for (int64_t i = 0; job_.dtype.floating() && i < count; ++i) nan |= order.is_nan(Bits(keys[i]));
    return nan;
  }

  VOLOPS_FLATTEN void filter_row(int64_t shift, int64_t length, bool has_nan, Key* medians) {
    const char* const* const taps = planes_.taps().data();
    const int64_t count = job_.window.count, rank = job_.rank;
    const auto each_vector = [&](auto median_from) {
      for (int64_t next = 0; next < length; next += kLanes<Key>) {
        const int64_t w = lesser(next, length - kLanes<Key>), at = shift + w * sizeof(Key);
        store(medians + w, median_from([=](int64_t t) { return load<V>(taps[t] + at); }));
      }
    };
    if (!has_nan && is_median_of_27_)
      return each_vector([](auto tap) { return median_of<27>(tap); });
    if (!has_nan && !within_column_.sorted.empty()) return merge_columns(shift, length, medians);
    const Key infinity = order_.infinity;
    each_vector([&](auto tap) {
      const auto each = [&](auto f) {
#pragma GCC unroll 4
        for (int64_t t = 0; t < count; ++t) f(tap(t));
      };
      return rank_by_halving<Key, V>(infinity, count, rank, each, [](V mask) { return any(mask); });
    });
  }

  // A column is a window's taps at one place along W. Each is sorted once, for all its windows.
  void merge_columns(int64_t shift, int64_t length, Key* medians) {
    const int64_t width = width_, height = job_.window.count / width;
    const Rows results{reinterpret_cast<char*>(medians), 0},
        columns = columns_.rows(height, (length + width - 1) * sizeof(Key));
    inputs_.clear();
    for (int64_t k = 0; k < height; ++k) inputs_.push_back(planes_.taps()[k * width] + shift);
    if (width == 1) return apply(within_column_, length, results);
    apply(within_column_, length + width - 1, columns);
    inputs_.clear();
    for (int64_t j = 0; j < width; ++j) {
      for (int64_t k = 0; k < height; ++k) inputs_.push_back(columns[k] + j * sizeof(Key));
    }
    apply(across_columns_, length, results);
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

  void write_row(const Key* medians, Bits* __restrict to, int64_t count) const {
    const MedianOrder<Bits> order = order_;
    for (int64_t i = 0; i < count; ++i) to[i] = order(Bits(medians[i]));
  }

  // Of the first voxel that holds the median. A zero beyond the border has index -1.
  void write_index(int64_t shift, Key median, int64_t d, int64_t h, int64_t w) const {
    int64_t& index = job_.indices[job_.target.offset(source_.n(), source_.c(), d, h, w)] = -1;
    for (int64_t t = 0; t < job_.window.count && index < 0; ++t) {
      if (load<Key>(planes_.taps()[t] + shift) != median) continue;
      const auto [i, j, k] = job_.window.steps(t);
      const int64_t z = planes_.voxel(0, d, i), y = planes_.voxel(1, h, j),
                    x = planes_.voxel(2, w, k);
      if ((z | y | x) >= 0) index = (z * source_.size(1) + y) * source_.size(2) + x;
    }
  }

  const RankJob& job_;
  Volumes source_, target_;
  const MedianOrder<Bits> order_;
  WindowPlanes<Key> planes_;
  const int64_t width_;
  const bool is_median_of_27_;
  std::vector<const char*> inputs_;
  Network within_column_, across_columns_;
  Buffer columns_, values_, medians_, staged_;
};

}  // namespace

void run(Context& context, const RankJob& job) {
  with_width(job.dtype.bytes, [&](auto word) {
    using Bits = Signed<sizeof(word)>;
    const auto filter_with = [&](auto key) {
      for_each_window_block(context, job, job.window, sizeof(key),
                            [&] { return Filter<Bits, decltype(key)>(job); });
    };
    job.window.count <= MedianOrder<Bits>::kHighest
        ? filter_with(Bits{})
        : filter_with(Signed<sizeof(Bits) == 8 ? 8 : 4>{});
  });
}

void run(Context& context, const MedianJob& job) {
  const auto& [size, border] = job.rule;
  const Footprint box{{size[0], size[1], size[2]}, border, job.rule.taps()};
  run(context, RankJob{job, box, box.count / 2, job.indices});
}

}  // namespace volops::VOLOPS_ISA::median::sorting_network
