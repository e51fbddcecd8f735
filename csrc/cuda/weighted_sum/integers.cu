// Weighted sums of integers, on a floating copy.
#include "cuda/common/grid.h"

namespace volops::cuda::weighted_sum::integers {
namespace {

template <class From, class To>
struct Convert {
  View source;
  To* target;
  AnyGrid grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    target[thread] = round_to<To>(promote(load_one<From>(source.data, grid(thread).in(source))));
  }
};

}  // namespace

void run(Context& context, const LinearJob& job) {
  with_integer(job.dtype, [&](auto value) {
    using T = decltype(value);
    using Real = Sum<T>;
    LinearJob copy = job;
    copy.dtype = {Dtype::kFloat, sizeof(Real)};
    for (View* view : {&copy.source, &copy.target})
      *view =
          View::dense(scratch_array<Real>(context, view->numel()), view->size, job.channels_last);
    launch(context, job.source.numel(),
           Convert<T, Real>{job.source,
                            reinterpret_cast<Real*>(copy.source.data),
                            {job.source, job.channels_last}});
    kWeightedSum.run(context, copy);
    launch(
        context, job.target.numel(),
        Convert<Real, T>{
            copy.target, reinterpret_cast<T*>(job.target.data), {job.target, job.channels_last}});
  });
}

}  // namespace volops::cuda::weighted_sum::integers
