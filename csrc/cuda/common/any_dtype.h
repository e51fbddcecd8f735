// Reads and writes elements of a dtype that is known only at run time, for kernels so long that a
// copy for each is not worth its size.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda {

// Calls f with a value of the dtype, whose sums must run in Real.
template <class Real, class F>
VOLOPS_HD auto with_summed_in(Dtype dtype, F f) {
  const bool is_signed = dtype.kind == Dtype::kSigned;
  if constexpr (sizeof(Real) == 8) {
    if (dtype.floating()) return f(double{});
    if (dtype.bytes == 4) return is_signed ? f(int32_t{}) : f(uint32_t{});
    return is_signed ? f(int64_t{}) : f(uint64_t{});
  } else {
    if (dtype.bytes == 4) return f(float{});
    if (dtype.floating()) return dtype.kind == Dtype::kFloat ? f(Float16{}) : f(BFloat16{});
    if (dtype.bytes == 2) return is_signed ? f(int16_t{}) : f(uint16_t{});
    return is_signed ? f(int8_t{}) : dtype.kind == Dtype::kBool ? f(bool{}) : f(uint8_t{});
  }
}

template <class Real>
VOLOPS_HD Real load_number(const Array& array, int64_t element) {
  return with_summed_in<Real>(array.dtype, [&](auto value) {
    return promote(fetch(reinterpret_cast<const decltype(value)*>(array.view.data) + element));
  });
}

template <class Real>
VOLOPS_HD void store_number(const Array& array, int64_t element, Real number) {
  with_summed_in<Real>(array.dtype, [&](auto value) {
    store_one(array.view.data, element, round_to<decltype(value)>(number));
  });
}

}  // namespace volops::cuda
