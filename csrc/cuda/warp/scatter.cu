// The gradient of the input, summed by integer atomics, whose order does not matter.
//
// A first pass finds the exponent of each voxel's largest term. The second adds the terms in 64-bit
// fixed point, scaled by that exponent so that no sum can overflow. So each voxel is as exact as
// its own terms allow, whatever its neighbours get. float64 has a second word for the rest.
#include "cuda/common/atomics.h"
#include "cuda/warp/points.h"

namespace volops::cuda::warp::scatter {
namespace {

template <class Total>
struct FixedPoint {
  static constexpr int kWords = sizeof(Total) / 4, kBias = kWords == 1 ? 127 : 1023;
  static constexpr int kNotFinite = 2 * kBias + 1;
  int64_t* sums;
  int* exponents;  // as a float stores them
  int term_bits;

  VOLOPS_HD static int exponent_of(Total term) {
    return int(bit_cast<Unsigned<sizeof(Total)>>(term) >> (kWords == 1 ? 23 : 52)) & kNotFinite;
  }
  VOLOPS_HD int shift(int exponent) const { return term_bits - (exponent - kBias + 1); }

  VOLOPS_HD void note(int64_t at, Total term) const {
    // A stale read costs only an atomic.
    if (exponent_of(term) > exponents[at]) atomic_max(exponents + at, exponent_of(term));
  }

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
      atomic_add(sum + 1, std::llrint(std::ldexp(scaled - Total(whole), term_bits)));
  }

  VOLOPS_HD Total total(int64_t at) const {
    const int64_t whole = sums[at * kWords];
    if (exponents[at] == kNotFinite) return whole == 3 ? NAN : whole == 1 ? INFINITY : -INFINITY;
    const Total rest = kWords == 2 ? std::ldexp(Total(sums[at * kWords + 1]), -term_bits) : 0;
    return std::ldexp(Total(whole) + rest, -shift(exponents[at]));
  }
};

template <class T, class Real>
struct SpreadTerms {
  Points<Real> points;
  View grad;
  FixedPoint<Sum<T>> fixed;
  bool adds;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Located<Real> point = points(thread);
    VOLOPS_KEEP_LOOP
    for (Point<int64_t> p = point.output; p.c < grad.size[C]; p.c += points.lanes) {
      const Real value = promote(load_one<T>(grad.data, p.in(grad)));
      const int64_t first = point.offset + p.c * points.volume.stride[C];
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) {
        if (!is_real(point.slots, k)) continue;
        const Sum<T> term = Sum<T>(weight_of(point.slots, k) * value);
        adds ? fixed.add(first + points.steps[k], term) : fixed.note(first + points.steps[k], term);
      }
    }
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

}  // namespace

void run(Context& context, const WarpJob& job) {
  with_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    using Fixed = FixedPoint<Sum<T>>;
    const int64_t elements = job.target.numel(), sums = elements * Fixed::kWords,
                  words = sums + ceil_div<int64_t>(elements, 2);
    int64_t* const memory = scratch_array<int64_t>(context, words);
    clear(context, memory, words * sizeof(int64_t));
    const Fixed fixed{memory, reinterpret_cast<int*>(memory + sums),
                      61 - std::ilogb(double(job.source.voxels()))};
    with_coordinate_type<T>(job.rule, [&](auto real) {
      const Points<decltype(real)> points(job.rule, job.target, job.channels_last);
      for (const bool adds : {false, true})
        launch(context, points.shape().numel(),
               SpreadTerms<T, decltype(real)>{points, job.source, fixed, adds});
    });
    launch(context, elements, RoundSums<T>{reinterpret_cast<T*>(job.target.data), fixed});
  });
}

}  // namespace volops::cuda::warp::scatter
