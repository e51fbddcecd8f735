// Remap forward. A thread writes one pack of the output.
#include "cuda/common/grid.h"

namespace volops::cuda {
namespace {

template <class I>
struct RemapArgs {
  View source, target;
  LinearRule rule;
  Grid<I> grid;

  VOLOPS_HD I row_of(const Point<I>& p) const {
    return source.offset(p.n, p.c, rule.axis[0].source(p.d), rule.axis[1].source(p.h), I(0));
  }
  VOLOPS_HD I column_of(I w) const { return rule.axis[2].source(w) * I(source.stride[W]); }
};

// Channels-last with whole packs of channels, which are copied as they are.
template <class T, class I>
struct RemapChannels {
  RemapArgs<I> args;

  VOLOPS_HD void operator()(int64_t thread) const {
    const I element = I(thread) * kPackSize<T>;
    const Point<I> p = args.grid(element);
    Pack<T, kPackSize<T>>::load(args.source.data, args.row_of(p) + args.column_of(p.w))
        .store(args.target.data, element);
  }
};

// Any shape. A pack may run over the end of a row, so that rows of every length get wide stores.
template <class T, class I>
struct RemapElements {
  RemapArgs<I> args;
  bool channels_last;

  VOLOPS_HD void operator()(int64_t thread) const {
    constexpr int kSize = kPackSize<T>;
    const I element = I(thread) * kSize, count = lesser(I(args.target.numel()) - element, I(kSize));
    Point<I> p = args.grid(element);
    I row = args.row_of(p);
    Pack<T, kSize> pack = {};
    VOLOPS_UNROLL
    for (int i = 0; i < kSize; ++i) {
      if (i >= count) continue;
      if (i > 0 && channels_last && ++p.c < I(args.target.size[C])) {
        row += I(args.source.stride[C]);
      } else if (i > 0 && (channels_last || ++p.w == I(args.target.size[W]))) {
        p = args.grid(element + i);
        row = args.row_of(p);
      }
      pack.lane[i] = load_one<T>(args.source.data, row + args.column_of(p.w));
    }
    if (count == kSize) return pack.store(args.target.data, element);
    VOLOPS_UNROLL
    for (int i = 0; i < kSize; ++i) {
      if (i < count) store_one(args.target.data, element + i, pack.lane[i]);
    }
  }
};

}  // namespace

void remap(Context& context, const Problem& problem, const LinearRule& rule) {
  with_width(problem.dtype.bytes, [&](auto word) {
    with_index(fits_int32(problem, rule), [&](auto index) {
      using T = decltype(word);
      using I = decltype(index);
      const RemapArgs<I> args{problem.source, problem.target, rule, Grid<I>(problem)};
      const int64_t threads = ceil_div<int64_t>(problem.target.numel(), kPackSize<T>);
      if (problem.channels_last && packs_along(C, problem.source, kPackSize<T>, sizeof(T)))
        return launch(context, threads, RemapChannels<T, I>{args});
      launch(context, threads, RemapElements<T, I>{args, problem.channels_last});
    });
  });
}

const Variant<LinearJob> kRemapVariants[] = {
    {"remap/general", kAnyDtype, always, always,
     [](Context& context, const LinearJob& job) { remap(context, job, job.rule); }}};
const Table<LinearJob> kRemap = kRemapVariants;

}  // namespace volops::cuda
