// Select forward in passes, on bundles of volumes with short rows.
#include "cpu/common/bundles.h"

#include "cpu/simd/vector.h"

namespace volops::VOLOPS_ISA::select {

VOLOPS_DECLARE_VARIANT(passes, SelectJob)

namespace bundles {

static int64_t bundle_size(const SelectJob& job) {
  return greater(kVectorBytes / job.dtype.bytes, 8);
}

// Fractional windows differ between volumes.
Verdict supports(const SelectJob& job) {
  return needs(!job.rule.samples.data, "the same windows in all channels") &
         can_bundle(job, bundle_size(job));
}

void run(Context& context, const SelectJob& job) {
  for_each_bundle(job, bundle_size(job), [&](const Problem& part, int64_t first) {
    const Offsets own{job.offsets.data + first * job.offsets.bytes, job.offsets.bytes};
    passes::run(context, {part, job.rule, own});
  });
}

}  // namespace bundles

}  // namespace volops::VOLOPS_ISA::select
