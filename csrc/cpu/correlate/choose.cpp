// Which variant serves correlation.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace correlate {

VOLOPS_DECLARE_VARIANT(one_dimensional, CorrelationJob)
VOLOPS_DECLARE_VARIANT(one_dimensional, LineFiltersJob)

namespace {

const Variant<CorrelationJob> kVariants[] = {
    {"correlate/one_dimensional", kAnyDtype, always, always, one_dimensional::run},
};

const Variant<LineFiltersJob> kLineFiltersVariants[] = {
    {"correlate/several_axes", kAnyDtype, always, always, one_dimensional::run},
};

}  // namespace
}  // namespace correlate

VOLOPS_DECLARE_TABLES
const Table<CorrelationJob> kCorrelate = correlate::kVariants;
const Table<LineFiltersJob> kLineFilters = correlate::kLineFiltersVariants;

}  // namespace volops::VOLOPS_ISA
