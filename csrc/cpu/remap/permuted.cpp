// Remap forward on a permuted source.
#include "cpu/common/permuted.h"

namespace volops::VOLOPS_ISA {

VOLOPS_DECLARE_TABLES

namespace remap::permuted {

Verdict supports(const LinearJob& job) { return is_permuted(job); }

void run(Context& context, const LinearJob& job) { run_permuted(context, kRemap, job); }

}  // namespace remap::permuted
}  // namespace volops::VOLOPS_ISA
