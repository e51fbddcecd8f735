#include "cpu/common/as_float64.h"

#include <limits>

namespace volops::VOLOPS_ISA {
namespace {

// `nudge` is what moves an integer away from zero before it is cut off.
template <class T>
VOLOPS_INLINE T stored(double x, double nudge) {
  if constexpr (!std::is_integral_v<T>) {
    return narrowed<T>(x);
  } else if constexpr (sizeof(T) >= 4) {
    return round_to<T>(std::trunc(x + std::copysign(nudge, x)));
  } else {
    // The same, in a form that compilers turn into vector code.
    constexpr double kLowest = std::numeric_limits<T>::min(),
                     kHighest = std::numeric_limits<T>::max();
    return T(int32_t(lesser(greater(kLowest, x + std::copysign(nudge, x)), kHighest)));
  }
}

template <class T>
VOLOPS_INLINE T wrapped(double x) {
  if constexpr (!std::is_integral_v<T> || std::is_same_v<T, bool>) {
    return stored<T>(x, 0);
  } else if constexpr (sizeof(T) < 4 || std::is_same_v<T, int32_t>) {
    return T(int32_t(std::fabs(x) < 0x1p31 ? x : -0x1p31));
  } else {
    if (std::is_same_v<T, uint64_t> && x >= 0x1p63) return x < 0x1p64 ? T(x) : 0;
    return T(int64_t(std::fabs(x) < 0x1p63 ? x : -0x1p63));
  }
}

using Narrow = Vector<float, kLanes<double>>;

// The usual case. Rows are short enough for a loop's set-up and tail to show.
bool are_whole_vectors(const Array& array, int64_t step, int64_t count) {
  return array.dtype == kFloat32 && step == 1 && count >= kLanes<double>;
}

}  // namespace

void read_doubles(const Array& from, int64_t first, int64_t step, int64_t count,
                  double* __restrict to) {
  if (are_whole_vectors(from, step, count)) {
    const float* const values = reinterpret_cast<const float*>(from.view.data) + first;
    return for_each_vector<kLanes<double>>(
        count, [=](int64_t i) { store(to + i, widened(load<Narrow>(values + i))); });
  }
  // The spare lanes of a strip hold any bytes, which are no bools.
  with_number(from.dtype == kBool ? kUInt8 : from.dtype, [&](auto value) {
    const auto* const values = reinterpret_cast<const decltype(value)*>(from.view.data) + first;
    const auto walk = [=](auto by) {
      for (int64_t i = 0; i < count; ++i) to[i] = promote(values[i * by]);
    };
    step == 1 ? walk(Constant<1>{}) : walk(step);
  });
}

void write_doubles(const double* __restrict from, Rounding rounding, const Array& to, int64_t first,
                   int64_t step, int64_t count) {
  if (are_whole_vectors(to, step, count)) {
    float* const values = reinterpret_cast<float*>(to.view.data) + first;
    return for_each_vector<kLanes<double>>(count, [=](int64_t i) {
      store(values + i, __builtin_convertvector(load<Vector<double>>(from + i), Narrow));
    });
  }
  const double nudge = rounding == Rounding::kHalvesAway ? 0.5 : 0;
  with_number(to.dtype, [&](auto value) {
    using T = decltype(value);
    T* const values = reinterpret_cast<T*>(to.view.data) + first;
    const auto walk = [=](auto by) {
      if (std::is_integral_v<T> && rounding == Rounding::kWrapping) {
        for (int64_t i = 0; i < count; ++i) values[i * by] = wrapped<T>(from[i]);
      } else {
        for (int64_t i = 0; i < count; ++i) values[i * by] = stored<T>(from[i], nudge);
      }
    };
    step == 1 ? walk(Constant<1>{}) : walk(step);
  });
}

}  // namespace volops::VOLOPS_ISA
