// The gradient of the input, for the cubic samplers.
#include "cpu/warp/gradient_owners.h"
#include "cpu/warp/tricubic_taps.h"

namespace volops::VOLOPS_ISA::warp::tricubic_input_gradient {
namespace {

// A tap without weight gets nothing, which takes care only if the gradient is not finite.
template <class Real>
VOLOPS_INLINE void add_plane(Real* plane, const View& target, Real share, const CubicTaps<Real>& h,
                             const CubicTaps<Real>& w) {
  using Row = Vector<Real, 4>;
  const bool has_whole_rows = target.size[W] >= 4 && target.stride[W] == 1 && std::isfinite(share);
  for (int j = 0; j < 4; ++j) {
    if (h.weight[j] == 0) continue;
    Real* const row = plane + (h.base + j) * target.stride[H] + w.base * target.stride[W];
    const Row terms = share * h.weight[j] * load<Row>(w.weight);
    if (has_whole_rows) store(row, load<Row>(row) + terms);
    for (int k = 0; !has_whole_rows && k < 4; ++k) {
      if (w.weight[k] != 0) row[k * target.stride[W]] += terms[k];
    }
  }
}

template <class Real, class X>
void scatter_run(const WarpJob& job, const TapPoints<Real, X>& points, const Part<Real>& part) {
  const View target = job.target;
  alignas(64) Real grads[kRun];
  for (int64_t c = part.channels.first; c < part.channels.end; ++c) {
    with_float(job.dtype,
               [&](auto value) { points.template read<decltype(value)>(job.source, c, grads); });
    for (int i = 0; i < points.count(); ++i) {
      const CubicTaps<Real> d = points.taps(0)[i], h = points.taps(1)[i], w = points.taps(2)[i];
      if (!(d.reads && h.reads && w.reads)) continue;
      for (int64_t plane = greater<int64_t>(d.base, part.planes.first);
           plane < lesser<int64_t>(d.base + int64_t(4), part.planes.end); ++plane) {
        const Real weight = d.weight[plane - d.base];
        if (weight != 0)
          add_plane(part.sums + c * target.stride[C] + plane * target.stride[D], target,
                    grads[i] * weight, h, w);
      }
    }
  }
}

}  // namespace

Verdict supports(const WarpJob& job) { return job.rule.has_taps(); }

void run(Context& context, const WarpJob& job) {
  with_sum_and_coordinate_types(job.rule, job.dtype, [&](auto real, auto coordinate) {
    sum_by_parts<TapPoints<decltype(real), decltype(coordinate)>, decltype(real)>(
        context, job,
        [&](const auto& points, const auto& part) { scatter_run(job, points, part); });
  });
}

}  // namespace volops::VOLOPS_ISA::warp::tricubic_input_gradient
