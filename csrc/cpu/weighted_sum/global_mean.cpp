// The mean of each whole volume, as in a classifier's head, and its gradient.
#include <algorithm>

#include "cpu/weighted_sum/blocks.h"

namespace volops::VOLOPS_ISA::weighted_sum::global_mean {
namespace {

// The order of a sum must be the same for every instruction set, so lanes go by eights.
constexpr int kCount = kLanes<float>, kInEight = 8 / kCount, kChains = 32;

template <class T>
VOLOPS_INLINE Floats promoted(const T* from) {
  return load_promoted<T>(reinterpret_cast<const char*>(from));
}

template <class T>
VOLOPS_INLINE float short_sum(const T* from, int64_t count) {
  const T* const end = from + count;
  Floats chains[kChains / kCount] = {};
  const auto add = [&](auto lanes) VOLOPS_INLINE_LAMBDA {
    constexpr int kVectors = lanes / kCount;
    for (; end - from >= lanes; from += lanes) {
      VOLOPS_UNROLL
      for (int v = 0; v < kVectors; ++v) chains[v] += promoted(from + v * kCount);
    }
  };
  if (count >= kChains) {
    add(Constant<kChains>{});
    VOLOPS_UNROLL
    for (int v = kInEight; v < kChains / kCount; ++v) chains[v % kInEight] += chains[v];
  }
  add(Constant<8>{});
  const auto lane = [&](int i) VOLOPS_INLINE_LAMBDA { return chains[i / kCount][i % kCount]; };
  const auto four = Vector<float, 4>{lane(0), lane(1), lane(2), lane(3)} +
                    Vector<float, 4>{lane(4), lane(5), lane(6), lane(7)};
  float sum = (four[0] + four[2]) + (four[1] + four[3]);
  for (; from != end; ++from) sum += promote(*from);
  return sum;
}

template <class T>
float long_sum(const T* from, int64_t count) {
  if (count <= kChains * kLongestChain) return short_sum(from, count);
  const int64_t half = count / 2 / kChains * kChains;
  return long_sum(from, half) + long_sum(from + half, count - half);
}

// These two take the channels of one sample.
template <class T>
void write_planar(const LinearJob& job, const T* from, T* to, Range channels, int64_t voxels) {
  const int64_t step = job.source.stride[C];
  for (int64_t c = channels.first; c < channels.end; ++c) {
    if (job.transposed) {
      std::fill_n(to + c * voxels, voxels, round_to<T>(promote(from[c * step]) / float(voxels)));
    } else {
      const T* const volume = from + c * step;
      to[c] = round_to<T>(
          (voxels <= kLongestChain ? short_sum(volume, voxels) : long_sum(volume, voxels)) /
          float(voxels));
    }
  }
}

template <class T>
void write_interleaved(const LinearJob& job, const T* from, T* to, int64_t voxels) {
  const int64_t channels = job.source.size[C], step = job.source.stride[C];
  if (job.transposed) {
    for (int64_t c = 0; c < channels; ++c)
      to[c] = round_to<T>(promote(from[c * step]) / float(voxels));
    for (int64_t i = 1; i < voxels; ++i)
      copy_bytes(reinterpret_cast<char*>(to + i * channels), reinterpret_cast<char*>(to),
                 channels * sizeof(T));
    return;
  }
  for_each_vector_group<kCount, 4>(channels, [&](int64_t c, auto group) VOLOPS_INLINE_LAMBDA {
    constexpr int kGroup = group;
    Floats sum[kGroup] = {};
    for (int64_t i = 0; i < voxels; ++i) {
      VOLOPS_UNROLL
      for (int v = 0; v < kGroup; ++v) sum[v] += promoted(from + i * channels + c + v * kCount);
    }
    VOLOPS_UNROLL
    for (int v = 0; v < kGroup; ++v)
      store_rounded<T>(reinterpret_cast<char*>(to + c + v * kCount), sum[v] / float(voxels));
  });
}

template <class T>
void write_means(const Context& context, const LinearJob& job) {
  const View &source = job.source, &target = job.target;
  const int64_t voxels = greater(source.voxels(), target.voxels()),
                in_sample = job.channels_last ? 1 : source.size[C];
  parallel(context, source.size[N] * in_sample, greater(source.numel(), target.numel()),
           [&](int64_t first, int64_t end) {
             for_each_group(first, end, in_sample, [&](int64_t n, Range channels) {
               const T* const from = reinterpret_cast<const T*>(source.data) + n * source.stride[N];
               T* const to = reinterpret_cast<T*>(target.data) + n * target.stride[N];
               job.channels_last ? write_interleaved(job, from, to, voxels)
                                 : write_planar(job, from, to, channels, voxels);
             });
           });
}

}  // namespace

Verdict supports(const LinearJob& job) {
  const View &source = job.source, dense = View::dense(nullptr, source.size, job.channels_last);
  bool is_mean = true, is_dense = !job.channels_last || job.transposed || source.stride[C] == 1;
  for (Dim dim : {D, H, W}) {
    const LinearAxis& axis = job.rule.axis[dim - D];
    const bool covers = axis.averages() && axis.terms(int64_t(0), false).run.size() == axis.in &&
                        axis.divisor<double>(int64_t(0)) == axis.in;
    is_mean &= axis.out == 1 && (covers || axis.identity());
    is_dense &= source.size[dim] == 1 || source.stride[dim] == dense.stride[dim];
  }
  return needs(is_mean, "the mean of whole volumes") & needs(is_dense, "dense volumes") &
         needs(!job.channels_last || (source.size[C] >= 8 && source.voxels() <= kLongestChain),
               "NCDHW, or 8 channels or more of at most 512 voxels");
}

void run(Context& context, const LinearJob& job) {
  with_model_float(job.dtype, [&](auto value) { write_means<decltype(value)>(context, job); });
}

}  // namespace volops::VOLOPS_ISA::weighted_sum::global_mean
