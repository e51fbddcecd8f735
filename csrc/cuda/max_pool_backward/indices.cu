// Turns saved offsets into flat indices.
#include "cuda/common/grid.h"

namespace volops::cuda::max_pool_backward::indices {
namespace {

template <class I>
struct DecodeOffsets {
  View target;
  MaxPoolRule rule;
  Offsets offsets;
  Grid<I> grid;
  Divisor<I> taps_h, taps_w;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<I> p = grid(I(thread));
    const int64_t offset = offsets.get(thread);
    bool real = offset >= 0 && offset < rule.taps();
    I tap[3] = {real ? I(offset) : 0};
    tap[2] = taps_w.divide(tap[0]);
    tap[1] = taps_h.divide(tap[0]);
    int64_t index = 0;
    VOLOPS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const Window<I> window =
          rule.axis[axis].window(p.along(axis), rule.samples.at(p.n, p.c, axis));
      real &= tap[axis] < window.count;
      index = index * rule.axis[axis].in + window.first + tap[axis] * rule.axis[axis].dilation;
    }
    store_one<int64_t>(target.data, thread, real ? index : -1);
  }
};

}  // namespace

void run(Context& context, const MaxPoolJob& job) {
  const MaxPoolRule& rule = job.rule;
  with_index(fits_int32(job, rule) && rule.taps() <= largest_int32_index, [&](auto index) {
    using I = decltype(index);
    launch(context, job.target.numel(),
           DecodeOffsets<I>{job.target, rule, job.offsets, Grid<I>(job),
                            Divisor<I>(rule.axis[1].taps), Divisor<I>(rule.axis[2].taps)});
  });
}

}  // namespace volops::cuda::max_pool_backward::indices
