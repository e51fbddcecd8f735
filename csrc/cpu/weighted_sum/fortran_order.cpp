// Weighted sums on a permuted source.
#include "cpu/common/fortran_order.h"

namespace volops::VOLOPS_ISA {

VOLOPS_DECLARE_TABLES

namespace weighted_sum::fortran_order {

Verdict supports(const LinearJob& job) { return is_permuted(job); }

void run(Context& context, const LinearJob& job) { run_permuted(context, kWeightedSum, job); }

}  // namespace weighted_sum::fortran_order
}  // namespace volops::VOLOPS_ISA
