// Which variant serves weighted sums: blend forward, and the backward of blend and remap.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace blend {

VOLOPS_DECLARE_VARIANT(integers, LinearJob)
VOLOPS_DECLARE_VARIANT(crop, LinearJob)
VOLOPS_DECLARE_VARIANT(march, LinearJob)
VOLOPS_DECLARE_VARIANT(by_axis, LinearJob)

namespace {

const Variant<LinearJob> kBlendVariants[] = {
    {"blend/integers", kAnyInteger, always, always, integers::run},
    {"blend/crop", kAnyFloat, crop::supports, always, crop::run},
    {"blend/march", kModelFloats, march::supports, always, march::run},
    {"blend/by_axis", kAnyFloat, always, always, by_axis::run},
};

}  // namespace
}  // namespace blend

const Table<LinearJob> kBlend = blend::kBlendVariants;

}  // namespace volops::cuda
