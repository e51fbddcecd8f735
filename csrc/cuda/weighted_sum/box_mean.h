// Box means at stride 1 along one axis, at a cost that does not follow the window. A thread takes
// up to as many targets as a window has taps. All their windows meet at a pivot, so each is a sum
// back from the pivot plus a sum on from it. Nothing is subtracted, so nothing drifts and a NaN
// stays put. See cpu/weighted_sum/box_mean.cpp for the cost and the source.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda::weighted_sum {

template <class From, class To>
struct SumBoxes {
  using I = int64_t;
  View source, target;
  Sum<From>* suffixes;  // laid out as the target
  LinearAxis along;
  Grid<I> grid;
  int axis;
  I group;
  bool transposed;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<I> p = grid(thread);
    const I head = p.along(axis) * group, tail = lesser(head + group, target.size[D + axis]),
            from = p.moved(axis, 0).in(source), to = p.moved(axis, 0).in(target),
            before = transposed ? along.kernel - 1 - along.pad : along.pad,
            length = source.size[D + axis];
    const auto term = [&](I i) {
      const double value = promote(load_one<From>(source.data, from + i * source.stride[D + axis]));
      return transposed ? value / along.divisor<double>(i) : value;
    };
    double sum = 0;
    I next = lesser(head - before + along.kernel, length) - 1;
    for (I o = tail - 1; o >= head; --o) {
      for (; next >= greater<I>(o - before, 0); --next) sum += term(next);
      suffixes[to + o * target.stride[D + axis]] = Sum<From>(sum);
    }
    sum = 0;
    for (I o = head; o < tail; ++o) {
      const I last = o - before + along.kernel - 1, at = to + o * target.stride[D + axis];
      if (o > head && last < length) sum += term(last);
      const double total = suffixes[at] + sum;
      store_one(target.data, at,
                round_to<To>(Sum<To>(transposed ? total : total / along.divisor<double>(o))));
    }
  }
};

// Returns false, having done nothing, unless the axis has long boxes at stride 1.
template <class From, class To>
bool sum_boxes(Context& context, const LinearJob& job, int axis) {
  constexpr int64_t kShortestBox = 64;  // bands take as many instructions at about this length
  const LinearAxis& along = job.rule.axis[axis];
  if (along.kind != LinearAxis::kAverage || along.stride != 1 || along.kernel < kShortestBox)
    return false;
  const int64_t group = group_for(along.kernel, job.target.numel());
  View groups = job.target;
  groups.size[D + axis] = ceil_div(groups.size[D + axis], group);
  launch(context, groups.numel(),
         SumBoxes<From, To>{job.source, job.target,
                            scratch_array<Sum<From>>(context, job.target.numel()), along,
                            Grid<int64_t>(groups, job.channels_last), axis, group, job.transposed});
  return true;
}

}  // namespace volops::cuda::weighted_sum
