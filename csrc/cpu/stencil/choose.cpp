// Which variant serves stencils.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace stencil {

VOLOPS_DECLARE_VARIANT(masks, StencilJob)

namespace {

const Variant<StencilJob> kVariants[] = {
    {"stencil/masks", kAnyDtype, always, always, masks::run},
};

}  // namespace
}  // namespace stencil

VOLOPS_DECLARE_TABLES
const Table<StencilJob> kStencil = stencil::kVariants;

}  // namespace volops::VOLOPS_ISA
