// Weighted sums: blend forward, and the backward of blend and remap. Each element is written once.
#include <algorithm>

#include "cuda/common/grid.h"

namespace volops::cuda {
namespace {

template <class I>
struct BlendArgs {
  View source, target;
  LinearRule rule;
  bool transposed;
  Grid<I> grid;

  // Calls f(source offset, weight) for each term along an axis.
  template <class Real, class F>
  VOLOPS_HD void for_each_term(int axis, const Terms<I>& terms, I target_index, F f) const {
    terms.for_each([&](I term) {
      f(term * I(source.stride[D + axis]),
        rule.axis[axis].template weight<Real>(target_index, term, transposed));
    });
  }

  // Adds up the `Size` channels that start at p.
  template <class From, int Size>
  VOLOPS_HD void sum(const Point<I>& p, const Terms<I>& d, const Terms<I>& h,
                     Sum<From>* sums) const {
    using Real = Sum<From>;
    const I volume = source.offset(p.n, p.c, I(0), I(0), I(0));
    const Terms<I> w = rule.axis[2].terms(p.w, transposed);
    for_each_term<Real>(0, d, p.d, [&](I plane, Real weight_d) {
      for_each_term<Real>(1, h, p.h, [&](I row, Real weight_h) {
        for_each_term<Real>(2, w, p.w, [&](I column, Real weight_w) {
          const auto pack = Pack<From, Size>::load(source.data, volume + plane + row + column);
          VOLOPS_UNROLL
          for (int i = 0; i < Size; ++i)
            sums[i] += weight_d * weight_h * weight_w * promote(pack.lane[i]);
        });
      });
    });
    if (transposed || !rule.averages()) return;
    const Real divisor = rule.axis[0].divisor<Real>(p.d) * rule.axis[1].divisor<Real>(p.h) *
                         rule.axis[2].divisor<Real>(p.w);
    VOLOPS_UNROLL
    for (int i = 0; i < Size; ++i) sums[i] /= divisor;
  }
};

// A thread takes `Channels` channels or `Columns` voxels along W; one of the two is 1.
template <class From, class To, class I, int Channels, int Columns>
struct Blend {
  BlendArgs<I> args;

  VOLOPS_HD void operator()(int64_t thread) const {
    constexpr int kSize = Channels * Columns;
    const I element = I(thread) * kSize;
    Point<I> p = args.grid(element);
    const Terms<I> d = args.rule.axis[0].terms(p.d, args.transposed),
                   h = args.rule.axis[1].terms(p.h, args.transposed);
    Sum<From> sums[kSize] = {};
    // Shifting finished sums down keeps them in registers without unrolling this large loop.
    for (int column = 0; column < Columns; ++column, ++p.w) {
      VOLOPS_UNROLL
      for (int i = 0; i + 1 < Columns; ++i) sums[i] = sums[i + 1];
      sums[Columns - 1] = 0;
      args.template sum<From, Channels>(p, d, h, sums + Columns - 1);
    }
    store_sums<To, kSize>(sums, args.target.data, element);
  }
};

template <class From, class To>
void blend_at_once(Context& context, const Problem& problem, const LinearRule& rule,
                   bool transposed) {
  const int64_t elements = problem.target.numel();
  with_index(fits_int32(problem, rule), [&](auto index) {
    using I = decltype(index);
    const BlendArgs<I> args{problem.source, problem.target, rule, transposed, Grid<I>(problem)};
    // Video models take remap's backward past 2^31 elements, so both index widths are packed.
    if constexpr (std::is_same_v<From, To> && sizeof(To) < 8) {
      constexpr int kSize = kPackSize<To>;
      if (problem.channels_last && packs_along(C, problem.source, kSize, sizeof(To)))
        return launch(context, elements / kSize, Blend<From, To, I, kSize, 1>{args});
      if (!problem.channels_last && problem.target.size[W] % kSize == 0)
        return launch(context, elements / kSize, Blend<From, To, I, 1, kSize>{args});
    }
    launch(context, elements, Blend<From, To, I, 1, 1>{args});
  });
}

// For long sums: work is then linear in the window's edge, and spread over more threads.
template <class T>
void blend_by_axis(Context& context, const Problem& problem, const LinearRule& rule,
                   bool transposed) {
  // Axes that shrink most go first, which keeps the scratch arrays small.
  int order[] = {0, 1, 2};
  const auto growth = [&](int axis) {
    return double(problem.target.size[D + axis]) / double(problem.source.size[D + axis]);
  };
  std::stable_sort(order, order + 3, [&](int a, int b) { return growth(a) < growth(b); });
  View source = problem.source;
  const auto pass = [&](int step, auto from, auto to) {
    const int axis = order[step];
    LinearRule single;
    for (int a = 0; a < 3; ++a)
      single.axis[a] = a == axis ? rule.axis[a] : LinearAxis::unchanged(source.size[D + a]);
    const View target = step == 2
                            ? problem.target
                            : scratch_like(context, source, axis, problem.target.size[D + axis],
                                           sizeof(to), problem.channels_last);
    blend_at_once<decltype(from), decltype(to)>(
        context, {problem.dtype, problem.channels_last, source, target}, single, transposed);
    source = target;
  };
  pass(0, T{}, Sum<T>{});
  pass(1, Sum<T>{}, Sum<T>{});
  pass(2, Sum<T>{}, T{});
}

}  // namespace

void blend(Context& context, const Problem& problem, const LinearRule& rule, bool transposed) {
  with_float(problem.dtype, [&](auto value) {
    using T = decltype(value);
    rule.typical_terms(transposed) >= 64 || rule.has_long_sums(transposed)
        ? blend_by_axis<T>(context, problem, rule, transposed)
        : blend_at_once<T, T>(context, problem, rule, transposed);
  });
}

const Variant<LinearJob> kBlendVariants[] = {
    {"blend/general", kAnyFloat, always, always, [](Context& context, const LinearJob& job) {
       blend(context, job, job.rule, job.transposed);
     }}};
const Table<LinearJob> kBlend = kBlendVariants;

}  // namespace volops::cuda
