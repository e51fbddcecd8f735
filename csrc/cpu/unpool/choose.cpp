// Which variant follows flat indices.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace unpool {

VOLOPS_DECLARE_VARIANT(gather, IndexJob)
VOLOPS_DECLARE_VARIANT(scatter, IndexJob)

namespace {

const Variant<IndexJob> kGatherVariants[] = {
    {"unpool/gather", kAnyDtype, always, always, gather::run},
};

const Variant<IndexJob> kScatterVariants[] = {
    {"unpool/scatter", kAnyDtype, always, always, scatter::run},
};

}  // namespace
}  // namespace unpool

VOLOPS_DECLARE_TABLES
const Table<IndexJob> kUnpoolBackward = unpool::kGatherVariants;
const Table<IndexJob> kUnpool = unpool::kScatterVariants;

}  // namespace volops::VOLOPS_ISA
