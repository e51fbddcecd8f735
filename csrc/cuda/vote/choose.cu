// Which variant resizes logits or labels into labels.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace vote {

VOLOPS_DECLARE_VARIANT(cells, ArgmaxJob)
VOLOPS_DECLARE_VARIANT(argmax, ArgmaxJob)
VOLOPS_DECLARE_VARIANT(labels, LinearJob)
VOLOPS_DECLARE_VARIANT(general, LinearJob)

namespace {

// A square of four outputs takes about as many instructions as one and a half alone.
Verdict outputs_share_cells(const ArgmaxJob& job) {
  const LinearAxis &d = job.rule.axis[0], &h = job.rule.axis[1];
  return needs(2 * d.out * h.out >= 3 * d.in * h.in, "growth of 1.5 or more over D and H");
}

const Variant<ArgmaxJob> kArgmaxVariants[] = {
    {"vote/cells", kModelFloats, cells::supports, outputs_share_cells, cells::run},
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
