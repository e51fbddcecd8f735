// Reads elements at flat indices.
#include "cuda/unpool/indices.h"

namespace volops::cuda::unpool::gather {
namespace {

// Reads, for each target element, the source voxel that an index names.
template <class T, class I>
struct Gather {
  View source, target;
  const int64_t* indices;
  Grid<I> grid;
  Divisor<I> height, width;

  VOLOPS_HD void operator()(int64_t thread) const {
    if (!is_real(indices[thread], source.voxels())) return store_one<T>(target.data, thread, 0);
    Point<I> p = grid(I(thread));
    p.d = I(indices[thread]);
    p.w = width.divide(p.d);
    p.h = height.divide(p.d);
    store_one(target.data, thread, load_one<T>(source.data, p.in(source)));
  }
};

}  // namespace

void run(Context& context, const IndexJob& job) {
  with_width(job.dtype.bytes, [&](auto word) {
    with_index(fits_int32(job), [&](auto index) {
      using I = decltype(index);
      launch(context, job.target.numel(),
             Gather<decltype(word), I>{job.source, job.target, job.indices, Grid<I>(job),
                                       Divisor<I>(job.source.size[H]),
                                       Divisor<I>(job.source.size[W])});
    });
  });
}

}  // namespace volops::cuda::unpool::gather
