// The contract between the binding layer and a device's kernels: pointers and geometry, no tensors.
#pragma once

#include "dtype.h"
#include "rules/linear_axis.h"
#include "rules/window_axis.h"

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

// The random samples of fractional pooling, as (N, C, axis).
struct Samples {
  const char* data = nullptr;
  Dtype dtype = {};
  int64_t stride[3] = {};

  VOLOPS_HD double at(int64_t n, int64_t c, int axis) const {
    if (!data) return 0;
    const int64_t i = n * stride[0] + c * stride[1] + axis * stride[2];
    if (dtype.bytes == 8) return reinterpret_cast<const double*>(data)[i];
    if (dtype.bytes == 4) return reinterpret_cast<const float*>(data)[i];
    const uint16_t bits = reinterpret_cast<const uint16_t*>(data)[i];
    return dtype.kind == Dtype::kBFloat ? widen(BFloat16{bits}) : widen(Float16{bits});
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

// A kernel reads `source`, which has any strides, and writes all of `target`, which is dense and
// not empty. Offsets and indices are dense in the target's layout.
struct Problem {
  Dtype dtype;
  bool channels_last;  // false when C = 1
  View source, target;
};

struct SelectRule {
  WindowAxis axis[3];
  Samples samples;
  bool minimum = false;

  VOLOPS_HD int64_t taps() const { return axis[0].taps * axis[1].taps * axis[2].taps; }
  // What a step of one tap along an axis adds to an offset.
  VOLOPS_HD int64_t radix(int along) const {
    return along == 2 ? 1 : along == 1 ? axis[2].taps : axis[1].taps * axis[2].taps;
  }
};

struct LinearRule {
  LinearAxis axis[3];

  bool copies() const { return axis[0].copies() && axis[1].copies() && axis[2].copies(); }
  double typical_terms(bool transposed) const {
    return double(axis[0].typical_terms(transposed)) * double(axis[1].typical_terms(transposed)) *
           double(axis[2].typical_terms(transposed));
  }
  // Long sums go one axis at a time, which rounds less.
  bool has_long_sums(bool transposed) const {
    return double(axis[0].most_terms(transposed)) * double(axis[1].most_terms(transposed)) *
               double(axis[2].most_terms(transposed)) >
           64;
  }
  VOLOPS_HD bool averages() const {
    return axis[0].averages() || axis[1].averages() || axis[2].averages();
  }
};

// What a kernel may ask of its caller.
struct Context {
  using Task = void (*)(int64_t first, int64_t end, void* state);

  virtual int device() const = 0;
  virtual int threads() const = 0;
  virtual void parallel(int64_t count, int64_t grain, Task task, void* state) const = 0;
  // Device memory that lives until the op returns.
  virtual void* scratch(int64_t bytes) = 0;

 protected:
  ~Context() = default;
};

struct Kernels {
  const char* name;
  void (*select)(Context&, const Problem&, const SelectRule&, Offsets);  // offsets are optional
  void (*select_backward)(Context&, const Problem&, const SelectRule&, Offsets);
  void (*select_indices)(Context&, const Problem&, const SelectRule&, Offsets);  // has no source
  void (*remap)(Context&, const Problem&, const LinearRule&);
  void (*blend)(Context&, const Problem&, const LinearRule&, bool transposed);
  // Indices are flat within a channel, and -1 is skipped. False means that one was out of range.
  bool (*gather)(Context&, const Problem&, const int64_t* indices);
  bool (*scatter)(Context&, const Problem&, const int64_t* indices,
                  bool sum);  // else the last wins
};

}  // namespace volops

#define VOLOPS_EXPORT extern "C" __attribute__((visibility("default")))

// Declares one device's kernels in the current namespace.
#define VOLOPS_DECLARE_KERNELS                                                \
  void select(Context&, const Problem&, const SelectRule&, Offsets);          \
  void select_backward(Context&, const Problem&, const SelectRule&, Offsets); \
  void select_indices(Context&, const Problem&, const SelectRule&, Offsets);  \
  void remap(Context&, const Problem&, const LinearRule&);                    \
  void blend(Context&, const Problem&, const LinearRule&, bool transposed);   \
  bool gather(Context&, const Problem&, const int64_t* indices);              \
  bool scatter(Context&, const Problem&, const int64_t* indices, bool sum)

#define VOLOPS_KERNEL_TABLE(name) \
  {name, select, select_backward, select_indices, remap, blend, gather, scatter}
