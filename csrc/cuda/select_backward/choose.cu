// Which variant serves the jobs that follow saved offsets.
#include "cuda/common/windows.h"

namespace volops::cuda {
namespace select_backward {

VOLOPS_DECLARE_VARIANT(march, SelectJob)
VOLOPS_DECLARE_VARIANT(readers, SelectJob)
VOLOPS_DECLARE_VARIANT(by_axis, SelectJob)
VOLOPS_DECLARE_VARIANT(general, SelectJob)
VOLOPS_DECLARE_VARIANT(indices, SelectJob)

namespace {

Verdict windows_overlap_heavily(const SelectJob& job) {
  return needs(overlaps_heavily(job.rule), "over 27 windows for each voxel");
}

Verdict windows_overlap_little(const SelectJob& job) {
  return needs(!overlaps_heavily(job.rule), "at most 27 windows for each voxel");
}

const Variant<SelectJob> kSelectBackwardVariants[] = {
    {"select_backward/march", kModelFloats, march::supports, always, march::run},
    {"select_backward/readers", kModelFloats, readers::supports, windows_overlap_little,
     readers::run},
    {"select_backward/by_axis", kAnyFloat, always, windows_overlap_heavily, by_axis::run},
    {"select_backward/general", kAnyFloat, always, always, general::run},
};
const Variant<SelectJob> kSelectIndicesVariants[] = {
    {"select_backward/indices", kAnyDtype, always, always, indices::run},
};

}  // namespace
}  // namespace select_backward

const Table<SelectJob> kSelectBackward = select_backward::kSelectBackwardVariants;
const Table<SelectJob> kSelectIndices = select_backward::kSelectIndicesVariants;

}  // namespace volops::cuda
