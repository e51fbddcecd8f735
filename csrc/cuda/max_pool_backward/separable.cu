// Max pooling's gradient for large windows: one pass along each axis, through scratch arrays.
#include "cuda/common/direct_windows.h"

namespace volops::cuda::max_pool_backward::separable {
namespace {

// One axis of a large window. The outputs that chose a plane all chose the same voxel in it, so
// their gradients merge and travel on with the rest of that one offset, or -1 if there were none.
template <class From, class To, class I>
struct BackwardAlongAxis {
  View grad, target, layout;
  Offsets offsets, rest;
  WindowAxis rule;
  Samples samples;
  Grid<I> grid;
  int axis;
  I radix;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<I> p = grid(I(thread));
    Sum<To> sum = 0;
    int64_t remainder = -1;
    rule.for_each_reader(p.along(axis), samples.at(p.n, p.c, axis), [&](I o, I tap) {
      const Point<I> output = p.moved(axis, o);
      const uint64_t inner = uint64_t(offsets.get(output.in(layout))) - uint64_t(tap * radix);
      if (inner >= uint64_t(radix)) return;
      sum += promote(load_one<From>(grad.data, output.in(grad)));
      remainder = inner;
    });
    store_one(target.data, thread, round_to<To>(sum));
    rest.set(thread, remainder);
  }
};

template <class T>
void backward_by_axis(Context& context, const Problem& problem, const MaxPoolRule& rule,
                      Offsets offsets) {
  View grad = problem.source;
  const auto pass = [&](int axis, auto from, auto to) {
    const WindowAxis& along = rule.axis[axis];
    const View target =
        axis == 2 ? problem.target
                  : scratch_like(context, grad, axis, along.in, sizeof(to), problem.channels_last);
    const int bytes = scratch_offset_bytes(rule);
    const Offsets rest =
        axis == 2 ? Offsets{}
                  : Offsets{static_cast<char*>(context.scratch(target.numel() * bytes)), bytes};
    with_index(fits_int32(problem, rule) && fits_int32({problem.dtype, false, grad, target}),
               [&](auto index) {
                 using I = decltype(index);
                 launch(context, target.numel(),
                        BackwardAlongAxis<decltype(from), decltype(to), I>{
                            grad, target, View::dense(nullptr, grad.size, problem.channels_last),
                            offsets, rest, along, rule.samples,
                            Grid<I>(target, problem.channels_last), axis, I(rule.radix(axis))});
               });
    grad = target;
    offsets = rest;
  };
  pass(0, T{}, Sum<T>{});
  pass(1, Sum<T>{}, Sum<T>{});
  pass(2, Sum<T>{}, T{});
}

}  // namespace

void run(Context& context, const MaxPoolJob& job) {
  with_float(job.dtype, [&](auto value) {
    backward_by_axis<decltype(value)>(context, job, job.rule, job.offsets);
  });
}

}  // namespace volops::cuda::max_pool_backward::separable
