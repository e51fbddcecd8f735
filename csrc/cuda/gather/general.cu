// Gathering for any job: a thread copies one element.
#include "cuda/common/grid.h"

namespace volops::cuda::gather::general {
namespace {

template <class Word>
struct CopyOne {
  View source, target;
  LinearRule rule;
  Grid<int64_t> grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    Point<int64_t> p = grid(thread);
    p.d = rule.axis[0].source(p.d);
    p.h = rule.axis[1].source(p.h);
    p.w = rule.axis[2].source(p.w);
    store_one(target.data, thread, load_one<Word>(source.data, p.in(source)));
  }
};

}  // namespace

void run(Context& context, const LinearJob& job) {
  with_width(job.dtype.bytes, [&](auto word) {
    launch(context, job.target.numel(),
           CopyOne<decltype(word)>{job.source, job.target, job.rule, Grid<int64_t>(job)});
  });
}

}  // namespace volops::cuda::gather::general
