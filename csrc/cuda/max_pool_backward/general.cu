// Max pooling's gradient for any job: a thread gathers one element's gradient.
#include "cuda/common/direct_windows.h"

namespace volops::cuda::max_pool_backward::general {
namespace {

template <class T, class I>
struct GatherOne {
  View grad, target;
  View layout;  // of the offsets
  MaxPoolRule rule;
  Offsets offsets;
  Grid<I> grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<I> p = grid(I(thread));
    Sum<T> sum = 0;
    const auto along = [&](int axis, auto f) {
      rule.axis[axis].for_each_reader(p.along(axis), rule.samples.at(p.n, p.c, axis), f);
    };
    along(0, [&](I od, I td) {
      along(1, [&](I oh, I th) {
        along(2, [&](I ow, I tw) {
          const Point<I> output{p.n, p.c, od, oh, ow};
          if (offsets.get(output.in(layout)) == td * I(rule.radix(0)) + th * I(rule.radix(1)) + tw)
            sum += promote(load_one<T>(grad.data, output.in(grad)));
        });
      });
    });
    store_one(target.data, thread, round_to<T>(sum));
  }
};

}  // namespace

void run(Context& context, const MaxPoolJob& job) {
  const View layout = View::dense(nullptr, job.source.size, job.channels_last);
  with_float(job.dtype, [&](auto value) {
    with_index(fits_int32(job, job.rule), [&](auto index) {
      using I = decltype(index);
      launch(context, job.target.numel(),
             GatherOne<decltype(value), I>{job.source, job.target, layout, job.rule, job.offsets,
                                           Grid<I>(job)});
    });
  });
}

}  // namespace volops::cuda::max_pool_backward::general
