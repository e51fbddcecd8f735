// The cubic samplers, a point at a time, in one channel after another.
#include "cpu/warp/tricubic_taps.h"

namespace volops::VOLOPS_ISA::warp::tricubic {
namespace {

template <class T>
void sum_run(const WarpJob& job, int64_t n, int64_t c, int count,
             const CubicTaps<Sum<T>>* const (&taps)[3], Sum<T>* __restrict sums) {
  const TapSummer<T> sum(job.source, n, c);
  const CubicFilling<Sum<T>> filling(job.rule);
  const CubicTaps<Sum<T>>*d = taps[0], *h = taps[1], *w = taps[2];
  for (int i = 0; i < count; ++i) sums[i] = sum(d[i], h[i], w[i]) + filling(d[i], h[i], w[i]);
}

template <class Real, class X>
void sample_run(const WarpJob& job, const TapPoints<Real, X>& points) {
  alignas(64) Real sums[kRun];
  for (int64_t c = 0; c < job.source.size[C]; ++c) {
    with_number(job.dtype, [&](auto value) {
      if constexpr (std::is_same_v<Sum<decltype(value)>, Real>)
        sum_run<decltype(value)>(job, points.n(), c, points.count(),
                                 {points.taps(0), points.taps(1), points.taps(2)}, sums);
    });
    const int64_t at = job.target.offset<int64_t>(points.n(), c, 0, 0, points.first()),
                  step = job.target.stride[W];
    char* const to = job.target.data + at * job.other_dtype.bytes;
    if (step == 1) {
      round_row(job.other_dtype, reinterpret_cast<const char*>(sums), to, points.count());
      continue;
    }
    with_number(job.other_dtype, [&](auto value) {
      using T = decltype(value);
      for (int i = 0; i < points.count(); ++i)
        reinterpret_cast<T*>(to)[i * step] = round_to<T>(Sum<T>(sums[i]));
    });
  }
}

}  // namespace

Verdict supports(const WarpJob& job) { return job.rule.has_taps(); }

void run(Context& context, const WarpJob& job) {
  with_sum_and_coordinate_types(job.rule, job.dtype, [&](auto real, auto coordinate) {
    for_each_run<TapPoints<decltype(real), decltype(coordinate)>>(
        context, job, [&](const auto& points) { sample_run(job, points); });
  });
}

}  // namespace volops::VOLOPS_ISA::warp::tricubic
