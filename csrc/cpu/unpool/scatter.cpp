// Writes elements to flat indices.
#include <atomic>

#include "cpu/unpool/channels.h"

namespace volops::VOLOPS_ISA::unpool::scatter {

namespace {

// Calls put(place, value) for a volume's elements in order, where their index is `owned`, after
// zeroing `target` up to there so that it is still in the cache. Returns whether all indices were
// valid.
template <class T, class ReadPlane, class Put>
bool scatter_volume(const Volumes& source, const int64_t* indices, int64_t voxels, Range owned,
                    T* target, ReadPlane read_plane, Put put) {
  constexpr int64_t kZeroedAtOnce = 32 << 10;
  const int64_t channels = source.channels(), length = source.size(2) * channels;
  uint64_t zeroed = 0;
  const auto zero_until = [&](int64_t end) VOLOPS_INLINE_LAMBDA {
    end = lesser(end, owned.size());
    memset(target + zeroed * channels, 0, (end - zeroed) * channels * sizeof(T));
    zeroed = end;
  };
  bool valid = true;
  for (int64_t d = 0; d < source.size(0); ++d) {
    const Rows plane = read_plane(d);
    for (int64_t h = 0; h < source.size(1); ++h, indices += length) {
      const T* row = reinterpret_cast<const T*>(plane[h]);
      for_each_channel(
          0, length, channels, [&](int64_t i, auto channel, auto step) VOLOPS_INLINE_LAMBDA {
            const uint64_t voxel = uint64_t(indices[i]) - owned.first;
            if (__builtin_expect(voxel >= zeroed, false)) {
              valid &= indices[i] >= -1 && indices[i] < voxels;
              if (voxel >= uint64_t(owned.size())) return;
              zero_until(voxel + ceil_div<int64_t>(kZeroedAtOnce, channels * sizeof(T)));
            }
            put(target[voxel * step + channel], row[i]);
          });
    }
  }
  zero_until(owned.size());
  return valid;
}

}  // namespace

// Threads own parts of the target and each scans the indices of its volumes, so order is kept.
void run(Context& context, const IndexJob& problem) {
  const Dtype dtype = problem.dtype;
  const Volumes shape(problem.source, dtype.bytes, problem.channels_last);
  const int64_t voxels = problem.target.voxels(), channels = shape.channels();
  const Range h{0, shape.size(1)}, w{0, shape.size(2)};
  std::atomic<bool> valid{true};
  parallel(
      context, shape.count() * voxels, problem.target.numel(), [&](int64_t first, int64_t end) {
        Volumes source = shape;
        Buffer packed, summed;
        SumReader reader;
        for_each_group(first, end, voxels, [&](int64_t volume, Range owned) {
          source.seek(volume);
          const int64_t* own_indices =
              problem.indices + volume * problem.source.voxels() * channels;
          char* target =
              problem.target.data + (volume * voxels + owned.first) * source.voxel_bytes();

          const auto assign = [&](auto word) {
            using T = decltype(word);
            if (!scatter_volume<T>(
                    source, own_indices, voxels, owned, reinterpret_cast<T*>(target),
                    [&](int64_t d) { return source.read(d, h, w, packed); },
                    [](T& place, T value) { place = value; }))
              valid = false;
          };
          const auto add = [&](auto element) {
            using T = decltype(element);
            const int64_t count = owned.size() * channels;
            Sum<T>* sums = reinterpret_cast<Sum<T>*>(summed.rows(1, count * sizeof(Sum<T>)).data);
            if (!scatter_volume<Sum<T>>(
                    source, own_indices, voxels, owned, sums,
                    [&](int64_t d) { return reader.read(source, dtype, d, h, w); },
                    [](Sum<T>& place, Sum<T> value) { place += value; }))
              valid = false;
            for (int64_t i = 0; i < count; ++i)
              reinterpret_cast<T*>(target)[i] = round_to<T>(sums[i]);
          };
          problem.sums ? with_float(dtype, add) : with_width(dtype.bytes, assign);
        });
      });
  *problem.in_range = valid;
}

}  // namespace volops::VOLOPS_ISA::unpool::scatter
