// Max pooling for large windows: one pass along each axis, through scratch arrays.
#include "cuda/common/direct_windows.h"

namespace volops::cuda::max_pool::separable {
namespace {

// One axis of a large window, by van Herk / Gil-Werman. A thread takes `group` outputs of one
// dilation class: it writes their suffix maxima, then merges in the prefix maxima.
template <class T, class I>
struct PoolAlongAxis {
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
        if (chosen < 0 || !wins<T>(best, earlier, ordering.half_infinity)) {
          best = earlier;
          chosen = next;
        }
      }
      write(first + j * gap, best, chosen, window);
    }

    best = lowest;
    for (I j = 1; j < count; ++j) {
      const I o = first + j * gap, last = pivot + (j - 1) * gap;
      if (last < I(rule.in)) {
        const Bits later = value_at(last);
        if (j == 1 || wins<T>(later, best, ordering.half_infinity)) {
          best = later;
          chosen = last;
        }
      }
      const Bits suffix = load_one<Bits>(target.data, p.moved(axis, o).in(target)) ^ flip;
      if (wins<T>(best, suffix, ordering.half_infinity))
        write(o, best, chosen, rule.window(o, sample));
    }
  }
};

template <class T>
void pool_by_axis(Context& context, const Problem& problem, const MaxPoolRule& rule,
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
            ? lesser(group_for(along.kernel, target.numel()), along.out)
            : 1;
    View threads = target;
    if (group > 1)
      threads.size[D + axis] =
          ceil_div(ceil_div(along.out, along.dilation), group) * along.dilation;
    const bool small = fits_int32({problem.dtype, false, source, target}, rule) &&
                       threads.numel() <= largest_int32_index &&
                       2 * along.largest_index() <= largest_int32_index;
    with_index(small, [&](auto index) {
      using I = decltype(index);
      launch(context, threads.numel(),
             PoolAlongAxis<T, I>{source, target, source_offsets, target_offsets, along,
                                 rule.samples, Ordering(problem.dtype, rule.minimum),
                                 Grid<I>(threads, problem.channels_last), axis, I(rule.radix(axis)),
                                 I(group)});
    });
    source = target;
    source_offsets = target_offsets;
  }
}

}  // namespace

void run(Context& context, const MaxPoolJob& job) {
  with_compared_type(job.dtype, [&](auto value) {
    pool_by_axis<decltype(value)>(context, job, job.rule, job.offsets);
  });
}

}  // namespace volops::cuda::max_pool::separable
