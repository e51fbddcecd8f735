// Which variant follows saved offsets, for the gradient or for flat indices.
#include "cpu/common/channels_last.h"

namespace volops::VOLOPS_ISA {
namespace max_pool_backward {

VOLOPS_DECLARE_VARIANT(separable, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(small_volumes, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(channels_last, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(scatter, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(indices, MaxPoolJob)

namespace {

// A gain is the time without a variant over the time with it, by `--suites thresholds` on 2 threads
// of Ice Lake. Passes sum in an order of their own, so their choice must not depend on the vector
// width or the number of threads.

// Planes of 36, 49, 100 and 256 elements gain 1.0, 1.5, 1.8 and 2.1.
Verdict passes_pay(const MaxPoolJob& job) {
  constexpr int64_t kLeastPlane = 48;
  return needs(job.target.stride[D] >= kLeastPlane, "planes of 48 elements or more");
}

// Volumes of 64, 216, 512 and 1,728 elements gain 3.7, 2.2, 1.4 and 1.0.
Verdict volumes_are_small(const MaxPoolJob& job) {
  constexpr int64_t kMostElements = 512;
  return needs(job.target.stride[D] * job.target.size[D] <= kMostElements,
               "volumes of at most 512 elements");
}

// Gathering costs a vector for each tap, where scattering costs one or two for each lane. It gains
// only where scattering needs scratch: in bfloat16, 16, 32 and 64 channels gain 0.8, 1.0 and 1.1
// to 1.7.
Verdict gathering_pays(const MaxPoolJob& job) {
  constexpr int64_t kMostTaps = 12, kLeastChannels = 48;
  return needs(job.dtype.bytes == 2 && job.rule.taps() <= kMostTaps &&
                   merged_into_voxels(job).source.size[C] >= kLeastChannels,
               "a half type, 48 channels or more, and windows of at most 12 taps") &
         has_tabulable_axes(job);
}

const Variant<MaxPoolJob> kVariants[] = {
    {"max_pool_backward/separable", kModelFloats, separable::supports, passes_pay, separable::run},
    {"max_pool_backward/small_volumes", kAnyFloat, small_volumes::supports, volumes_are_small,
     small_volumes::run},
    {"max_pool_backward/channels_last", kAnyFloat, channels_last::supports, gathering_pays,
     channels_last::run},
    {"max_pool_backward/scatter", kAnyFloat, always, always, scatter::run},
};

const Variant<MaxPoolJob> kIndexVariants[] = {
    {"max_pool_backward/indices", kAnyDtype, always, always, indices::run},
};

}  // namespace
}  // namespace max_pool_backward

VOLOPS_DECLARE_TABLES
const Table<MaxPoolJob> kMaxPoolBackward = max_pool_backward::kVariants;
const Table<MaxPoolJob> kMaxPoolIndices = max_pool_backward::kIndexVariants;

}  // namespace volops::VOLOPS_ISA
