// Which variant serves max pooling.
#include "cuda/max_pool/choice.h"

namespace volops::cuda {
namespace max_pool {

VOLOPS_DECLARE_VARIANT(plane_sweep, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(small_windows, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(separable, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(general, MaxPoolJob)

namespace {

// A thread that scanned this many taps alone would leave most of the GPU idle. No GPU has timed
// the number.
bool is_large(const MaxPoolRule& rule) { return overlaps_heavily(rule) || rule.taps() > 512; }

Verdict windows_are_large(const MaxPoolJob& job) {
  return needs(is_large(job.rule), "large windows");
}

Verdict windows_are_small(const MaxPoolJob& job) {
  return needs(!is_large(job.rule), "small windows");
}

const Variant<MaxPoolJob> kVariants[] = {
    {"max_pool/plane_sweep", kChoiceDtypes, plane_sweep::supports, always, plane_sweep::run},
    {"max_pool/small_windows", kChoiceDtypes, small_windows::supports, windows_are_small,
     small_windows::run},
    {"max_pool/separable", kAnyDtype, always, windows_are_large, separable::run},
    {"max_pool/general", kAnyDtype, always, always, general::run},
};

}  // namespace
}  // namespace max_pool

const Table<MaxPoolJob> kMaxPool = max_pool::kVariants;

}  // namespace volops::cuda
