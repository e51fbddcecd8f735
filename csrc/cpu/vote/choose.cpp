// Which variant resizes logits or labels into labels.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace vote {

VOLOPS_DECLARE_VARIANT(argmax, ArgmaxJob)
VOLOPS_DECLARE_VARIANT(labels, LinearJob)
VOLOPS_DECLARE_VARIANT(general, LinearJob)

namespace {

const Variant<ArgmaxJob> kArgmaxVariants[] = {
    {"vote/argmax", kAnyFloat, always, always, argmax::run},
};

const Variant<LinearJob> kLabelVariants[] = {
    {"vote/labels", kAnyDtype, always, always, labels::run},
    {"vote/general", kAnyDtype, always, always, general::run},
};

}  // namespace
}  // namespace vote

VOLOPS_DECLARE_TABLES
const Table<ArgmaxJob> kArgmax = vote::kArgmaxVariants;
const Table<LinearJob> kLabels = vote::kLabelVariants;

}  // namespace volops::VOLOPS_ISA
