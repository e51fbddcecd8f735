// Which variant serves stencils.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace stencil {

VOLOPS_DECLARE_VARIANT(masks, StencilJob)

namespace {

const Variant<StencilJob> kVariants[] = {
    {"stencil/masks", kAnyDtype, always, always, masks::run},
};

}  // namespace
}  // namespace stencil

const Table<StencilJob> kStencil = stencil::kVariants;

}  // namespace volops::cuda
