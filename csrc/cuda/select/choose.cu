// Select forward.
#include "cuda/common/windows.h"

namespace volops::cuda {
namespace {

template <class I>
struct SelectArgs {
  View source, target;
  SelectRule rule;
  Offsets offsets;
  Ordering ordering;
  Grid<I> grid;
};

// The running maxima of one thread. Offset 0 is the first real voxel, so starting from the lowest
// value with offset 0 is the same as starting from that voxel.
template <class T, class I, int Size, bool Tracked>
struct Maxima {
  using Bits = Signed<sizeof(T)>;
  Bits value[Size];
  I offset[Size];
  Bits flip;
  int half_infinity;

  VOLOPS_HD explicit Maxima(const Ordering& ordering)
      : flip(Bits(ordering.flip)), half_infinity(ordering.half_infinity) {
    VOLOPS_UNROLL
    for (int i = 0; i < Size; ++i) value[i] = Bits(ordering.empty) ^ flip, offset[i] = 0;
  }

  VOLOPS_HD void offer(int i, Bits later, I later_offset) {
    later ^= flip;
    if (!wins<T>(later, value[i], half_infinity)) return;
    value[i] = later;
    if constexpr (Tracked) offset[i] = later_offset;
  }

  VOLOPS_HD void store(const View& target, Offsets offsets, I element) const {
    Pack<Bits, Size> values;
    Pack<uint8_t, Size> bytes;
    VOLOPS_UNROLL
    for (int i = 0; i < Size; ++i)
      values.lane[i] = value[i] ^ flip, bytes.lane[i] = uint8_t(offset[i]);
    values.store(target.data, element);
    if constexpr (Tracked && Size > 1) bytes.store(offsets.data, element);
    if constexpr (Tracked && Size == 1) offsets.set(element, offset[0]);
  }
};

// Calls f(source offset of the row, offset of its first tap) for each row of a window.
template <class I, class F>
VOLOPS_HD void for_each_row(const SelectArgs<I>& args, const Point<I>& p, F f) {
  const SelectRule& rule = args.rule;
  const Window<I> d = rule.axis[0].window(p.d, rule.samples.at(p.n, p.c, 0)),
                  h = rule.axis[1].window(p.h, rule.samples.at(p.n, p.c, 1));
  for (I td = 0; td < d.count; ++td) {
    for (I th = 0; th < h.count; ++th) {
      f(args.source.offset(p.n, p.c, d.first + td * I(rule.axis[0].dilation),
                           h.first + th * I(rule.axis[1].dilation), I(0)),
        (td * I(rule.axis[1].taps) + th) * I(rule.axis[2].taps));
    }
  }
}

// Any geometry. A thread takes one element, or a pack of channels.
template <class T, class I, int Size, bool Tracked>
struct SelectChannels {
  SelectArgs<I> args;

  VOLOPS_HD void operator()(int64_t thread) const {
    const I element = I(thread) * Size;
    const Point<I> p = args.grid(element);
    const WindowAxis& axis = args.rule.axis[2];
    const Window<I> w = axis.window(p.w, args.rule.samples.at(p.n, p.c, 2));
    Maxima<T, I, Size, Tracked> best(args.ordering);
    for_each_row(args, p, [&](I row, I offset) {
      for (I t = 0; t < w.count; ++t) {
        const auto pack = Pack<Signed<sizeof(T)>, Size>::load(
            args.source.data, row + (w.first + t * I(axis.dilation)) * I(args.source.stride[W]));
        VOLOPS_UNROLL
        for (int i = 0; i < Size; ++i) best.offer(i, pack.lane[i], offset + t);
      }
    });
    best.store(args.target, args.offsets, element);
  }
};

// NCDHW. A thread takes a pack of outputs along W and loads each input row once.
template <class T, class Row, bool Tracked>
struct SelectRow {
  SelectArgs<int32_t> args;

