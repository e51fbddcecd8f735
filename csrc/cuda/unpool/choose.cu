// Moves elements to and from flat indices.
#include "cuda/common/grid.h"

namespace volops::cuda {
namespace {

VOLOPS_HD bool is_real(int64_t index, int64_t voxels) {
  device_check(index >= -1 && index < voxels,
               "indices must be from -1 to the number of voxels - 1");
  return index >= 0 && index < voxels;
}

// Reads, for each target element, the source voxel that an index names.
template <class T, class I, class Index>
struct Gather {
  View source, target;
  const Index* indices;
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

template <class I, class Index>
void launch_gather(Context& context, const Problem& problem, const Index* indices) {
  const View& source = problem.source;
  with_width(problem.dtype.bytes, [&](auto word) {
    launch(
        context, problem.target.numel(),
        Gather<decltype(word), I, Index>{source, problem.target, indices, Grid<I>(problem),
                                         Divisor<I>(source.size[H]), Divisor<I>(source.size[W])});
  });
}

template <class T>
struct Fill {
  T* data;
  T value;

  VOLOPS_HD void operator()(int64_t thread) const { data[thread] = value; }
};

// Each source voxel claims its target. An integer maximum lets the last win in any thread order.
template <class I>
struct Claim {
  View source, target;
  const int64_t* indices;
  I* winners;
  Grid<I> grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    if (!is_real(indices[thread], target.voxels())) return;
    const Point<I> p = grid(I(thread));
    const I voxel = (p.d * I(source.size[H]) + p.h) * I(source.size[W]) + p.w;
    I* winner = winners + target.offset(p.n, p.c, I(0), I(0), I(indices[thread]));
#ifdef __CUDA_ARCH__
    using Atomic = std::conditional_t<sizeof(I) == 4, int, long long>;
    atomicMax(reinterpret_cast<Atomic*>(winner), Atomic(voxel));
#else
    *winner = greater(*winner, voxel);
#endif
  }
};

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

template <class T>
T* filled_scratch(Context& context, int64_t count, T value) {
  T* data = static_cast<T*>(context.scratch(count * sizeof(T)));
  launch(context, count, Fill<T>{data, value});
  return data;
}

}  // namespace

bool gather(Context& context, const Problem& problem, const int64_t* indices) {
  with_index(fits_int32(problem),
             [&](auto index) { launch_gather<decltype(index)>(context, problem, indices); });
  return true;
}

bool scatter(Context& context, const Problem& problem, const int64_t* indices, bool sum) {
  const View &source = problem.source, &target = problem.target;
  if (sum) {
    with_float(problem.dtype, [&](auto value) {
      using T = decltype(value);
      const View layout = View::dense(nullptr, source.size, problem.channels_last);
      launch(context, source.size[N] * source.size[C],
             SumInOrder<T>{source, target, layout, indices,
                           filled_scratch<Sum<T>>(context, target.numel(), 0)});
    });
    return true;
  }
  with_index(fits_int32(problem), [&](auto index) {
    using I = decltype(index);
    I* winners = filled_scratch<I>(context, target.numel(), -1);
    launch(context, source.numel(),
           Claim<I>{source, target, indices, winners, Grid<I>(source, problem.channels_last)});
    launch_gather<I>(context, problem, winners);
  });
  return true;
}

const Variant<IndexJob> kGatherVariants[] = {
    {"unpool/gather", kAnyDtype, always, always,
     [](Context& context, const IndexJob& job) { gather(context, job, job.indices); }}};
const Table<IndexJob> kGather = kGatherVariants;
const Variant<IndexJob> kScatterVariants[] = {
    {"unpool/scatter", kAnyDtype, always, always,
     [](Context& context, const IndexJob& job) { scatter(context, job, job.indices, job.sums); }}};
const Table<IndexJob> kScatter = kScatterVariants;

}  // namespace volops::cuda
