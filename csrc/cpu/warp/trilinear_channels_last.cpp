// Interpolates channels-last voxels, a vector of channels at a time, to the linear variant's bits.
#include "cpu/warp/cells.h"

namespace volops::VOLOPS_ISA::warp::trilinear_channels_last {
namespace {

template <class T>
VOLOPS_FLATTEN void interpolate_run(const WarpJob& job, const Points<Sum<T>>& points) {
  using Real = Sum<T>;
  using V = Vector<Real>;
  const CornerSteps steps = points.steps();
  const int64_t channels = job.source.size[C];
  const Real fill = Real(job.rule.fill);
  const bool as_torch = job.rule.as_torch;
  const T* const from =
      reinterpret_cast<const T*>(job.source.data) + points.n() * job.source.stride[N];
  T* const to = reinterpret_cast<T*>(job.target.data) +
                job.target.offset<int64_t>(points.n(), 0, 0, 0, points.first());
  const auto lanes = [&](int i) { return lesser(kLanes<Real>, points.count() - i); };
  points.for_each_vector(
      [&](int i, const Slots<V>(&slots)[3], auto inside) {
        const V added = inside || fill == 0
                            ? V{}
                            : filling(slots[0], slots[1], slots[2], fill, job.rule.differentiated);
        for (int lane = 0; lane < lanes(i); ++lane) {
          const Slots<Real> own[] = {lane_of(slots[0], lane), lane_of(slots[1], lane),
                                     lane_of(slots[2], lane)};
          const T* const first = from + points.offsets()[i + lane];
          for_each_vector<kLanes<Real>>(channels, [&](int64_t c) {
            V corners[8];
            VOLOPS_UNROLL
            for (int k = 0; k < 8; ++k)
              corners[k] =
                  inside || is_real(own, k)
                      ? load_promoted<T>(reinterpret_cast<const char*>(first + steps[k] + c))
                      : V{};
            store_rounded<T>(reinterpret_cast<char*>(to + (i + lane) * channels + c),
                             interpolate(as_torch, corners, own) + added[lane]);
          });
        }
      },
      [&](int i) {
        std::fill_n(to + i * channels, lanes(i) * channels,
                    round_to<T>(0 + (job.rule.differentiated ? 0 : fill)));
      });
}

}  // namespace

Verdict supports(const WarpJob& job) {
  return job.rule.interpolates() &
         needs(has_vector_channels(job, job.rule),
               "8 or more adjacent channels, and coordinates as precise as the sums");
}

void run(Context& context, const WarpJob& job) {
  with_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    for_each_run<Points<Sum<T>>>(context, job,
                                 [&](const auto& points) { interpolate_run<T>(job, points); });
  });
}

}  // namespace volops::VOLOPS_ISA::warp::trilinear_channels_last
