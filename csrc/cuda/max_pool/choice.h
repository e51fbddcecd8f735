// A candidate for a window's maximum, with a code that says where it came from.
#pragma once

#include "cuda/common/direct_windows.h"

namespace volops::cuda::max_pool {

constexpr uint32_t kChoiceDtypes = kModelFloats | kMaskDtypes | Dtype{Dtype::kSigned, 1}.bit();

template <class F>
void with_choice_type(Dtype dtype, F f) {
  dtype.bytes == 1 ? f(int8_t{}) : with_model_float(dtype, f);
}

template <class T, bool Half = sizeof(T) == 2>
struct Choice {
  using Bits = Signed<sizeof(T)>;
  int value, where;

  VOLOPS_HD static Choice of(Bits bits, int flip, int code) { return {bits ^ flip, code}; }
  VOLOPS_HD Choice plus(int code) const { return {value, where + code}; }
  VOLOPS_HD Choice then(Choice later) const {
    const bool replaced = wins<T>(later.value, value, 0);
    return {replaced ? later.value : value, replaced ? later.where : where};
  }
  VOLOPS_HD Bits bits(int flip) const { return Bits(value ^ flip); }
  VOLOPS_HD int code() const { return where; }
};

// One register holds the value below the code, so that one selection moves both.
template <class T>
struct Choice<T, true> {
  using Bits = uint16_t;
  uint32_t word;

  VOLOPS_HD static Choice of(Bits bits, int flip, int code) {
    return {bits ^ (uint16_t(flip) | uint32_t(code) << 16)};
  }
  VOLOPS_HD Choice plus(int code) const { return {word + (uint32_t(code) << 16)}; }
  VOLOPS_HD Choice then(Choice later) const {
#if __CUDA_ARCH__ >= 800  // CUDA 12.0 cannot compare bfloat16 before
    using Half = std::conditional_t<std::is_same_v<T, Float16>, __half, __nv_bfloat16>;
    const Half a = bit_cast<Half>(Bits(later.word)), b = bit_cast<Half>(Bits(word));
    const bool replaced = __hgt(a, b) | __hneu(a, a);
#else
    const float a = promote(T{Bits(later.word)}), b = promote(T{Bits(word)});
    const bool replaced = a > b || a != a;
#endif
    return {replaced ? later.word : word};
  }
  VOLOPS_HD Bits bits(int flip) const { return Bits(word ^ flip); }
  VOLOPS_HD int code() const { return word >> 16; }
};

template <class T>
int flip_of(const MaxPoolJob& job) {
  return Signed<sizeof(T)>(Ordering(job.dtype, job.rule.minimum).flip);
}

// The taps of one window. A short window repeats its last tap, which changes no choice.
template <int Count>
struct Taps {
  int at[Count], code[Count];

  VOLOPS_HD Taps(Window<int> window, int gap, int stride, int radix) {
    VOLOPS_UNROLL
    for (int t = 0; t < Count; ++t) {
      const int tap = lesser(t, window.count - 1);
      at[t] = (window.first + tap * gap) * stride;
      code[t] = tap * radix;
    }
  }

  template <class T>
  VOLOPS_HD Choice<T> best(const typename Choice<T>::Bits* row, int flip) const {
    Choice<T> result = Choice<T>::of(fetch(row, at[0]), flip, 0);
    VOLOPS_UNROLL
    for (int t = 1; t < Count; ++t)
      result = result.then(Choice<T>::of(fetch(row, at[t]), flip, code[t]));
    return result;
  }
};

}  // namespace volops::cuda::max_pool
