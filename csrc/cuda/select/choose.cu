// Which variant serves select forward.
#include "cuda/select/choice.h"

namespace volops::cuda {
namespace select {

VOLOPS_DECLARE_VARIANT(march, SelectJob)
VOLOPS_DECLARE_VARIANT(windows, SelectJob)
VOLOPS_DECLARE_VARIANT(by_axis, SelectJob)
VOLOPS_DECLARE_VARIANT(general, SelectJob)

namespace {

// A thread that scanned this many taps alone would leave most of the GPU idle. No GPU has timed
// the number.
bool is_large(const SelectRule& rule) { return overlaps_heavily(rule) || rule.taps() > 512; }

Verdict windows_are_large(const SelectJob& job) {
  return needs(is_large(job.rule), "large windows");
}

Verdict windows_are_small(const SelectJob& job) {
  return needs(!is_large(job.rule), "small windows");
}

const Variant<SelectJob> kSelectVariants[] = {
    {"select/march", kChoiceDtypes, march::supports, always, march::run},
    {"select/windows", kChoiceDtypes, windows::supports, windows_are_small, windows::run},
    {"select/by_axis", kAnyDtype, always, windows_are_large, by_axis::run},
    {"select/general", kAnyDtype, always, always, general::run},
};

}  // namespace
}  // namespace select

const Table<SelectJob> kSelect = select::kSelectVariants;

}  // namespace volops::cuda
