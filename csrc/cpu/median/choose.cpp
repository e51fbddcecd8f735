// Which variant serves the median filter.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace median {

VOLOPS_DECLARE_VARIANT(sorting_network, MedianJob)

namespace {

const Variant<MedianJob> kMedianVariants[] = {
    {"median/sorting_network", kAnyDtype, always, always, sorting_network::run},
};

}  // namespace
}  // namespace median

VOLOPS_DECLARE_TABLES
const Table<MedianJob> kMedian = median::kMedianVariants;

}  // namespace volops::VOLOPS_ISA
