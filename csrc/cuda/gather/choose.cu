// Which variant serves gathering: nearest resizing and padding.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace gather {

VOLOPS_DECLARE_VARIANT(plane_sweep, LinearJob)
VOLOPS_DECLARE_VARIANT(general, LinearJob)

namespace {

const Variant<LinearJob> kVariants[] = {
    {"gather/plane_sweep", kAnyDtype, plane_sweep::supports, always, plane_sweep::run},
    {"gather/general", kAnyDtype, always, always, general::run},
};

}  // namespace
}  // namespace gather

const Table<LinearJob> kGather = gather::kVariants;

}  // namespace volops::cuda
