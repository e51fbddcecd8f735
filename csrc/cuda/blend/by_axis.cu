// Weighted sums of any length: one pass along each axis that changes, through scratch arrays.
#include <algorithm>
#include <vector>

#include "cuda/blend/boxes.h"
#include "cuda/blend/lines.h"
#include "cuda/blend/one_sum.h"

namespace volops::cuda::blend::by_axis {
namespace {

// Axes that shrink most go first, which keeps the scratch small. A pass along NCDHW's rows does not
// coalesce, so it goes where the array is smallest.
std::vector<int> order_of_passes(const LinearJob& job) {
  const auto growth = [&](int axis) {
    return axis == 2 && !job.channels_last
               ? 1.0001
               : double(job.target.size[D + axis]) / double(job.source.size[D + axis]);
  };
  std::vector<int> order;
  for (int axis = 0; axis < 3; ++axis) {
    if (!job.rule.axis[axis].identity() || (axis == 2 && order.empty())) order.push_back(axis);
  }
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return growth(a) < growth(b); });
  return order;
}

template <class From, class To>
void pass(Context& context, const LinearJob& job, int axis) {
  if (sum_boxes<From, To>(context, job, axis) || sum_lines<From, To>(context, job, axis)) return;
  launch(context, job.target.numel(),
         OneSum<From, To>{job.source, job.target, job.rule.axis[axis], Grid<int64_t>(job), axis,
                          job.transposed});
}

}  // namespace

void run(Context& context, const LinearJob& job) {
  const std::vector<int> order = order_of_passes(job);
  LinearJob part = job;
  for (const int axis : order) {
    const bool first = axis == order.front(), last = axis == order.back();
    part.target = last ? job.target
                       : scratch_like(context, part.source, axis, job.target.size[D + axis],
                                      job.dtype.sum_bytes(), job.channels_last);
    part.rule = LinearRule::unchanged(part.source);
    part.rule.axis[axis] = job.rule.axis[axis];
    with_float(job.dtype, [&](auto value) {
      using T = decltype(value);
      using Real = Sum<T>;
      (first ? (last ? pass<T, T> : pass<T, Real>) : (last ? pass<Real, T> : pass<Real, Real>))(
          context, part, axis);
    });
    part.source = part.target;
  }
}

}  // namespace volops::cuda::blend::by_axis
