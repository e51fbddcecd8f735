// Which variant serves the median filter.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace median {

VOLOPS_DECLARE_VARIANT(selection, MedianJob)

namespace {

const Variant<MedianJob> kMedianVariants[] = {
    {"median/selection", kAnyDtype, always, always, selection::run},
};

}  // namespace
}  // namespace median

const Table<MedianJob> kMedian = median::kMedianVariants;

}  // namespace volops::cuda
