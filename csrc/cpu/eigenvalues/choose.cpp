// Which variant finds the eigenvalues of a symmetric matrix in each voxel.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace eigenvalues {

VOLOPS_DECLARE_VARIANT(jacobi, EigenvaluesJob)

namespace {

const Variant<EigenvaluesJob> kVariants[] = {
    {"eigenvalues/jacobi", kAnyFloat, always, always, jacobi::run},
};

}  // namespace
}  // namespace eigenvalues

VOLOPS_DECLARE_TABLES
const Table<EigenvaluesJob> kEigenvalues = eigenvalues::kVariants;

}  // namespace volops::VOLOPS_ISA
