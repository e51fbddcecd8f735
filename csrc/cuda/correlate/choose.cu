// Which variant serves correlation.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace correlate {

VOLOPS_DECLARE_VARIANT(lines, CorrelationJob)

namespace {

const Variant<CorrelationJob> kVariants[] = {
    {"correlate/lines", kAnyDtype, always, always, lines::run},
};

}  // namespace
}  // namespace correlate

const Table<CorrelationJob> kCorrelate = correlate::kVariants;

}  // namespace volops::cuda
