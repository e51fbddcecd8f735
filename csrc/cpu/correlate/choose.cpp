// Which variant serves correlation.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace correlate {

VOLOPS_DECLARE_VARIANT(lines, CorrelationJob)

namespace {

const Variant<CorrelationJob> kVariants[] = {
    {"correlate/lines", kAnyDtype, always, always, lines::run},
};

}  // namespace
}  // namespace correlate

VOLOPS_DECLARE_TABLES
const Table<CorrelationJob> kCorrelate = correlate::kVariants;

}  // namespace volops::VOLOPS_ISA
