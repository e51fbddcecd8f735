// The gradient of the input, summed by integer atomics, whose order does not matter. Terms are in
// 64-bit fixed point, scaled so that no sum can overflow, and float64 gets a second word for the
// rest. NaN and infinities are only noted, by a bit for each sign.
#include "cuda/common/atomics.h"
#include "cuda/warp/points.h"

namespace volops::cuda::warp::scatter {
namespace {

struct FixedPoint {
  int64_t *largest, *sums;  // the bits of each volume's largest finite gradient, as a double
  uint32_t* infinite;       // two bits for each element
  int64_t channels;
  int term_bits, gain_bits;

  VOLOPS_HD static double power_of_two(int exponent) {
    return bit_cast<double>(int64_t(1023 + exponent) << 52);
  }

  // Terms are multiplied twice by 2^this, which may be beyond a double.
  VOLOPS_HD int half_shift(int64_t n, int64_t c) const {
    return (term_bits - gain_bits - (int(largest[n * channels + c] >> 52) - 1022)) >> 1;
  }
};

template <class T>
struct FindLargest {
  static constexpr int kRows = 32;
  View grad;
  AnyGrid grid;
  FixedPoint fixed;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int64_t> p = grid(thread);
    const T* from = reinterpret_cast<const T*>(grad.data) + p.moved(1, p.h * kRows).in(grad);
    Sum<T> largest = 0;
    for (int64_t rows = lesser<int64_t>(kRows, grad.size[H] - p.h * kRows); rows > 0;
         --rows, from += grad.stride[H]) {
      const Sum<T> size = std::fabs(promote(fetch(from)));
      if (size > largest && size < INFINITY) largest = size;
    }
    int64_t* const word = fixed.largest + p.n * fixed.channels + p.c;
    const int64_t bits = bit_cast<int64_t>(double(largest));
    if (bits > *word) atomic_max(word, bits);  // a stale read costs only an atomic
  }
};

template <class T, class Real>
struct AddTerms {
  Points<Real> points;
  View grad;
  FixedPoint fixed;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Located<Real> point = points(thread);
    VOLOPS_KEEP_LOOP
    for (Point<int64_t> p = point.output; p.c < fixed.channels; p.c += points.lanes) {
      const Real value = promote(load_one<T>(grad.data, p.in(grad)));
      const int64_t first = point.offset + p.c * points.volume.stride[C];
      if (!(std::fabs(value) < INFINITY)) {
        VOLOPS_UNROLL
        for (int k = 0; k < 8; ++k) {
          const Real term = weight_of(point.slots, k) * value;
          const int64_t at = first + points.steps[k];
          if (is_real(point.slots, k))
            atomic_or(fixed.infinite + (at >> 4), (!(term < 0) + 2u * !(term > 0))
                                                      << 2 * (at & 15));
        }
        continue;
      }
      const double factor = FixedPoint::power_of_two(fixed.half_shift(p.n, p.c));
      const Real scaled = Real(value * factor * factor);
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) {
        if (!is_real(point.slots, k)) continue;
        const Real term = weight_of(point.slots, k) * scaled;
        int64_t* const sum = fixed.sums + (first + points.steps[k]) * (sizeof(T) == 8 ? 2 : 1);
        const int64_t whole = std::llrint(term);
        atomic_add(sum, whole);
        if constexpr (sizeof(T) == 8)
          atomic_add(sum + 1,
                     std::llrint((term - Real(whole)) * FixedPoint::power_of_two(fixed.term_bits)));
      }
    }
  }
};

template <class T>
struct RoundSums {
  T* target;
  AnyGrid grid;
  FixedPoint fixed;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int64_t> p = grid(thread);
    const double factor = FixedPoint::power_of_two(-fixed.half_shift(p.n, p.c));
    double sum = double(fixed.sums[sizeof(T) == 8 ? 2 * thread : thread]);
    if constexpr (sizeof(T) == 8)
      sum += double(fixed.sums[2 * thread + 1]) * FixedPoint::power_of_two(-fixed.term_bits);
    const uint32_t signs = fixed.infinite[thread >> 4] >> 2 * (thread & 15) & 3;
    target[thread] = round_to<T>(signs == 0   ? Sum<T>(sum * factor * factor)
                                 : signs == 3 ? NAN
                                 : signs == 1 ? INFINITY
                                              : -INFINITY);
  }
};

}  // namespace

void run(Context& context, const WarpJob& job) {
  const int64_t volumes = job.target.size[N] * job.target.size[C], elements = job.target.numel();
  const int64_t sums = elements * (job.dtype.bytes == 8 ? 2 : 1),
                words = volumes + sums + elements / 32 + 1;
  int64_t* const memory = scratch_array<int64_t>(context, words);
  clear(context, memory, words * sizeof(int64_t));
  FixedPoint fixed{memory,
                   memory + volumes,
                   reinterpret_cast<uint32_t*>(memory + volumes + sums),
                   job.target.size[C],
                   61 - std::ilogb(double(job.source.voxels())),
                   0};
  for (int a = 0; a < 3; ++a) {
    if (job.rule.differentiated >> a & 1) fixed.gain_bits += std::ilogb(job.rule.gain(a) + 1) + 1;
  }
  with_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    View bands = job.source;
    bands.size[H] = ceil_div<int64_t>(bands.size[H], FindLargest<T>::kRows);
    launch(context, bands.numel(), FindLargest<T>{job.source, {bands, job.channels_last}, fixed});
    with_coordinate_type<T>(job.rule, [&](auto real) {
      const Points<decltype(real)> points(job.rule, job.target, job.channels_last);
      launch(context, points.shape().numel(),
             AddTerms<T, decltype(real)>{points, job.source, fixed});
    });
    launch(context, elements,
           RoundSums<T>{
               reinterpret_cast<T*>(job.target.data), {job.target, job.channels_last}, fixed});
  });
}

}  // namespace volops::cuda::warp::scatter
