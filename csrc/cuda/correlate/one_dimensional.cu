// A thread makes one sum.
#include "cuda/common/grid.h"

namespace volops::cuda::correlate::one_dimensional {
namespace {

template <class T>
struct Correlate {
  CorrelationJob job;
  AnyGrid grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    const CorrelationRule& rule = job.rule;
    const Point<int64_t> p = grid(thread);
    const T* const line =
        reinterpret_cast<const T*>(job.source.data) + p.moved(rule.axis, 0).in(job.source);
    const double total = rule.sum([&](int k) {
      const int64_t voxel =
          voxel_at(rule.border, p.along(rule.axis) + k, job.source.size[D + rule.axis]);
      return voxel < 0 ? rule.fill
                       : double(promote(fetch(line + voxel * job.source.stride[D + rule.axis])));
    });
    store_one(job.target.data, thread, CorrelationRule::stored<T>(total));
  }
};

}  // namespace

void run(Context& context, const CorrelationJob& job) {
  with_number(job.dtype, [&](auto value) {
    launch(context, job.target.numel(),
           Correlate<decltype(value)>{job, {job.target, job.channels_last}});
  });
}

}  // namespace volops::cuda::correlate::one_dimensional
