// Resizes labels for any job: a thread works out the corners of one output, and has them vote.
#include "cuda/common/grid.h"

namespace volops::cuda::label_resize::general {
namespace {

template <class Bits>
struct VoteOnce {
  View source, target;
  LinearRule rule;
  LabelOrder order;
  Grid<int64_t> grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int64_t> p = grid(thread);
    store_one(target.data, thread,
              resized_label<Bits>(source, rule.axis, order, p.n, p.c, p.d, p.h, p.w));
  }
};

}  // namespace

void run(Context& context, const LinearJob& job) {
  with_width(job.dtype.bytes, [&](auto word) {
    launch(context, job.target.numel(),
           VoteOnce<Signed<sizeof(word)>>{
               job.source, job.target, job.rule, {job.dtype.kind}, Grid<int64_t>(job)});
  });
}

}  // namespace volops::cuda::label_resize::general
