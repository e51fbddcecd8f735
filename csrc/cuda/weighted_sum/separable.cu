// Weighted sums of any length: passes along the axes that change, through scratch arrays.
#include <algorithm>
#include <vector>

#include "cuda/weighted_sum/axis_pass.h"
#include "cuda/weighted_sum/box_mean.h"
#include "cuda/weighted_sum/one_sum.h"
#include "cuda/weighted_sum/shared_memory_pass.h"

namespace volops::cuda::weighted_sum::separable {
namespace {

constexpr int kPlanes = 3;  // a pass along both H and W

Span<int> axes_of(int pass) {
  return pass == kPlanes ? Span<int>{1, 3} : Span<int>{pass, pass + 1};
}

// Passes that shrink most go first, which keeps the scratch small. One along NCDHW's rows does not
// coalesce, so it goes where the array is smallest.
std::vector<int> order_of_passes(const LinearJob& job) {
  const auto growth = [&](int pass) {
    double ratio = 1;
    for (int axis = axes_of(pass).first; axis < axes_of(pass).end; ++axis)
      ratio *= double(job.target.size[D + axis]) / double(job.source.size[D + axis]);
    return pass == 2 && !job.channels_last ? 1.0001 : ratio;
  };
  std::vector<int> order;
  const bool fuses = fits_planes(job);
  for (int axis = 0; axis < (fuses ? 1 : 3); ++axis) {
    if (!job.rule.axis[axis].identity() || (axis == 2 && order.empty())) order.push_back(axis);
  }
  if (fuses) order.push_back(kPlanes);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return growth(a) < growth(b); });
  return order;
}

template <class From, class To>
void pass(Context& context, const LinearJob& job, int axis) {
  if constexpr (sizeof(From) < 8) {
    if (axis == kPlanes) return sum_planes<From, To>(context, job);
  }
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
    View shape = part.source;
    part.rule = LinearRule::unchanged(shape);
    for (int a = axes_of(axis).first; a < axes_of(axis).end; ++a) {
      part.rule.axis[a] = job.rule.axis[a];
      shape.size[D + a] = job.target.size[D + a];
    }
    part.target = last ? job.target
                       : View::dense(context.scratch(shape.numel() * job.dtype.sum_bytes()),
                                     shape.size, job.channels_last);
    with_float(job.dtype, [&](auto value) {
      using T = decltype(value);
      using Real = Sum<T>;
      (first ? (last ? pass<T, T> : pass<T, Real>) : (last ? pass<Real, T> : pass<Real, Real>))(
          context, part, axis);
    });
    part.source = part.target;
  }
}

}  // namespace volops::cuda::weighted_sum::separable
