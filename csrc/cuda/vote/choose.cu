// Which variant resizes logits or labels into labels.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace vote {

VOLOPS_DECLARE_VARIANT(argmax, ArgmaxJob)
VOLOPS_DECLARE_VARIANT(labels, LinearJob)
VOLOPS_DECLARE_VARIANT(general, LinearJob)

namespace {

const Variant<ArgmaxJob> kArgmaxVariants[] = {
    {"vote/argmax", kAnyFloat, always, always, argmax::run},
};

const Variant<LinearJob> kLabelVariants[] = {
    {"vote/labels", kAnyDtype, labels::supports, always, labels::run},
    {"vote/general", kAnyDtype, always, always, general::run},
};

}  // namespace
}  // namespace vote

const Table<ArgmaxJob> kArgmax = vote::kArgmaxVariants;
const Table<LinearJob> kLabels = vote::kLabelVariants;

}  // namespace volops::cuda
