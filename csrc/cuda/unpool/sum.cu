// Adds elements up at flat indices.
#include "cuda/unpool/indices.h"

namespace volops::cuda::unpool::sum {
namespace {

// Only the second derivative of unpooling sums. One thread per channel keeps the order fixed.
template <class T>
struct SumInOrder {
  View source, target, layout;
  const int64_t* indices;
  Sum<T>* sums;

  VOLOPS_HD void operator()(int64_t thread) const {
    Point<int64_t> p{thread / source.size[C], thread % source.size[C], 0, 0, 0};
    const int64_t first = p.in(target), step = target.stride[W];
    for (p.d = 0; p.d < source.size[D]; ++p.d) {
      for (p.h = 0; p.h < source.size[H]; ++p.h) {
        for (p.w = 0; p.w < source.size[W]; ++p.w) {
          const int64_t index = indices[p.in(layout)];
          if (is_real(index, target.voxels()))
            sums[first + index * step] += promote(load_one<T>(source.data, p.in(source)));
        }
      }
    }
    for (int64_t i = 0; i < target.voxels(); ++i)
      store_one(target.data, first + i * step, round_to<T>(sums[first + i * step]));
  }
};

}  // namespace

Verdict supports(const IndexJob& job) { return needs(job.sums, "repeats to be summed"); }

void run(Context& context, const IndexJob& job) {
  with_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    Sum<T>* const sums = scratch_array<Sum<T>>(context, job.target.numel());
    clear(context, sums, job.target.numel() * sizeof(Sum<T>));
    launch(
        context, job.source.size[N] * job.source.size[C],
        SumInOrder<T>{job.source, job.target,
                      View::dense(nullptr, job.source.size, job.channels_last), job.indices, sums});
  });
}

}  // namespace volops::cuda::unpool::sum
