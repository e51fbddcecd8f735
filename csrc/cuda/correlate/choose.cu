// Which variant serves correlation.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace correlate {

VOLOPS_DECLARE_VARIANT(one_dimensional, CorrelationJob)

namespace {

const Variant<CorrelationJob> kVariants[] = {
    {"correlate/one_dimensional", kAnyDtype, always, always, one_dimensional::run},
};

}  // namespace
}  // namespace correlate

const Table<CorrelationJob> kCorrelate = correlate::kVariants;

}  // namespace volops::cuda
