// Everything that follows saved offsets. Gradients gather: each element is written once.
#include "cuda/common/windows.h"

namespace volops::cuda {
namespace {

template <class I>
struct BackwardArgs {
  View grad, target;
  View layout;  // of the offsets
  SelectRule rule;
  Offsets offsets;
  Grid<I> grid;
};

// Calls f(the output row at W = 0, offset of the first tap in p's row).
template <class I, class F>
VOLOPS_HD void for_each_reading_row(const SelectRule& rule, const Point<I>& p, F f) {
  rule.axis[0].for_each_reader(p.d, rule.samples.at(p.n, p.c, 0), [&](I od, I td) {
    rule.axis[1].for_each_reader(p.h, rule.samples.at(p.n, p.c, 1), [&](I oh, I th) {
      f(Point<I>{p.n, p.c, od, oh, 0}, (td * I(rule.axis[1].taps) + th) * I(rule.axis[2].taps));
    });
  });
}

// Any geometry. A thread takes one element, or a pack of channels.
template <class T, class I, int Size>
struct BackwardChannels {
  BackwardArgs<I> args;

  VOLOPS_HD void operator()(int64_t thread) const {
    const I element = I(thread) * Size;
    const Point<I> p = args.grid(element);
    Sum<T> sums[Size] = {};
    for_each_reading_row(args.rule, p, [&](Point<I> output, I first_tap) {
      args.rule.axis[2].for_each_reader(p.w, args.rule.samples.at(p.n, p.c, 2), [&](I ow, I tap) {
        output.w = ow;
        if constexpr (Size == 1) {
          if (args.offsets.get(output.in(args.layout)) == first_tap + tap)
            sums[0] += promote(load_one<T>(args.grad.data, output.in(args.grad)));
        } else {
          const auto chosen = Pack<uint8_t, Size>::load(args.offsets.data, output.in(args.layout));
          const auto grad = Pack<T, Size>::load(args.grad.data, output.in(args.grad));
          VOLOPS_UNROLL
          for (int i = 0; i < Size; ++i)
            sums[i] += chosen.lane[i] == first_tap + tap ? promote(grad.lane[i]) : 0;
        }
      });
    });
    store_sums<T, Size>(sums, args.target.data, element);
  }
};

// NCDHW. A thread takes the inputs under one pack of outputs along W.
template <class T, class Row>
struct BackwardRow {
  BackwardArgs<int32_t> args;

