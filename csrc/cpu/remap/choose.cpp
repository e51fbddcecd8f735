// Which variant serves remap forward.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace remap {

VOLOPS_DECLARE_VARIANT(permuted, LinearJob)
VOLOPS_DECLARE_VARIANT(rows, LinearJob)

namespace {

const Variant<LinearJob> kVariants[] = {
    {"remap/permuted", kAnyDtype, permuted::supports, always, permuted::run},
    {"remap/rows", kAnyDtype, always, always, rows::run},
};

}  // namespace
}  // namespace remap

VOLOPS_DECLARE_TABLES
const Table<LinearJob> kRemap = remap::kVariants;

}  // namespace volops::VOLOPS_ISA
