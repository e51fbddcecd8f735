// Which variant adds a tile of predictions to a total.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace accumulate {

VOLOPS_DECLARE_VARIANT(rows, AccumulateJob)

namespace {

const Variant<AccumulateJob> kVariants[] = {
    {"accumulate/rows", kFloat32.bit(), always, always, rows::run},
};

}  // namespace
}  // namespace accumulate

VOLOPS_DECLARE_TABLES
const Table<AccumulateJob> kAccumulate = accumulate::kVariants;

}  // namespace volops::VOLOPS_ISA
