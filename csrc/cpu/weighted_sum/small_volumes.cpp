// Weighted sums in passes, on bundles of volumes with short rows.
#include "cpu/common/small_volumes.h"

namespace volops::VOLOPS_ISA::weighted_sum {

VOLOPS_DECLARE_VARIANT(separable, LinearJob)

namespace small_volumes {

static int64_t bundle_size(const LinearJob& job) { return job.dtype.bytes == 2 ? 16 : 8; }

Verdict supports(const LinearJob& job) { return can_bundle(job, bundle_size(job)); }

void run(Context& context, const LinearJob& job) {
  for_each_bundle(job, bundle_size(job), [&](const Problem& part, int64_t) {
    separable::run(context, {part, job.rule, job.transposed});
  });
}

}  // namespace small_volumes

}  // namespace volops::VOLOPS_ISA::weighted_sum
