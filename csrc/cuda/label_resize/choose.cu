// Which variant resizes logits or labels into labels.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace label_resize {

VOLOPS_DECLARE_VARIANT(argmax_by_cell, ArgmaxJob)
VOLOPS_DECLARE_VARIANT(argmax, ArgmaxJob)
VOLOPS_DECLARE_VARIANT(corner_vote, LinearJob)
VOLOPS_DECLARE_VARIANT(general, LinearJob)

namespace {

// A square of four outputs takes about as many instructions as one and a half alone.
Verdict outputs_share_cells(const ArgmaxJob& job) {
  const LinearAxis &d = job.rule.axis[0], &h = job.rule.axis[1];
  return needs(2 * d.out * h.out >= 3 * d.in * h.in, "growth of 1.5 or more over D and H");
}

const Variant<ArgmaxJob> kArgmaxVariants[] = {
    {"label_resize/argmax_by_cell", kModelFloats, argmax_by_cell::supports, outputs_share_cells,
     argmax_by_cell::run},
    {"label_resize/argmax", kAnyFloat, always, always, argmax::run},
};

const Variant<LinearJob> kLabelVariants[] = {
    {"label_resize/corner_vote", kAnyDtype, corner_vote::supports, always, corner_vote::run},
    {"label_resize/general", kAnyDtype, always, always, general::run},
};

}  // namespace
}  // namespace label_resize

const Table<ArgmaxJob> kArgmax = label_resize::kArgmaxVariants;
const Table<LinearJob> kLabels = label_resize::kLabelVariants;

}  // namespace volops::cuda
