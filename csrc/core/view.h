// Arrays as kernels see them: pointers and geometry.
#pragma once

#include <initializer_list>

#include "core/dtype.h"

namespace volops {

enum Dim { N, C, D, H, W };

// A five-dimensional array with strides in elements.
struct View {
  char* data = nullptr;
  int64_t size[5] = {}, stride[5] = {};

  static View dense(void* data, const int64_t (&size)[5], bool channels_last) {
    static constexpr Dim kOrder[2][5] = {{W, H, D, C, N}, {C, W, H, D, N}};
    View view{static_cast<char*>(data)};
    int64_t step = 1;
    for (Dim dim : kOrder[channels_last]) {
      view.size[dim] = size[dim];
      view.stride[dim] = step;
      step *= greater<int64_t>(size[dim], 1);
    }
    return view;
  }

  VOLOPS_HD int64_t voxels() const { return size[D] * size[H] * size[W]; }
  VOLOPS_HD int64_t numel() const { return size[N] * size[C] * voxels(); }
  // Whether one stride, volume_step(), leads through all N * C volumes.
  bool has_even_volumes() const { return size[N] == 1 || stride[N] == size[C] * volume_step(); }
  int64_t volume_step() const { return stride[size[C] == 1 ? N : C]; }
  // Elements from the first to one past the last.
  int64_t reach() const {
    int64_t last = 0;
    for (int dim = 0; dim < 5; ++dim) last += (size[dim] - 1) * stride[dim];
    return last + 1;
  }
  template <class I>
  VOLOPS_HD I offset(I n, I c, I d, I h, I w) const {
    return n * I(stride[N]) + c * I(stride[C]) + d * I(stride[D]) + h * I(stride[H]) +
           w * I(stride[W]);
  }
};

// An operand or a result whose dtype is not the job's. Its data is null if it is absent.
struct Array {
  View view;
  Dtype dtype;

  // For floating dtypes.
  template <class Real>
  VOLOPS_HD Real at(int64_t i) const {
    if (dtype.bytes == 4) return reinterpret_cast<const float*>(view.data)[i];
    if (dtype.bytes == 8) return Real(reinterpret_cast<const double*>(view.data)[i]);
    const uint16_t bits = reinterpret_cast<const uint16_t*>(view.data)[i];
    return dtype.kind == Dtype::kBFloat ? promote(BFloat16{bits}) : promote(Float16{bits});
  }
};

// The random samples of fractional pooling, as (N, C, axis).
struct Samples {
  const char* data = nullptr;
  Dtype dtype = {};
  int64_t stride[3] = {};
  int depth_column = 0;  // 1 if a kernel has renamed H to D

  VOLOPS_HD double at(int64_t n, int64_t c, int axis) const {
    if (!data) return 0;
    const int64_t i = n * stride[0] + c * stride[1] + (axis ? axis : depth_column) * stride[2];
    if (dtype.bytes == 8) return reinterpret_cast<const double*>(data)[i];
    if (dtype.bytes == 4) return reinterpret_cast<const float*>(data)[i];
    const uint16_t bits = reinterpret_cast<const uint16_t*>(data)[i];
    return dtype.kind == Dtype::kBFloat ? promote(BFloat16{bits}) : promote(Float16{bits});
  }
};

// Each output's choice within its window: (d * taps_h + h) * taps_w + w. One byte is unsigned and
// wider types are signed. Kernels must stay in bounds whatever the values.
struct Offsets {
  char* data = nullptr;
  int bytes = 0;

  VOLOPS_HD int64_t get(int64_t i) const {
    if (bytes == 1) return reinterpret_cast<const uint8_t*>(data)[i];
    if (bytes == 2) return reinterpret_cast<const int16_t*>(data)[i];
    return bytes == 4 ? reinterpret_cast<const int32_t*>(data)[i]
                      : reinterpret_cast<const int64_t*>(data)[i];
  }
  VOLOPS_HD void set(int64_t i, int64_t value) const {
    if (bytes == 1) reinterpret_cast<uint8_t*>(data)[i] = uint8_t(value);
    if (bytes == 2) reinterpret_cast<int16_t*>(data)[i] = int16_t(value);
    if (bytes == 4) reinterpret_cast<int32_t*>(data)[i] = int32_t(value);
    if (bytes == 8) reinterpret_cast<int64_t*>(data)[i] = value;
  }
};

}  // namespace volops
