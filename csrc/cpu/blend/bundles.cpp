// Weighted sums in passes, on bundles of volumes with short rows.
#include "cpu/common/bundles.h"

namespace volops::VOLOPS_ISA::blend {

VOLOPS_DECLARE_VARIANT(passes, LinearJob)

namespace bundles {

static int64_t bundle_size(const LinearJob& job) { return job.dtype.bytes == 2 ? 16 : 8; }

Verdict supports(const LinearJob& job) { return can_bundle(job, bundle_size(job)); }

void run(Context& context, const LinearJob& job) {
  for_each_bundle(job, bundle_size(job), [&](const Problem& part, int64_t) {
    passes::run(context, {part, job.rule, job.transposed});
  });
}

}  // namespace bundles

}  // namespace volops::VOLOPS_ISA::blend
