// Which variant serves the morphology of masks.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace morphology {

VOLOPS_DECLARE_VARIANT(binary, MorphologyJob)

namespace {

const Variant<MorphologyJob> kVariants[] = {
    {"morphology/binary", kAnyDtype, always, always, binary::run},
};

}  // namespace
}  // namespace morphology

const Table<MorphologyJob> kMorphology = morphology::kVariants;

}  // namespace volops::cuda
