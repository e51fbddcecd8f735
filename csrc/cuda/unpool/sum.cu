// Adds elements up at flat indices, for the second derivative of unpooling.
#include "cuda/common/fixed_point.h"
#include "cuda/unpool/indices.h"

namespace volops::cuda::unpool::sum {
namespace {

template <class T>
struct AddAtIndex {
  View source, target;
  const int64_t* indices;
  AnyGrid grid;
  FixedPoint<Sum<T>> fixed;

  VOLOPS_HD void operator()(int64_t thread) const {
    if (!is_real(indices[thread], target.voxels())) return;
    const Point<int64_t> p = grid(thread);
    fixed.take(target.offset<int64_t>(p.n, p.c, 0, 0, indices[thread]),
               promote(load_one<T>(source.data, p.in(source))));
  }
};

}  // namespace

Verdict supports(const IndexJob& job) { return needs(job.sums, "repeats to be summed"); }

void run(Context& context, const IndexJob& job) {
  with_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    sum_in_any_order<T>(context, job, [&](const auto& fixed) {
      launch(context, job.source.numel(),
             AddAtIndex<T>{
                 job.source, job.target, job.indices, {job.source, job.channels_last}, fixed});
    });
  });
}

}  // namespace volops::cuda::unpool::sum
