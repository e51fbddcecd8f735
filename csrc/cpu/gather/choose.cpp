// Which variant serves gathering: nearest resizing and padding.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace gather {

VOLOPS_DECLARE_VARIANT(fortran_order, LinearJob)
VOLOPS_DECLARE_VARIANT(row_copies, LinearJob)

namespace {

const Variant<LinearJob> kVariants[] = {
    {"gather/fortran_order", kAnyDtype, fortran_order::supports, always, fortran_order::run},
    {"gather/row_copies", kAnyDtype, always, always, row_copies::run},
};

}  // namespace
}  // namespace gather

VOLOPS_DECLARE_TABLES
const Table<LinearJob> kGather = gather::kVariants;

}  // namespace volops::VOLOPS_ISA
