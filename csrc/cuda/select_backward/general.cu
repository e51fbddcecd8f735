// Select backward for any job: a thread gathers one element's gradient.
#include "cuda/select_backward/gather.h"

namespace volops::cuda::select_backward::general {
namespace {

template <class T, class I>
struct GatherOne {
  Backward job;
  Grid<I> grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    store_one(job.target.data, thread, job.gather<T, I>(grid(I(thread))));
  }
};

}  // namespace

void run(Context& context, const SelectJob& job) {
  with_float(job.dtype, [&](auto value) {
    with_index(fits_int32(job, job.rule), [&](auto index) {
      using I = decltype(index);
      launch(context, job.target.numel(),
             GatherOne<decltype(value), I>{Backward(job), Grid<I>(job)});
    });
  });
}

}  // namespace volops::cuda::select_backward::general
