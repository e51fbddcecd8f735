// Which variant serves the median filter.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace median {

VOLOPS_DECLARE_VARIANT(windows, MedianJob)

namespace {

const Variant<MedianJob> kMedianVariants[] = {
    {"median/windows", kAnyDtype, always, always, windows::run},
};

}  // namespace
}  // namespace median

VOLOPS_DECLARE_TABLES
const Table<MedianJob> kMedian = median::kMedianVariants;

}  // namespace volops::VOLOPS_ISA
