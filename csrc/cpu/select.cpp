// Select forward: chooses a kernel, and the inner loops for the element type.
#include "cpu/bundles.h"
#include "cpu/select_kernels.h"
#include "cpu/select_vector.h"

namespace volops::VOLOPS_ISA {
namespace {

SelectLoops loops_for(Dtype dtype, bool minimum, int64_t taps, bool tracked) {
  SelectLoops loops{Ordering(dtype, minimum), dtype.bytes};
  with_compared_type(dtype, [&](auto value) {
    using T = decltype(value);
    using Narrow = Unsigned<sizeof(T)>;
    if (!tracked) return loops.use<Comparer<T>, Narrow, false>();
    if (uint64_t(taps - 1) <= Narrow(-1)) return loops.use<Comparer<T>, Narrow, true>();
    if constexpr (sizeof(T) == 1) {
      if (taps <= 65536) return loops.use<Comparer<T>, uint16_t, true>();
    }
    loops.use<Comparer<T>, uint64_t, true>();
  });
  return loops;
}

// Faster loops for as long as no NaN turns up, or else the same ones.
SelectLoops hopeful_loops(SelectLoops loops, Dtype dtype, bool minimum) {
  if (!dtype.floating() && !loops.offset_bytes) loops.checked_fold = loops.fold;
  if (!(dtype == Dtype{Dtype::kFloat, 4}) || loops.offset_bytes > 4) return loops;
  const auto use = [&](auto compare) {
    using Compare = decltype(compare);
    if (loops.offset_bytes) return loops.use<Compare, uint32_t, true>();
    loops.use<Compare, uint32_t, false>();
    loops.checked_fold = fold_choices<Compare, uint32_t, false, true>;
  };
  minimum ? use(NumberComparer<true>(loops.ordering)) : use(NumberComparer<false>(loops.ordering));
  return loops;
}

bool bundling_pays(const SelectRule& rule) {
  const WindowAxis &h = rule.axis[1], &w = rule.axis[2];
  return w.out <= 20 && w.in <= 64 && !(h.identity() && w.identity()) && !rule.samples.data;
}

// Whether output rows are so short that reducing W first would leave most lanes idle.
bool searching_pays(const SelectRule& rule) {
  const WindowAxis &d = rule.axis[0], &h = rule.axis[1], &w = rule.axis[2];
  return w.out <= 4 && d.taps >= 2 && d.barely_overlaps() && h.out * h.taps <= 2 * h.in &&
         w.out * w.taps <= 2 * w.in;
}

}  // namespace

void select(Context& context, const Problem& problem, const SelectRule& rule, Offsets offsets) {
  if (select_voxels(context, problem, rule, offsets) ||
      select_per_lane(context, problem, rule, offsets))
    return;
  const Dtype dtype = problem.dtype;
  const SelectLoops exact = loops_for(dtype, rule.minimum, rule.taps(), offsets.data),
                    hopeful = hopeful_loops(exact, dtype, rule.minimum);
  const int64_t bundle = bundling_pays(rule) ? greater(kVectorBytes / dtype.bytes, 8) : 1;
  for_each_bundling(problem, bundle, [&](const Problem& part, int64_t first) {
    const Offsets own{offsets.data + first * offsets.bytes, offsets.bytes};
    if (!hopeful.checked_fold && !part.channels_last && searching_pays(rule)) {
      const SelectLoops along_d = loops_for(dtype, rule.minimum, rule.axis[0].taps, true);
      if (along_d.offset_bytes == dtype.bytes)
        return select_narrow(context, part, rule, own, along_d);
    }
    select_in_passes(context, part, rule, own, exact, hopeful);
  });
}

}  // namespace volops::VOLOPS_ISA
