// Which variant serves the jobs that follow saved offsets.
#include "cuda/common/direct_windows.h"

namespace volops::cuda {
namespace max_pool_backward {

VOLOPS_DECLARE_VARIANT(plane_sweep, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(small_windows, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(separable, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(general, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(indices, MaxPoolJob)

namespace {

Verdict windows_overlap_heavily(const MaxPoolJob& job) {
  return needs(overlaps_heavily(job.rule), "over 27 windows for each voxel");
}

Verdict windows_overlap_little(const MaxPoolJob& job) {
  return needs(!overlaps_heavily(job.rule), "at most 27 windows for each voxel");
}

const Variant<MaxPoolJob> kVariants[] = {
    {"max_pool_backward/plane_sweep", kModelFloats, plane_sweep::supports, always,
     plane_sweep::run},
    {"max_pool_backward/small_windows", kModelFloats, small_windows::supports,
     windows_overlap_little, small_windows::run},
    {"max_pool_backward/separable", kAnyFloat, always, windows_overlap_heavily, separable::run},
    {"max_pool_backward/general", kAnyFloat, always, always, general::run},
};
const Variant<MaxPoolJob> kIndexVariants[] = {
    {"max_pool_backward/indices", kAnyDtype, always, always, indices::run},
};

}  // namespace
}  // namespace max_pool_backward

const Table<MaxPoolJob> kMaxPoolBackward = max_pool_backward::kVariants;
const Table<MaxPoolJob> kMaxPoolIndices = max_pool_backward::kIndexVariants;

}  // namespace volops::cuda
