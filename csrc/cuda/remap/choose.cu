// Which variant serves remap forward.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace remap {

VOLOPS_DECLARE_VARIANT(march, LinearJob)
VOLOPS_DECLARE_VARIANT(general, LinearJob)

namespace {

const Variant<LinearJob> kRemapVariants[] = {
    {"remap/march", kAnyDtype, march::supports, always, march::run},
    {"remap/general", kAnyDtype, always, always, general::run},
};

}  // namespace
}  // namespace remap

const Table<LinearJob> kRemap = remap::kRemapVariants;

}  // namespace volops::cuda
