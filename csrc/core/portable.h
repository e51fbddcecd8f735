// Basics shared by host and device code.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define VOLOPS_HD __host__ __device__ __forceinline__
#else
#define VOLOPS_HD inline
#endif

#if defined(__CUDA_ARCH__)
#define VOLOPS_UNROLL _Pragma("unroll")
#elif defined(VOLOPS_ISA) && !defined(__SANITIZE_ADDRESS__)
#define VOLOPS_UNROLL _Pragma("GCC unroll 16")
#else
#define VOLOPS_UNROLL
#endif

#ifdef _WIN32
#define VOLOPS_EXPORT extern "C" __declspec(dllexport)
#else
#define VOLOPS_EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace volops {

template <class T>
VOLOPS_HD T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
VOLOPS_HD T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
VOLOPS_HD T clamp(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

// For a >= 0 and b > 0.
template <class T>
VOLOPS_HD T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

template <class To, class From>
VOLOPS_HD To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <int Value>
using Constant = std::integral_constant<int, Value>;

template <int Bytes>
using Signed = std::conditional_t<
    Bytes == 1, int8_t,
    std::conditional_t<Bytes == 2, int16_t, std::conditional_t<Bytes == 4, int32_t, int64_t>>>;

template <int Bytes>
using Unsigned = std::make_unsigned_t<Signed<Bytes>>;

// Calls f with a value of the unsigned type that is `bytes` wide.
template <class F>
void with_width(int bytes, F f) {
  if (bytes == 1) return f(uint8_t{});
  if (bytes == 2) return f(uint16_t{});
  if (bytes == 4) return f(uint32_t{});
  return f(uint64_t{});
}

// The indices first, first + 1, ..., end - 1.
template <class I>
struct Span {
  I first, end;
  VOLOPS_HD I size() const { return end - first; }
  VOLOPS_HD bool operator==(const Span& other) const {
    return first == other.first && end == other.end;
  }
};
using Range = Span<int64_t>;

// The first o in [0, end] at which a monotone predicate holds, walking from a close guess.
template <class I, class Predicate>
VOLOPS_HD I first_where(float guess, I end, Predicate holds) {
  I o = guess > 0 ? (guess < float(end) ? lesser(I(guess), end) : end) : 0;
  while (o > 0 && holds(o - 1)) --o;
  while (o < end && !holds(o)) ++o;
  return o;
}

// The same, with no guess.
template <class I, class Predicate>
VOLOPS_HD I bisect(I end, Predicate holds) {
  I first = 0;
  while (first < end) {
    const I middle = first + (end - first) / 2;
    holds(middle) ? end = middle : first = middle + 1;
  }
  return first;
}

}  // namespace volops