  VOLOPS_HD void operator()(int64_t thread) const {
    using Bits = Signed<sizeof(T)>;
    constexpr int kSize = kPackSize<T>, kBody = kSize * Row::kStride;
    const int element = int(thread) * kSize;
    const Point<int> p = args.grid(element);
    const int start = p.w * Row::kStride;
    const bool has_before = Row::kPad > 0 && start > 0;
    const bool has_after =
        Row::kKernel - Row::kPad > Row::kStride && start + kBody < int(args.source.size[W]);
    Maxima<T, int, kSize, Tracked> best(args.ordering);
    for_each_row(args, p, [&](int row, int offset) {
      Pack<Bits, kSize> body[Row::kStride];
      VOLOPS_UNROLL
      for (int i = 0; i < Row::kStride; ++i)
        body[i] = Pack<Bits, kSize>::load(args.source.data, row + start + i * kSize);
      const Bits before = has_before ? load_one<Bits>(args.source.data, row + start - 1) : 0;
      const Bits after = has_after ? load_one<Bits>(args.source.data, row + start + kBody) : 0;
      VOLOPS_UNROLL
      for (int i = 0; i < kSize; ++i) {
        const int first_tap = i == 0 && !has_before ? offset - Row::kPad : offset;
        VOLOPS_UNROLL
        for (int t = 0; t < Row::kKernel; ++t) {
          const int x = i * Row::kStride - Row::kPad + t;
          if (x < 0 ? has_before : x < kBody || has_after)
            best.offer(i,
                       x < 0       ? before
                       : x < kBody ? body[x / kSize].lane[x % kSize]
                                   : after,
                       first_tap + t);
        }
      }
    });
    best.store(args.target, args.offsets, element);
  }
};

// One axis of a large window, by van Herk / Gil-Werman. A thread takes `group` outputs of one
// dilation class: it writes their suffix maxima, then merges in the prefix maxima.
template <class T, class I>
struct SelectAlongAxis {
  using Bits = Signed<sizeof(T)>;
  View source, target;
  Offsets source_offsets, offsets;
  WindowAxis rule;
  Samples samples;
  Ordering ordering;
  Grid<I> grid;
  int axis;
  I radix, group;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<I> p = grid(I(thread));
    const I gap = I(rule.dilation), slot = p.along(axis);
    const I first = group == 1 ? slot : slot / gap * group * gap + slot % gap;
    if (first >= I(rule.out)) return;
    const I count = lesser(group, ceil_div(I(rule.out) - first, gap));
    const double sample = samples.at(p.n, p.c, axis);
    const Bits flip = Bits(ordering.flip), lowest = Bits(ordering.empty) ^ flip;
    const auto value_at = [&](I i) {
      return Bits(load_one<Bits>(source.data, p.moved(axis, i).in(source)) ^ flip);
    };
    const auto write = [&](I o, Bits value, I chosen, const Window<I>& window) {
      const I element = p.moved(axis, o).in(target);
      store_one<Bits>(target.data, element, value ^ flip);
      if (!offsets.data) return;
      const I inner = source_offsets.data && chosen >= 0
                          ? I(source_offsets.get(p.moved(axis, chosen).in(source)))
                          : 0;
      offsets.set(
          element,
          chosen < 0
              ? 0
              : (gap == 1 ? chosen - window.first : (chosen - window.first) / gap) * radix + inner);
    };

    // No window of the group starts after the pivot, and none ends before it.
    const Window<I> head = rule.window(first, sample);
    const I pivot =
        group == 1 ? head.first + head.count * gap : first - I(rule.pad) + I(rule.kernel) * gap;
    Bits best = lowest;
    I chosen = -1, next = head.first + (head.count - 1) * gap;
    for (I j = count - 1; j >= 0; --j) {
      const Window<I> window = rule.window(first + j * gap, sample);
      for (; window.count > 0 && next >= window.first; next -= gap) {
        const Bits earlier = value_at(next);
        if (chosen < 0 || !wins<T>(best, earlier, ordering.half_infinity))
          best = earlier, chosen = next;
      }
      write(first + j * gap, best, chosen, window);
    }

