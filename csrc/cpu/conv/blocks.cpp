#include "cpu/conv/blocks.h"

namespace volops::VOLOPS_ISA::conv {
namespace {

template <int Step, size_t... I>
VOLOPS_INLINE void swap_corners(Floats& a, Floats& b, std::index_sequence<I...>) {
  const Floats upper = __builtin_shufflevector(a, b, (I & Step ? kWidth + I - Step : I)...);
  b = __builtin_shufflevector(a, b, (I & Step ? kWidth + I : I + Step)...);
  a = upper;
}

// Swaps the off-diagonal quarters of ever smaller squares.
template <int Step = kWidth / 2>
VOLOPS_INLINE void transpose(Floats (&rows)[kWidth]) {
  VOLOPS_UNROLL
  for (int i = 0; i < kWidth; ++i) {
    if (!(i & Step))
      swap_corners<Step>(rows[i], rows[i | Step], std::make_index_sequence<kWidth>{});
  }
  if constexpr (Step > 1) transpose<Step / 2>(rows);
}

void activate(const Activation& activation, const float* from, int64_t count, float* to) {
  const Activation own = activation;  // no store can then change it
  for (int64_t i = 0; i < count * kVoxel; i += kVoxel) {
    VOLOPS_UNROLL
    for (int c = 0; c < kVoxel; c += kWidth)
      store(to + i + c, activated(own, c, load<Floats>(from + i + c)));
  }
}

// Planes are far apart and share the sets of a cache. So each gets many voxels at a time.
void scatter_to_planes(const float* run, int64_t count, const ChannelBlock& block, float* to,
                       bool past_caches) {
  constexpr int64_t kLongest = 256;
  alignas(64) float rows[kWidth][kLongest];
  for (int64_t first = 0; first < count; first += kLongest) {
    const int64_t length = lesser(kLongest, count - first), whole = length / kWidth * kWidth;
    for (int64_t c = 0; c < block.channels; c += kWidth) {
      const float* const from = run + first * kVoxel + c;
      for (int64_t i = 0; i < whole; i += kWidth) {
        Floats square[kWidth];
        VOLOPS_UNROLL
        for (int k = 0; k < kWidth; ++k) square[k] = load<Floats>(from + (i + k) * kVoxel);
        transpose(square);
        VOLOPS_UNROLL
        for (int k = 0; k < kWidth; ++k) store(rows[k] + i, square[k]);
      }
      for (int64_t k = 0; k < lesser<int64_t>(kWidth, block.channels - c); ++k) {
        for (int64_t i = whole; i < length; ++i) rows[k][i] = from[i * kVoxel + k];
        float* const plane = to + (c + k) * block.channel_stride + first;
        past_caches ? copy_past_caches(rows[k], length, plane)
                    : void(memcpy(plane, rows[k], length * sizeof(float)));
      }
    }
  }
}

void scatter_to_voxels(const float* run, int64_t count, const ChannelBlock& block, float* to) {
  const int64_t channels = block.channels;
  for (int64_t i = 0; i < count; ++i, run += kVoxel, to += block.voxel_stride) {
    if (channels == kVoxel) {
      memcpy(to, run, kVoxel * sizeof(float));
    } else {
      for (int64_t c = 0; c < channels; ++c) to[c] = run[c];
    }
  }
}

// Sums in float32 are short, and of the differences from one of their values. So a large mean
// costs the variance no accuracy.
template <class Store>
VOLOPS_INLINE void measure(const float* run, int64_t count, Moments& moments, Store also_store) {
  constexpr int64_t kTerms = 64;
  for (int64_t first = 0; first < count; first += kTerms) {
    const int64_t end = lesser(first + kTerms, count);
    const float* const pivots = run + first * kVoxel;
    Floats pivot[kVectors], sum[kVectors] = {}, square[kVectors] = {};
    VOLOPS_UNROLL
    for (int j = 0; j < kVectors; ++j) pivot[j] = load<Floats>(pivots + j * kWidth);
    for (int64_t i = first * kVoxel; i < end * kVoxel; i += kVoxel) {
      VOLOPS_UNROLL
      for (int j = 0; j < kVectors; ++j) {
        const Floats v = load<Floats>(run + i + j * kWidth), difference = v - pivot[j];
        also_store(i + j * kWidth, v);
        sum[j] += difference;
        square[j] = multiply_add(difference, difference, square[j]);
      }
    }
    float sums[kVoxel], squares[kVoxel];
    VOLOPS_UNROLL
    for (int j = 0; j < kVectors; ++j) {
      store(sums + j * kWidth, sum[j]);
      store(squares + j * kWidth, square[j]);
    }
    for (int c = 0; c < kVoxel; ++c) {
      const double total = sums[c] + double(pivots[c]) * double(end - first);
      moments.sums[c] += total;
      moments.squares[c] += squares[c] + pivots[c] * (total + sums[c]);
    }
  }
}

}  // namespace

void gather(const float* from, int64_t channel_stride, int64_t voxel_stride, int64_t channels,
            int64_t count, float* run, int64_t step) {
  if (voxel_stride == 1 && count >= kWidth && channels > 2) {
    for (int64_t c = 0; c < kVoxel; c += kWidth) {
      for (int64_t next = 0; next < count; next += kWidth) {
        const int64_t i = lesser(next, count - kWidth);
        Floats rows[kWidth];
        VOLOPS_UNROLL
        for (int k = 0; k < kWidth; ++k)
          rows[k] = c + k < channels ? load<Floats>(from + (c + k) * channel_stride + i) : Floats{};
        transpose(rows);
        VOLOPS_UNROLL
        for (int k = 0; k < kWidth; ++k) store(run + (i + k) * step + c, rows[k]);
      }
    }
    return;
  }
  if (channel_stride == 1 && channels == kVoxel) {
    for (int64_t i = 0; i < count; ++i)
      memcpy(run + i * step, from + i * voxel_stride, kVoxel * sizeof(float));
    return;
  }
  for (int64_t i = 0; i < count; ++i) memset(run + i * step, 0, kVoxel * sizeof(float));
  for (int64_t c = 0; c < channels; ++c) {
    for (int64_t i = 0; i < count; ++i)
      run[i * step + c] = from[c * channel_stride + i * voxel_stride];
  }
}

void copy_past_caches(const float* from, int64_t count, float* to) {
  int64_t i = 0;
  for (; i < count && reinterpret_cast<uintptr_t>(to + i) % 64; ++i) to[i] = from[i];
  for (; i + kVoxel <= count; i += kVoxel) {
    VOLOPS_UNROLL
    for (int c = 0; c < kVoxel; c += kWidth)
      store_past_caches(to + i + c, load<Floats>(from + i + c));
  }
  for (; i < count; ++i) to[i] = from[i];
}

void read(const ChannelBlock& block, int64_t first, int64_t count, float* run) {
  const float* const from = block.data + first * block.voxel_stride;
  if (!block.is_padded)
    gather(from, block.channel_stride, block.voxel_stride, block.channels, count, run);
  activate(block.activation, block.is_padded ? from : run, count, run);
}

void read_row(const ChannelBlock& block, const ConvAxis (&axes)[3], int64_t d, int64_t h, int64_t w,
              int64_t count, float* run) {
  if (d < 0 || d >= axes[0].in || h < 0 || h >= axes[1].in) {
    memset(run, 0, count * kVoxel * sizeof(float));
  } else if (const Range inside = zero_outside(axes[2], w, count, run); inside.size() > 0) {
    read(block, (d * axes[1].in + h) * axes[2].in + w + inside.first, inside.size(),
         run + inside.first * kVoxel);
  }
}

void write(const ChannelBlock& block, int64_t first, int64_t count, float* run, bool past_caches,
           Moments& moments) {
  float* const to = block.data ? block.data + first * block.voxel_stride : nullptr;
  if (to && block.is_padded && past_caches) {
    measure(run, count, moments, [to](int64_t i, Floats v) { store_past_caches(to + i, v); });
  } else if (to && block.is_padded) {
    measure(run, count, moments, [to](int64_t i, Floats v) { store(to + i, v); });
  } else {
    measure(run, count, moments, [](int64_t, Floats) {});
    if (!to) return;
    activate(block.activation, run, count, run);
    block.voxel_stride == 1 ? scatter_to_planes(run, count, block, to, past_caches)
                            : scatter_to_voxels(run, count, block, to);
  }
}

}  // namespace volops::VOLOPS_ISA::conv
