// Which variant serves the median filter.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace median {

VOLOPS_DECLARE_VARIANT(sorting_network, MedianJob)
VOLOPS_DECLARE_VARIANT(sorting_network, RankJob)

namespace {

const Variant<MedianJob> kMedianVariants[] = {
    {"median/sorting_network", kAnyDtype, always, always, sorting_network::run},
};

const Variant<RankJob> kRankVariants[] = {
    {"median/any_rank", kAnyDtype, always, always, sorting_network::run},
};

}  // namespace
}  // namespace median

VOLOPS_DECLARE_TABLES
const Table<MedianJob> kMedian = median::kMedianVariants;
const Table<RankJob> kRank = median::kRankVariants;

}  // namespace volops::VOLOPS_ISA
