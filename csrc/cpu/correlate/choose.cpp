// Which variant serves correlation.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace correlate {

VOLOPS_DECLARE_VARIANT(lines, CorrelationJob)
VOLOPS_DECLARE_VARIANT(lines, LineFiltersJob)

namespace {

const Variant<CorrelationJob> kVariants[] = {
    {"correlate/lines", kAnyDtype, always, always, lines::run},
};

const Variant<LineFiltersJob> kLineFiltersVariants[] = {
    {"correlate/several_axes", kAnyDtype, always, always, lines::run},
};

}  // namespace
}  // namespace correlate

VOLOPS_DECLARE_TABLES
const Table<CorrelationJob> kCorrelate = correlate::kVariants;
const Table<LineFiltersJob> kLineFilters = correlate::kLineFiltersVariants;

}  // namespace volops::VOLOPS_ISA
