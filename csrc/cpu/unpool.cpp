// Moves elements to and from flat indices.
#include <atomic>
#include <vector>

#include "cpu/tiling.h"

namespace volops::VOLOPS_ISA {
namespace {

// Calls f(i, lane, lanes) over [first, end), where lanes take turns.
template <class F>
VOLOPS_INLINE void for_each_lane(int64_t first, int64_t end, int64_t lanes, F f) {
  if (lanes == 1) {
    for (int64_t i = first; i < end; ++i) f(i, Constant<0>{}, Constant<1>{});
    return;
  }
  for (int64_t voxel = first; voxel < end; voxel += lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane) f(voxel + lane, lane, lanes);
  }
}

// Calls put(place, value) for a volume's elements in order, where their index is `owned`, after
// zeroing `target` up to there so that it is still in the cache. Returns whether all indices were
// valid.
template <class T, class ReadPlane, class Put>
bool scatter_volume(const Volumes& source, const int64_t* indices, int64_t voxels, Range owned,
                    T* target, ReadPlane read_plane, Put put) {
  constexpr int64_t kZeroedAtOnce = 32 << 10;
  const int64_t lanes = source.lanes(), length = source.size(2) * lanes;
  uint64_t zeroed = 0;
  const auto zero_until = [&](int64_t end) VOLOPS_INLINE_LAMBDA {
    end = lesser(end, owned.size());
    memset(target + zeroed * lanes, 0, (end - zeroed) * lanes * sizeof(T));
    zeroed = end;
  };
  bool valid = true;
  for (int64_t d = 0; d < source.size(0); ++d) {
    const Rows plane = read_plane(d);
    for (int64_t h = 0; h < source.size(1); ++h, indices += length) {
      const T* row = reinterpret_cast<const T*>(plane[h]);
      for_each_lane(0, length, lanes, [&](int64_t i, auto lane, auto step) VOLOPS_INLINE_LAMBDA {
        const uint64_t voxel = uint64_t(indices[i]) - owned.first;
        if (__builtin_expect(voxel >= zeroed, false)) {
          valid &= indices[i] >= -1 && indices[i] < voxels;
          if (voxel >= uint64_t(owned.size())) return;
          zero_until(voxel + ceil_div<int64_t>(kZeroedAtOnce, lanes * sizeof(T)));
        }
        put(target[voxel * step + lane], row[i]);
      });
    }
  }
  zero_until(owned.size());
  return valid;
}

}  // namespace

// Threads own parts of the target and each scans the indices of its volumes, so order is kept.
bool scatter(Context& context, const Problem& problem, const int64_t* indices, bool sum) {
  const Dtype dtype = problem.dtype;
  const Volumes shape(problem.source, dtype.bytes, problem.channels_last);
  const int64_t voxels = problem.target.voxels(), lanes = shape.lanes();
  const Range h{0, shape.size(1)}, w{0, shape.size(2)};
  std::atomic<bool> valid{true};
  parallel(context, shape.count() * voxels, problem.target.numel(),
           [&](int64_t first, int64_t end) {
             Volumes source = shape;
             Buffer packed;
             SumReader reader;
             for_each_group(first, end, voxels, [&](int64_t volume, Range owned) {
               source.seek(volume);
               const int64_t* own_indices = indices + volume * problem.source.voxels() * lanes;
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
                 std::vector<Sum<T>> sums(owned.size() * lanes);
                 if (!scatter_volume<Sum<T>>(
                         source, own_indices, voxels, owned, sums.data(),
                         [&](int64_t d) { return reader.read(source, dtype, d, h, w); },
                         [](Sum<T>& place, Sum<T> value) { place += value; }))
                   valid = false;
                 for (size_t i = 0; i < sums.size(); ++i)
                   reinterpret_cast<T*>(target)[i] = narrow<T>(sums[i]);
               };
               sum ? with_float(dtype, add) : with_width(dtype.bytes, assign);
             });
           });
  return valid;
}

bool gather(Context& context, const Problem& problem, const int64_t* indices) {
  const View& source = problem.source;
  const Volumes shape(problem.target, problem.dtype.bytes, problem.channels_last);
  const int64_t voxels = source.voxels(), outputs = problem.target.voxels(), lanes = shape.lanes();
  const int64_t width = source.size[W], height = source.size[H];
  // Unless the source is a slice, a flat index needs no division to become an address.
  const int64_t step = source.stride[width > 1    ? W
                                     : height > 1 ? H
                                                  : D],
                lane_step = source.stride[C];
  const bool flat = (height == 1 || source.stride[H] == width * step) &&
                    (source.size[D] == 1 || source.stride[D] == height * width * step);
  std::atomic<bool> valid{true};
  parallel(context, shape.count() * outputs, problem.target.numel(),
           [&](int64_t first, int64_t end) {
             Volumes target = shape;
             for_each_group(first, end, outputs, [&](int64_t volume, Range part) {
               target.seek(volume);
               with_width(problem.dtype.bytes, [&](auto word) {
                 using T = decltype(word);
                 const T* from = reinterpret_cast<const T*>(source.data) +
                                 source.offset<int64_t>(target.n(), target.c(), 0, 0, 0);
                 T* to = reinterpret_cast<T*>(problem.target.data);
                 const auto run = [&](auto address_of) VOLOPS_INLINE_LAMBDA {
                   for_each_lane((volume * outputs + part.first) * lanes,
                                 (volume * outputs + part.end) * lanes, lanes,
                                 [=, &valid](int64_t i, auto lane, auto) VOLOPS_INLINE_LAMBDA {
                                   const int64_t index = indices[i];
                                   if (uint64_t(index) < uint64_t(voxels)) {
                                     to[i] = from[lane * lane_step + address_of(index)];
                                   } else {
                                     to[i] = 0;
                                     if (index != -1) valid = false;
                                   }
                                 });
                 };
                 if (flat) return run([=](int64_t index) { return index * step; });
                 run([&](int64_t index) {
                   return source.offset<int64_t>(0, 0, index / width / height,
                                                 index / width % height, index % width);
                 });
               });
             });
           });
  return valid;
}

}  // namespace volops::VOLOPS_ISA
