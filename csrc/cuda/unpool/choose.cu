// Which variant serves the jobs that follow flat indices.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace unpool {

VOLOPS_DECLARE_VARIANT(gather, IndexJob)
VOLOPS_DECLARE_VARIANT(sum, IndexJob)
VOLOPS_DECLARE_VARIANT(scatter, IndexJob)

namespace {

const Variant<IndexJob> kGatherVariants[] = {
    {"unpool/gather", kAnyDtype, always, always, gather::run},
};
const Variant<IndexJob> kScatterVariants[] = {
    {"unpool/sum", kAnyFloat, sum::supports, always, sum::run},
    {"unpool/scatter", kAnyDtype, scatter::supports, always, scatter::run},
};

}  // namespace
}  // namespace unpool

const Table<IndexJob> kUnpoolBackward = unpool::kGatherVariants;
const Table<IndexJob> kUnpool = unpool::kScatterVariants;

}  // namespace volops::cuda
