// Which variant serves the morphology of masks.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace morphology {

VOLOPS_DECLARE_VARIANT(binary, MorphologyJob)

namespace {

const Variant<MorphologyJob> kVariants[] = {
    {"morphology/binary", kAnyDtype, always, always, binary::run},
};

}  // namespace
}  // namespace morphology

VOLOPS_DECLARE_TABLES
const Table<MorphologyJob> kMorphology = morphology::kVariants;

}  // namespace volops::VOLOPS_ISA
