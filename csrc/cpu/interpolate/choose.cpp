// Which variant serves interpolation with SciPy's arithmetic.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace interpolate {

VOLOPS_DECLARE_VARIANT(coefficients, CoefficientsJob)
VOLOPS_DECLARE_VARIANT(zoom, ZoomJob)
VOLOPS_DECLARE_VARIANT(labels, ZoomJob)
VOLOPS_DECLARE_VARIANT(points, PointsJob)

namespace {

const Variant<CoefficientsJob> kCoefficientsVariants[] = {
    {"interpolate/coefficients", kAnyDtype, always, always, coefficients::run},
};

const Variant<ZoomJob> kZoomVariants[] = {
    {"interpolate/zoom", kAnyDtype, always, always, zoom::run},
};

const Variant<ZoomJob> kLabelsVariants[] = {
    {"interpolate/labels", kAnyDtype, always, always, labels::run},
};

const Variant<PointsJob> kPointsVariants[] = {
    {"interpolate/points", kAnyDtype, always, always, points::run},
};

}  // namespace
}  // namespace interpolate

VOLOPS_DECLARE_TABLES
const Table<CoefficientsJob> kCoefficients = interpolate::kCoefficientsVariants;
const Table<ZoomJob> kZoom = interpolate::kZoomVariants;
const Table<ZoomJob> kZoomLabels = interpolate::kLabelsVariants;
const Table<PointsJob> kPoints = interpolate::kPointsVariants;

}  // namespace volops::VOLOPS_ISA
