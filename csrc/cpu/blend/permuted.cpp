// Weighted sums on a permuted source.
#include "cpu/common/permuted.h"

namespace volops::VOLOPS_ISA {

VOLOPS_DECLARE_TABLES

namespace blend::permuted {

Verdict supports(const LinearJob& job) { return is_permuted(job); }

void run(Context& context, const LinearJob& job) { run_permuted(context, kBlend, job); }

}  // namespace blend::permuted
}  // namespace volops::VOLOPS_ISA