    best = lowest;
    for (I j = 1; j < count; ++j) {
      const I o = first + j * gap, last = pivot + (j - 1) * gap;
      if (last < I(rule.in)) {
        const Bits later = value_at(last);
        if (j == 1 || wins<T>(later, best, ordering.half_infinity)) best = later, chosen = last;
      }
      const Bits suffix = load_one<Bits>(target.data, p.moved(axis, o).in(target)) ^ flip;
      if (wins<T>(best, suffix, ordering.half_infinity))
        write(o, best, chosen, rule.window(o, sample));
    }
  }
};

template <class T>
void select_by_axis(Context& context, const Problem& problem, const SelectRule& rule,
                    Offsets offsets) {
  View source = problem.source;
  Offsets source_offsets;
  for (int axis = 2; axis >= 0; --axis) {
    const WindowAxis& along = rule.axis[axis];
    const View target = axis == 0 ? problem.target
                                  : scratch_like(context, source, axis, along.out, sizeof(T),
                                                 problem.channels_last);
    const int bytes = scratch_offset_bytes(rule);
    const Offsets target_offsets =
        axis == 0 || !offsets.data
            ? offsets
            : Offsets{static_cast<char*>(context.scratch(target.numel() * bytes)), bytes};
    const int64_t group =
        along.kind == WindowAxis::kPool && along.stride == 1 && along.dilation < along.out
            ? lesser(along.kernel, along.out)
            : 1;
    View threads = target;
    if (group > 1)
      threads.size[D + axis] =
          ceil_div(ceil_div(along.out, along.dilation), group) * along.dilation;
    const bool narrow = fits_int32({problem.dtype, false, source, target}, rule) &&
                        threads.numel() <= largest_int32_index &&
                        2 * along.largest_index() <= largest_int32_index;
    with_index(narrow, [&](auto index) {
      using I = decltype(index);
      launch(context, threads.numel(),
             SelectAlongAxis<T, I>{source, target, source_offsets, target_offsets, along,
                                   rule.samples, Ordering(problem.dtype, rule.minimum),
                                   Grid<I>(threads, problem.channels_last), axis,
                                   I(rule.radix(axis)), I(group)});
    });
    source = target;
    source_offsets = target_offsets;
  }
}

template <class I>
SelectArgs<I> args_for(const Problem& problem, const SelectRule& rule, Offsets offsets) {
  return {problem.source,  problem.target, rule, offsets, Ordering(problem.dtype, rule.minimum),
          Grid<I>(problem)};
}

template <class T, bool Tracked>
bool select_packed(Context& context, const Problem& problem, const SelectRule& rule,
                   Offsets offsets) {
  constexpr int kSize = kPackSize<T>;
  if (!can_pack(problem, rule, offsets)) return false;
  const auto args = args_for<int32_t>(problem, rule, offsets);
  const int64_t threads = problem.target.numel() / kSize;
  if (!problem.channels_last)
    return with_row_window(rule.axis[2], [&](auto row) {
      launch(context, threads, SelectRow<T, decltype(row), Tracked>{args});
    });
  launch(context, threads, SelectChannels<T, int32_t, kSize, Tracked>{args});
  return true;
}

}  // namespace

void select(Context& context, const Problem& problem, const SelectRule& rule, Offsets offsets) {
  with_compared_type(problem.dtype, [&](auto value) {
    using T = decltype(value);
    if (overlaps_heavily(rule) || rule.taps() > 512)
      return select_by_axis<T>(context, problem, rule, offsets);
    // The types that models pool. Bytes have no gradient, so they rarely need offsets.
    if constexpr (std::is_same_v<T, float> || std::is_same_v<T, Float16>) {
      if (offsets.data && select_packed<T, true>(context, problem, rule, offsets)) return;
    }
    if constexpr (std::is_same_v<T, float> || std::is_same_v<T, Float16> || sizeof(T) == 1) {
      if (!offsets.data && select_packed<T, false>(context, problem, rule, offsets)) return;
    }
    with_index(fits_int32(problem, rule), [&](auto index) {
      using I = decltype(index);
      launch(context, problem.target.numel(),
             SelectChannels<T, I, 1, true>{args_for<I>(problem, rule, offsets)});
    });
  });
}

const Variant<SelectJob> kSelectVariants[] = {
    {"select/general", kAnyDtype, always, always,
     [](Context& context, const SelectJob& job) { select(context, job, job.rule, job.offsets); }}};
const Table<SelectJob> kSelect = kSelectVariants;

}  // namespace volops::cuda
