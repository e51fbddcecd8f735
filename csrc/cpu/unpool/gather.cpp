// Reads elements from flat indices.
#include <atomic>

#include "cpu/unpool/channels.h"

namespace volops::VOLOPS_ISA::unpool::gather {

void run(Context& context, const IndexJob& problem) {
  const int64_t* const indices = problem.indices;
  const View& source = problem.source;
  const Volumes shape(problem.target, problem.dtype.bytes, problem.channels_last);
  const int64_t voxels = source.voxels(), outputs = problem.target.voxels(),
                channels = shape.channels();
  const int64_t width = source.size[W], height = source.size[H];
  // Unless the source is a slice, a flat index needs no division to become an address.
  const int64_t step = source.stride[width > 1    ? W
                                     : height > 1 ? H
                                                  : D],
                channel_step = source.stride[C];
  const bool flat = (height == 1 || source.stride[H] == width * step) &&
                    (source.size[D] == 1 || source.stride[D] == height * width * step);
  std::atomic<bool> valid{true};
  parallel(
      context, shape.count() * outputs, problem.target.numel(), [&](int64_t first, int64_t end) {
        Volumes target = shape;
        for_each_group(first, end, outputs, [&](int64_t volume, Range part) {
          target.seek(volume);
          with_width(problem.dtype.bytes, [&](auto word) {
            using T = decltype(word);
            const T* from = reinterpret_cast<const T*>(source.data) +
                            source.offset<int64_t>(target.n(), target.c(), 0, 0, 0);
            T* to = reinterpret_cast<T*>(problem.target.data);
            const auto read_by = [&](auto address_of) VOLOPS_INLINE_LAMBDA {
              for_each_channel((volume * outputs + part.first) * channels,
                               (volume * outputs + part.end) * channels, channels,
                               [=, &valid](int64_t i, auto channel, auto) VOLOPS_INLINE_LAMBDA {
                                 const int64_t index = indices[i];
                                 if (uint64_t(index) < uint64_t(voxels)) {
                                   to[i] = from[channel * channel_step + address_of(index)];
                                 } else {
                                   to[i] = 0;
                                   if (index != -1) valid = false;
                                 }
                               });
            };
            if (flat) return read_by([=](int64_t index) { return index * step; });
            read_by([&](int64_t index) {
              return source.offset<int64_t>(0, 0, index / width / height, index / width % height,
                                            index % width);
            });
          });
        });
      });
  *problem.in_range = valid;
}

}  // namespace volops::VOLOPS_ISA::unpool::gather
