// The gradient of the input, for the samplers that read a cell.
#include "cpu/warp/cells.h"
#include "cpu/warp/gradient_owners.h"

namespace volops::VOLOPS_ISA::warp::input_gradient {
namespace {

// Calls add(lane, corner) for each corner of a vector of points that is real and owned.
template <class V, class Add>
VOLOPS_INLINE void for_each_corner(const Slots<V> (&slots)[3], bool all_real, int lanes,
                                   Range planes, Add add) {
  using Real = std::decay_t<decltype(slots[0].base[0])>;
  const auto owns = [&](int side) {
    return (slots[0].base >= Real(planes.first - side)) & (slots[0].base < Real(planes.end - side));
  };
  if (!any(owns(0) | owns(1))) return;
  if (all_real && !any(~(owns(0) & owns(1)))) {
    for (int lane = 0; lane < lanes; ++lane) {
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) add(lane, k);
    }
    return;
  }
  decltype(owns(0)) corners{};
  VOLOPS_UNROLL
  for (int k = 0; k < 8; ++k) corners |= is_real(slots, k) & owns(k / 4) & 1 << k;
  for (int lane = 0; lane < lanes; ++lane) {
    for (int left = corners[lane]; left; left &= left - 1) add(lane, __builtin_ctz(left));
  }
}

template <class T, class Real>
VOLOPS_FLATTEN void scatter_run(const WarpJob& job, const Points<Real>& points,
                                const Part<Sum<T>>& part) {
  using V = Vector<Real>;
  const CornerSteps steps = points.steps();
  const bool linear = job.rule.sampler == WarpRule::kLinear;
  alignas(64) Real grads[kRun];
  for (int64_t c = part.channels.first; c < part.channels.end; ++c) {
    Sum<T>* const sums = part.sums + c * job.target.stride[C];
    points.template read<T>(job.source, c, grads);
    points.for_each_vector(
        [&](int i, const Slots<V>(&slots)[3], auto inside) {
          V terms[8];
          VOLOPS_UNROLL
          for (int k = 0; k < 8; ++k) terms[k] = weight_of(slots, k) * load<V>(grads + i);
          for_each_corner(slots, inside && linear, lesser(kLanes<Real>, points.count() - i),
                          part.planes, [&](int lane, int k) {
                            sums[points.offsets()[i + lane] + steps[k]] += Sum<T>(terms[k][lane]);
                          });
        },
        [](int) {});
  }
}

// The same sums, a vector of channels at a time.
template <class T>
VOLOPS_FLATTEN void scatter_voxels(const WarpJob& job, const Points<Sum<T>>& points,
                                   const Part<Sum<T>>& part) {
  using Real = Sum<T>;
  using V = Vector<Real>;
  const CornerSteps steps = points.steps();
  const int64_t channels = job.source.size[C];
  const T* grads[kRun];
  points.for_each_row([&](int i, int64_t d, int64_t h, int64_t w, int length) {
    for (int k = 0; k < length; ++k)
      grads[i + k] = reinterpret_cast<const T*>(job.source.data) +
                     job.source.offset<int64_t>(points.n(), 0, d, h, w + k);
  });
  points.for_each_vector(
      [&](int i, const Slots<V>(&slots)[3], auto) {
        V weights[8];
        VOLOPS_UNROLL
        for (int k = 0; k < 8; ++k) weights[k] = weight_of(slots, k);
        for_each_corner(
            slots, false, lesser(kLanes<Real>, points.count() - i), part.planes,
            [&](int lane, int k) {
              Real* const sums = part.sums + points.offsets()[i + lane] + steps[k];
              const T* const grad = grads[i + lane];
              const Real weight = weights[k][lane];
              int64_t c = 0;
              for (; c + kLanes<Real> <= channels; c += kLanes<Real>)
                store(sums + c,
                      load<V>(sums + c) +
                          weight * load_promoted<T>(reinterpret_cast<const char*>(grad + c)));
              for (; c < channels; ++c) sums[c] += weight * promote(grad[c]);
            });
      },
      [](int) {});
}

template <class T, class Real>
void scatter_all(Context& context, const WarpJob& job) {
  sum_by_parts<Points<Real>, Sum<T>>(context, job,
                                     [&](const Points<Real>& points, const Part<Sum<T>>& part) {
                                       if constexpr (std::is_same_v<Real, Sum<T>>) {
                                         if (has_vector_channels(job, job.rule))
                                           return scatter_voxels<T>(job, points, part);
                                       }
                                       scatter_run<T>(job, points, part);
                                     });
}

}  // namespace

Verdict supports(const WarpJob& job) {
  return needs(!job.rule.has_taps(), "a sampler that reads a cell");
}

void run(Context& context, const WarpJob& job) {
  with_float(job.dtype, [&](auto value) {
    with_coordinate_type<decltype(value)>(
        job.rule, [&](auto real) { scatter_all<decltype(value), decltype(real)>(context, job); });
  });
}

}  // namespace volops::VOLOPS_ISA::warp::input_gradient
