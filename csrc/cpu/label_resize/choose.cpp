// Which variant resizes logits or labels into labels.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace label_resize {

VOLOPS_DECLARE_VARIANT(argmax, ArgmaxJob)
VOLOPS_DECLARE_VARIANT(corner_vote, LinearJob)
VOLOPS_DECLARE_VARIANT(general, LinearJob)

namespace {

const Variant<ArgmaxJob> kArgmaxVariants[] = {
    {"label_resize/argmax", kAnyFloat, always, always, argmax::run},
};

const Variant<LinearJob> kLabelVariants[] = {
    {"label_resize/corner_vote", kAnyDtype, always, always, corner_vote::run},
    {"label_resize/general", kAnyDtype, always, always, general::run},
};

}  // namespace
}  // namespace label_resize

VOLOPS_DECLARE_TABLES
const Table<ArgmaxJob> kArgmax = label_resize::kArgmaxVariants;
const Table<LinearJob> kLabels = label_resize::kLabelVariants;

}  // namespace volops::VOLOPS_ISA