  VOLOPS_HD void operator()(int64_t thread) const {
    constexpr int kSize = kPackSize<T>, kBody = kSize * Row::kStride;
    constexpr int kBefore = Row::kKernel - Row::kPad > Row::kStride, kAfter = Row::kPad;
    const int element = int(thread) * kBody;
    const Point<int> p = args.grid(element);
    const int first = p.w / Row::kStride;
    float sums[kBody] = {};
    for_each_reading_row(args.rule, p, [&](Point<int> output, int first_tap) {
      output.w = first;
      const int offsets_at = output.in(args.layout), grad_at = output.in(args.grad);
      const auto chosen = Pack<uint8_t, kSize>::load(args.offsets.data, offsets_at);
      const auto grad = Pack<T, kSize>::load(args.grad.data, grad_at);
      VOLOPS_UNROLL
      for (int i = -kBefore; i < kSize + kAfter; ++i) {
        const bool inside = i >= 0 && i < kSize;
        if (!inside && (first + i < 0 || first + i >= int(args.grad.size[W]))) continue;
        const int offset = inside ? chosen.lane[inside ? i : 0]
                                  : load_one<uint8_t>(args.offsets.data, offsets_at + i);
        const float value =
            promote(inside ? grad.lane[inside ? i : 0] : load_one<T>(args.grad.data, grad_at + i));
        const int tap = offset - first_tap;
        const int skipped = first + i == 0 ? Row::kPad : 0;
        VOLOPS_UNROLL
        for (int t = 0; t < Row::kKernel; ++t) {
          const int x = i * Row::kStride - Row::kPad + t;
          if (x >= 0 && x < kBody) sums[x] += tap + skipped == t ? value : 0;
        }
      }
    });
    VOLOPS_UNROLL
    for (int i = 0; i < kBody; i += kSize)
      store_sums<T, kSize>(sums + i, args.target.data, element + i);
  }
};

// One axis of a large window. The outputs that chose a plane all chose the same voxel in it, so
// their gradients merge and travel on with the rest of that one offset, or -1 if there were none.
template <class From, class To, class I>
struct BackwardAlongAxis {
  View grad, target, layout;
  Offsets offsets, rest;
  WindowAxis rule;
  Samples samples;
  Grid<I> grid;
  int axis;
  I radix;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<I> p = grid(I(thread));
    Sum<To> sum = 0;
    int64_t remainder = -1;
    rule.for_each_reader(p.along(axis), samples.at(p.n, p.c, axis), [&](I o, I tap) {
      const Point<I> output = p.moved(axis, o);
      const uint64_t inner = uint64_t(offsets.get(output.in(layout))) - uint64_t(tap * radix);
      if (inner >= uint64_t(radix)) return;
      sum += promote(load_one<From>(grad.data, output.in(grad)));
      remainder = inner;
    });
    store_one(target.data, thread, round_to<To>(sum));
    rest.set(thread, remainder);
  }
};

template <class T>
void route_by_axis(Context& context, const Problem& problem, const SelectRule& rule,
                   Offsets offsets) {
  View grad = problem.source;
  const auto pass = [&](int axis, auto from, auto to) {
    const WindowAxis& along = rule.axis[axis];
    const View target =
        axis == 2 ? problem.target
                  : scratch_like(context, grad, axis, along.in, sizeof(to), problem.channels_last);
    const int bytes = scratch_offset_bytes(rule);
    const Offsets rest =
        axis == 2 ? Offsets{}
                  : Offsets{static_cast<char*>(context.scratch(target.numel() * bytes)), bytes};
    with_index(fits_int32(problem, rule) && fits_int32({problem.dtype, false, grad, target}),
               [&](auto index) {
                 using I = decltype(index);
                 launch(context, target.numel(),
                        BackwardAlongAxis<decltype(from), decltype(to), I>{
                            grad, target, View::dense(nullptr, grad.size, problem.channels_last),
                            offsets, rest, along, rule.samples,
                            Grid<I>(target, problem.channels_last), axis, I(rule.radix(axis))});
               });
    grad = target;
    offsets = rest;
  };
  pass(0, T{}, Sum<T>{});
  pass(1, Sum<T>{}, Sum<T>{});
  pass(2, Sum<T>{}, T{});
}

template <class I>
BackwardArgs<I> args_for(const Problem& problem, const SelectRule& rule, Offsets offsets) {
  return {problem.source,
          problem.target,
          View::dense(nullptr, problem.source.size, problem.channels_last),
          rule,
          offsets,
          Grid<I>(problem)};
}

template <class T>
bool route_packed(Context& context, const Problem& problem, const SelectRule& rule,
                  Offsets offsets) {
  constexpr int kSize = kPackSize<T>;
  if (!can_pack(problem, rule, offsets)) return false;
  const auto args = args_for<int32_t>(problem, rule, offsets);
  const int64_t packs = problem.target.numel() / kSize;
  if (!problem.channels_last)
    return with_row_window(rule.axis[2], [&](auto row) {
      launch(context, packs / row.kStride, BackwardRow<T, decltype(row)>{args});
    });
  launch(context, packs, BackwardChannels<T, int32_t, kSize>{args});
  return true;
}

template <class I>
struct DecodeOffsets {
  View target;
  SelectRule rule;
  Offsets offsets;
  Grid<I> grid;
  Divisor<I> taps_h, taps_w;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<I> p = grid(I(thread));
    const int64_t offset = offsets.get(thread);
    bool real = offset >= 0 && offset < rule.taps();
    I tap[3] = {real ? I(offset) : 0};
    tap[2] = taps_w.divide(tap[0]);
    tap[1] = taps_h.divide(tap[0]);
    int64_t index = 0;
    VOLOPS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const Window<I> window =
          rule.axis[axis].window(p.along(axis), rule.samples.at(p.n, p.c, axis));
      real &= tap[axis] < window.count;
      index = index * rule.axis[axis].in + window.first + tap[axis] * rule.axis[axis].dilation;
    }
    store_one<int64_t>(target.data, thread, real ? index : -1);
  }
};

}  // namespace

void select_backward(Context& context, const Problem& problem, const SelectRule& rule,
                     Offsets offsets) {
  with_float(problem.dtype, [&](auto value) {
    using T = decltype(value);
    if (overlaps_heavily(rule)) return route_by_axis<T>(context, problem, rule, offsets);
    if constexpr (sizeof(T) < 8) {
      if (route_packed<T>(context, problem, rule, offsets)) return;
    }
    with_index(fits_int32(problem, rule), [&](auto index) {
      using I = decltype(index);
      launch(context, problem.target.numel(),
             BackwardChannels<T, I, 1>{args_for<I>(problem, rule, offsets)});
    });
  });
}

void select_indices(Context& context, const Problem& problem, const SelectRule& rule,
                    Offsets offsets) {
  with_index(fits_int32(problem, rule) && rule.taps() <= largest_int32_index, [&](auto index) {
    using I = decltype(index);
    launch(context, problem.target.numel(),
           DecodeOffsets<I>{problem.target, rule, offsets, Grid<I>(problem),
                            Divisor<I>(rule.axis[1].taps), Divisor<I>(rule.axis[2].taps)});
  });
}

const Variant<SelectJob> kSelectBackwardVariants[] = {
    {"select_backward/general", kAnyFloat, always, always,
     [](Context& context, const SelectJob& job) {
       select_backward(context, job, job.rule, job.offsets);
     }}};
const Table<SelectJob> kSelectBackward = kSelectBackwardVariants;
const Variant<SelectJob> kSelectIndicesVariants[] = {
    {"select_backward/indices", kAnyDtype, always, always,
     [](Context& context, const SelectJob& job) {
       select_indices(context, job, job.rule, job.offsets);
     }}};
const Table<SelectJob> kSelectIndices = kSelectIndicesVariants;

}  // namespace volops::cuda
