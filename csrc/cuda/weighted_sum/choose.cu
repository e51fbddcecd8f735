// Which variant serves weighted sums: forward, and as the gradient of a sum or a gather.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace weighted_sum {

VOLOPS_DECLARE_VARIANT(integers, LinearJob)
VOLOPS_DECLARE_VARIANT(padding_gradient, LinearJob)
VOLOPS_DECLARE_VARIANT(plane_sweep, LinearJob)
VOLOPS_DECLARE_VARIANT(separable, LinearJob)

namespace {

const Variant<LinearJob> kVariants[] = {
    {"weighted_sum/integers", kAnyInteger, always, always, integers::run},
    {"weighted_sum/padding_gradient", kAnyFloat, padding_gradient::supports, always,
     padding_gradient::run},
    {"weighted_sum/plane_sweep", kModelFloats, plane_sweep::supports, always, plane_sweep::run},
    {"weighted_sum/separable", kAnyFloat, always, always, separable::run},
};

}  // namespace
}  // namespace weighted_sum

const Table<LinearJob> kWeightedSum = weighted_sum::kVariants;

}  // namespace volops::cuda
