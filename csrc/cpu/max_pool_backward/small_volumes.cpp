// Max pooling's gradient for small volumes, which cannot pay for each plane's set-up. One table of
// positions serves all volumes. The sums run in output order, so they have the bits of the scatter
// variant's.
#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::max_pool_backward::small_volumes {
namespace {

constexpr uint32_t kNowhere = 1 << 30;

struct Output {
  int64_t grad_at;  // in elements
  uint32_t start;   // of its window
};

struct Positions {
  std::vector<Output> outputs;  // in the order of their offsets
  uint32_t distances[256];      // from a window's start, by offset

  Positions(const MaxPoolJob& job, int64_t channels) {
    const WindowAxis* const axis = job.rule.axis;
    const int64_t* const step = job.target.stride + D;
    std::fill_n(distances, 256, kNowhere);
    uint32_t* next = distances;
    for (int64_t d = 0; d < axis[0].taps; ++d) {
      for (int64_t h = 0; h < axis[1].taps; ++h) {
        for (int64_t w = 0; w < axis[2].taps; ++w)
          *next++ = d * axis[0].dilation * step[0] + h * axis[1].dilation * step[1] +
                    w * axis[2].dilation * step[2];
      }
    }
    for (int64_t c = 0; c < channels; ++c)
      outputs.push_back({c * job.source.stride[C], uint32_t(c)});
    for (int a = 2; a >= 0; --a) {
      const std::vector<Output> inner = std::move(outputs);
      outputs.clear();
      outputs.reserve(inner.size() * axis[a].out);
      for (int64_t o = 0; o < axis[a].out; ++o) {
        const auto [first, count] = axis[a].window(o);
        for (const auto [grad_at, start] : inner)
          outputs.push_back({grad_at + o * job.source.stride[D + a],
                             count ? uint32_t(start + first * step[a]) : kNowhere});
      }
    }
  }
};

template <class T>
void scatter_volumes(const MaxPoolJob& job, const Positions& positions, int64_t channels,
                     Range volumes) {
  const int64_t length = job.target.voxels() * channels, count = positions.outputs.size(),
                together = lesser(ceil_div<int64_t>(2048, length), volumes.size()),
                in_sample = job.source.size[C] / channels;
  const Output* const outputs = positions.outputs.data();
  const uint8_t* offset =
      reinterpret_cast<const uint8_t*>(job.offsets.data) + volumes.first * count;
  int64_t n = volumes.first / in_sample, c = volumes.first % in_sample;
  Buffer scratch;
  for (int64_t first = volumes.first; first < volumes.end; first += together) {
    const int64_t elements = lesser(together, volumes.end - first) * length;
    char* const target = job.target.data + first * length * sizeof(T);
    char* const block = sizeof(T) > 2 ? target : scratch.rows(1, elements * sizeof(Sum<T>)).data;
    memset(block, 0, elements * sizeof(Sum<T>));
    for (int64_t done = 0; done < elements; done += length, offset += count) {
      Sum<T>* const sums = reinterpret_cast<Sum<T>*>(block) + done;
      const T* const grad =
          reinterpret_cast<const T*>(job.source.data) + job.source.offset<int64_t>(n, c, 0, 0, 0);
      for (int64_t o = 0; o < count; ++o) {
        const uint32_t at = outputs[o].start + positions.distances[offset[o]];
        if (at < length) sums[at] += promote(grad[outputs[o].grad_at]);
      }
      if (++c == in_sample) c = 0, ++n;
    }
    if (block != target) round_row(job.dtype, block, target, elements);
  }
}

}  // namespace

Verdict supports(const MaxPoolJob& job) {
  return needs(!job.rule.samples.data, "the same windows in all channels") &
         needs(job.offsets.bytes == 1, "windows of at most 256 taps") &
         needs(greater(job.source.voxels(), job.target.voxels()) <=
                   16384 / (job.channels_last ? job.target.size[C] : 1),
               "volumes of at most 16,384 elements");
}

void run(Context& context, const MaxPoolJob& job) {
  const int64_t channels = job.channels_last ? job.target.size[C] : 1;
  const Positions positions(job, channels);
  with_float(job.dtype, [&](auto value) {
    parallel(context, job.target.size[N] * job.target.size[C] / channels, job.target.numel(),
             [&](int64_t first, int64_t end) {
               scatter_volumes<decltype(value)>(job, positions, channels, {first, end});
             });
  });
}

}  // namespace volops::VOLOPS_ISA::max_pool_backward::small_volumes
