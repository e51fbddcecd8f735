// Which variant serves correlation.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace correlate {

VOLOPS_DECLARE_VARIANT(one_dimensional, CorrelationJob)
VOLOPS_DECLARE_VARIANT(one_dimensional, LineFiltersJob)
VOLOPS_DECLARE_VARIANT(three_dimensional, WindowSumJob)

namespace {

const Variant<CorrelationJob> kVariants[] = {
    {"correlate/one_dimensional", kAnyDtype, always, always, one_dimensional::run},
};

const Variant<LineFiltersJob> kLineFiltersVariants[] = {
    {"correlate/several_axes", kAnyDtype, always, always, one_dimensional::run},
};

const Variant<WindowSumJob> kWindowSumsVariants[] = {
    {"correlate/three_dimensional", kAnyDtype, always, always, three_dimensional::run},
};

}  // namespace
}  // namespace correlate

VOLOPS_DECLARE_TABLES
const Table<CorrelationJob> kCorrelate = correlate::kVariants;
const Table<LineFiltersJob> kLineFilters = correlate::kLineFiltersVariants;
const Table<WindowSumJob> kWindowSums = correlate::kWindowSumsVariants;

}  // namespace volops::VOLOPS_ISA
