// Which variant follows saved offsets, for the gradient or for flat indices.
#include "cpu/common/voxels.h"

namespace volops::VOLOPS_ISA {
namespace select_backward {

VOLOPS_DECLARE_VARIANT(voxels, SelectJob)
VOLOPS_DECLARE_VARIANT(scatter, SelectJob)
VOLOPS_DECLARE_VARIANT(indices, SelectJob)

namespace {

// Gathering costs a vector for each tap, where scattering costs one or two for each lane. With 4,
// 12, 16 and 24 taps it gains 1.2, 1.02, 1.04 and 0.81, by `--suites thresholds` on 2 threads of
// Zen 3.
Verdict gathering_pays(const SelectJob& job) {
  constexpr int64_t kMostTaps = 12;
  return needs(job.rule.taps() <= kMostTaps, "windows of at most 12 taps") &
         has_tabulable_axes(job);
}

const Variant<SelectJob> kVariants[] = {
    {"select_backward/voxels", kAnyFloat, voxels::supports, gathering_pays, voxels::run},
    {"select_backward/scatter", kAnyFloat, always, always, scatter::run},
};

const Variant<SelectJob> kIndexVariants[] = {
    {"select_backward/indices", kAnyDtype, always, always, indices::run},
};

}  // namespace
}  // namespace select_backward

VOLOPS_DECLARE_TABLES
const Table<SelectJob> kSelectBackward = select_backward::kVariants;
const Table<SelectJob> kSelectIndices = select_backward::kIndexVariants;

}  // namespace volops::VOLOPS_ISA
