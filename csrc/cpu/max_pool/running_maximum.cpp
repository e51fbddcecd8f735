// Instantiates max pooling's inner loops, once for all variants.
#include "cpu/max_pool/running_maximum.h"

namespace volops::VOLOPS_ISA {

MaxPoolLoops loops_for(Dtype dtype, bool minimum, int64_t taps, bool tracked) {
  MaxPoolLoops loops{Ordering(dtype, minimum), dtype.bytes};
  with_compared_type(dtype, [&](auto value) {
    using T = decltype(value);
    using SameWidth = Unsigned<sizeof(T)>;
    if (!tracked) return loops.use<Comparer<T>, SameWidth, false>();
    if (uint64_t(taps - 1) <= SameWidth(-1)) return loops.use<Comparer<T>, SameWidth, true>();
    if constexpr (sizeof(T) == 1) {
      if (taps <= 65536) return loops.use<Comparer<T>, uint16_t, true>();
    }
    loops.use<Comparer<T>, uint64_t, true>();
  });
  return loops;
}

MaxPoolLoops nan_free_loops(MaxPoolLoops loops, Dtype dtype, bool minimum) {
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

}  // namespace volops::VOLOPS_ISA
