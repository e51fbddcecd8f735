// Sums by integer atomics, whose order does not matter.
//
// A first pass finds the exponent of each element's largest term. The second adds the terms in
// 64-bit fixed point, scaled by that exponent so that no sum can overflow. So each element is as
// exact as its own terms allow, whatever its neighbours get. float64 has a second word for the
// rest. A term costs two atomics, or three in float64.
#pragma once

#include "cuda/common/atomics.h"
#include "cuda/common/grid.h"

namespace volops::cuda {

template <class Total>
struct FixedPoint {
  static constexpr int kWords = sizeof(Total) / 4, kBias = kWords == 1 ? 127 : 1023;
  static constexpr int kNotFinite = 2 * kBias + 1;
  int64_t* sums;
  int* exponents;  // as a float stores them
  int term_bits;
  bool adds;  // false in the first pass

  VOLOPS_HD void take(int64_t at, Total term) const { adds ? add(at, term) : note(at, term); }

  VOLOPS_HD static int exponent_of(Total term) {
    return int(bit_cast<Unsigned<sizeof(Total)>>(term) >> (kWords == 1 ? 23 : 52)) & kNotFinite;
  }
  VOLOPS_HD int shift(int exponent) const { return term_bits - (exponent - kBias + 1); }

  VOLOPS_HD void note(int64_t at, Total term) const { raise_to(exponents + at, exponent_of(term)); }

  VOLOPS_HD void add(int64_t at, Total term) const {
    int64_t* const sum = sums + at * kWords;
    const int exponent = fetch(exponents + at);
    if (exponent == kNotFinite) {
      // The sum then has a bit for each sign of infinity, and NaN sets both.
      if (exponent_of(term) == kNotFinite)
        atomic_or(reinterpret_cast<uint32_t*>(sum), !(term < 0) + 2 * !(term > 0));
      return;
    }
    const Total scaled = std::ldexp(term, shift(exponent));
    const int64_t whole = std::llrint(scaled);
    if (whole) atomic_add(sum, whole);
    if constexpr (kWords == 2)
      atomic_add<int64_t>(sum + 1, std::llrint(std::ldexp(scaled - Total(whole), term_bits)));
  }

  VOLOPS_HD Total total(int64_t at) const {
    const int64_t whole = sums[at * kWords];
    if (exponents[at] == kNotFinite) return whole == 3 ? NAN : whole == 1 ? INFINITY : -INFINITY;
    const Total rest = kWords == 2 ? std::ldexp(Total(sums[at * kWords + 1]), -term_bits) : 0;
    return std::ldexp(Total(whole) + rest, -shift(exponents[at]));
  }
};

template <class T>
struct RoundSums {
  T* target;
  FixedPoint<Sum<T>> fixed;

  VOLOPS_HD void operator()(int64_t thread) const {
    target[thread] = round_to<T>(fixed.total(thread));
  }
};

// Calls spread(fixed) for each pass. It must launch threads that give every term to fixed.take(),
// at most one for each element from each voxel of the source.
template <class T, class Spread>
void sum_in_any_order(Context& context, const Problem& job, Spread spread) {
  using Fixed = FixedPoint<Sum<T>>;
  const int64_t elements = job.target.numel(), sums = elements * Fixed::kWords,
                words = sums + ceil_div<int64_t>(elements, 2);
  int64_t* const memory = scratch_array<int64_t>(context, words);
  clear(context, memory, words * sizeof(int64_t));
  Fixed fixed{memory, reinterpret_cast<int*>(memory + sums),
              61 - std::ilogb(double(job.source.voxels())), false};
  spread(fixed);
  fixed.adds = true;
  spread(fixed);
  launch(context, elements, RoundSums<T>{reinterpret_cast<T*>(job.target.data), fixed});
}

}  // namespace volops::cuda
