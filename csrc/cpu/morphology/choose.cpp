// Which variant serves the morphology of masks.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace morphology {

VOLOPS_DECLARE_VARIANT(binary, MorphologyJob)
VOLOPS_DECLARE_VARIANT(nonzero, Problem)

namespace {

const Variant<MorphologyJob> kVariants[] = {
    {"morphology/binary", kAnyDtype, always, always, binary::run},
};

const Variant<Problem> kNonzeroVariants[] = {
    {"morphology/nonzero", kAnyDtype, always, always, nonzero::run},
};

}  // namespace
}  // namespace morphology

VOLOPS_DECLARE_TABLES
const Table<MorphologyJob> kMorphology = morphology::kVariants;
const Table<Problem> kNonzero = morphology::kNonzeroVariants;

}  // namespace volops::VOLOPS_ISA
