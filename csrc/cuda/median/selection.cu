// The median filter: a thread takes one window. One of 27 voxels stays in registers, and others are
// read again in each step.
#include "cuda/common/grid.h"

namespace volops::cuda::median::selection {
namespace {

// For each place of each extended axis, the offset of its voxel, or -1 for a zero.
struct FillPlaces {
  MedianJob job;
  int64_t first[3];
  int64_t* places;

  VOLOPS_HD void operator()(int64_t thread) const {
    const int axis = (thread >= first[1]) + (thread >= first[2]);
    const int64_t voxel = voxel_at(job.rule.border, thread - first[axis] - job.rule.size[axis] / 2,
                                   job.source.size[D + axis]);
    places[thread] = voxel < 0 ? -1 : voxel * job.source.stride[D + axis];
  }
};

// Of the first voxel in a window that holds the median. A zero beyond the border has index -1.
template <class Bits>
VOLOPS_HD int64_t index_of_median(const MedianRule& rule, const View& source, const Bits* volume,
                                  const int64_t (&centre)[3], Bits median) {
  const auto voxel = [&](int a, int64_t tap) {
    return voxel_at(rule.border, centre[a] + tap - rule.size[a] / 2, source.size[D + a]);
  };
  for (int64_t i = 0; i < rule.size[0]; ++i) {
    for (int64_t j = 0, d = voxel(0, i); j < rule.size[1] && d >= 0; ++j) {
      for (int64_t k = 0, h = voxel(1, j); k < rule.size[2] && h >= 0; ++k) {
        const int64_t w = voxel(2, k);
        if (w >= 0 && volume[source.offset<int64_t>(0, 0, d, h, w)] == median)
          return (d * source.size[H] + h) * source.size[W] + w;
      }
    }
  }
  return -1;
}

template <class Bits, bool IsCubeOfThree>
struct FindMedian {
  using Key = Signed<sizeof(Bits) == 8 ? 8 : 4>;
  MedianJob job;
  MedianOrder<Bits> order;
  const int64_t* places[3];
  AnyGrid grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int64_t> p = grid(thread);
    const Bits* const volume = reinterpret_cast<const Bits*>(job.source.data) +
                               job.source.offset<int64_t>(p.n, p.c, 0, 0, 0);
    const auto key_at = [&](int i, int j, int k) {
      const int64_t d = fetch(places[0] + p.d + i), h = fetch(places[1] + p.h + j),
                    w = fetch(places[2] + p.w + k);
      return Key(order((d | h | w) < 0 ? Bits(0) : fetch(volume + d + h + w)));
    };
    Key median = 0;
    bool by_halving = !IsCubeOfThree;
    if constexpr (IsCubeOfThree) {
      median = median_of<27>([&](int t) {
        const Key key = key_at(t / 9, t / 3 % 3, t % 3);
        by_halving |= order.is_nan(Bits(key));
        return key;
      });
    }
    const auto each = [&](auto f) {
      VOLOPS_KEEP_LOOP
      for (int i = 0; i < int(job.rule.size[0]); ++i) {
        VOLOPS_KEEP_LOOP
        for (int j = 0; j < int(job.rule.size[1]); ++j) {
          for (int k = 0; k < int(job.rule.size[2]); ++k) f(key_at(i, j, k));
        }
      }
    };
    if (by_halving)
      median = rank_by_halving<Key, Key>(order.infinity, job.rule.taps(), job.rule.taps() / 2, each,
                                         [](bool open) { return open; });
    const Bits bits = order(Bits(median));
    store_one(job.target.data, thread, bits);
    if (job.indices)
      job.indices[thread] = index_of_median(job.rule, job.source, volume, {p.d, p.h, p.w}, bits);
  }
};

}  // namespace

void run(Context& context, const MedianJob& job) {
  const int64_t* size = job.rule.size;
  const auto extended = [&](int axis) { return job.source.size[D + axis] + size[axis] - 1; };
  const int64_t entries = extended(0) + extended(1) + extended(2);
  const FillPlaces fill{
      job, {0, extended(0), extended(0) + extended(1)}, scratch_array<int64_t>(context, entries)};
  launch(context, entries, fill);
  with_width(job.dtype.bytes, [&](auto word) {
    using Bits = Signed<sizeof(word)>;
    const auto filter = [&](auto is_cube) {
      launch(context, job.target.numel(),
             FindMedian<Bits, is_cube.value>{
                 job,
                 MedianOrder<Bits>(job.dtype),
                 {fill.places, fill.places + fill.first[1], fill.places + fill.first[2]},
                 {job.target, job.channels_last}});
    };
    size[0] == 3 && size[1] == 3 && size[2] == 3 ? filter(std::true_type{})
                                                 : filter(std::false_type{});
  });
}

}  // namespace volops::cuda::median::selection
