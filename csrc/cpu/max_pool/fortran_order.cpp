// Max pooling on a permuted source.
#include "cpu/common/fortran_order.h"

#include <atomic>

#include "core/ordering.h"
#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

VOLOPS_DECLARE_TABLES

namespace max_pool::fortran_order {
namespace {

// Whether the memory under a view holds a NaN, or a zero whose bits are those of -0 under `mask`.
template <class Bits>
bool holds_tie_breaker(const Context& context, const View& view, Bits infinity, Bits mask) {
  constexpr Bits kSign = Bits(1) << (8 * sizeof(Bits) - 1);
  const Bits* const values = reinterpret_cast<const Bits*>(view.data);
  std::atomic<bool> found{false};
  parallel(context, view.reach(), view.reach(),
           [&, values, infinity, mask](int64_t first, int64_t end) {
             Bits largest = 0, least = 1;
             for (int64_t i = first; i < end; ++i) {
               largest = greater<Bits>(largest, values[i] & ~kSign);
               least = lesser<Bits>(least, (values[i] ^ kSign) & mask);
             }
             if (largest > infinity || least == 0) found = true;
           });
  return found;
}

// Equal floats differ in their bits only as zeros or NaN.
bool order_showed(const Context& context, const MaxPoolJob& job) {
  bool showed = false;
  with_width(job.dtype.bytes, [&](auto word) {
    using Bits = decltype(word);
    const Bits all = Bits(~Bits(0)), infinity = Bits(Ordering(job.dtype, true).empty);
    showed = holds_tie_breaker<Bits>(context, job.target, infinity, all >> 1) &&
             holds_tie_breaker<Bits>(context, job.source, infinity, all);
  });
  return showed;
}

}  // namespace

Verdict supports(const MaxPoolJob& job) { return is_permuted(job); }

void run(Context& context, const MaxPoolJob& job) {
  if (!job.offsets.data && !job.rule.samples.data && shrinks_in_memory_order(job)) {
    run_renamed(context, kMaxPool, job);
    if (!job.dtype.floating() || !order_showed(context, job)) return;
  }
  run_on_copy(context, kMaxPool, job);
}

}  // namespace max_pool::fortran_order
}  // namespace volops::VOLOPS_ISA
