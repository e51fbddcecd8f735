// Max pooling in passes, on bundles of volumes with short rows.
#include "cpu/common/small_volumes.h"

#include "cpu/simd/vector.h"

namespace volops::VOLOPS_ISA::max_pool {

VOLOPS_DECLARE_VARIANT(separable, MaxPoolJob)

namespace small_volumes {

static int64_t bundle_size(const MaxPoolJob& job) {
  return greater(kVectorBytes / job.dtype.bytes, 8);
}

// Fractional windows differ between volumes.
Verdict supports(const MaxPoolJob& job) {
  return needs(!job.rule.samples.data, "the same windows in all channels") &
         can_bundle(job, bundle_size(job));
}

void run(Context& context, const MaxPoolJob& job) {
  for_each_bundle(job, bundle_size(job), [&](const Problem& part, int64_t first) {
    const Offsets own{job.offsets.data + first * job.offsets.bytes, job.offsets.bytes};
    separable::run(context, {part, job.rule, own});
  });
}

}  // namespace small_volumes

}  // namespace volops::VOLOPS_ISA::max_pool
