// Which variant serves interpolation with SciPy's arithmetic.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace interpolate {

VOLOPS_DECLARE_VARIANT(spline_prefilter, InterpolationJob)
VOLOPS_DECLARE_VARIANT(zoom, ZoomJob)
VOLOPS_DECLARE_VARIANT(label_zoom, ZoomJob)
VOLOPS_DECLARE_VARIANT(map_coordinates, PointsJob)

namespace {

const Variant<InterpolationJob> kCoefficientsVariants[] = {
    {"interpolate/spline_prefilter", kAnyDtype, always, always, spline_prefilter::run},
};

const Variant<ZoomJob> kZoomVariants[] = {
    {"interpolate/zoom", kAnyDtype, always, always, zoom::run},
};

const Variant<ZoomJob> kLabelsVariants[] = {
    {"interpolate/label_zoom", kAnyDtype, always, always, label_zoom::run},
};

const Variant<PointsJob> kPointsVariants[] = {
    {"interpolate/map_coordinates", kAnyDtype, always, always, map_coordinates::run},
};

}  // namespace
}  // namespace interpolate

VOLOPS_DECLARE_TABLES
const Table<InterpolationJob> kCoefficients = interpolate::kCoefficientsVariants;
const Table<ZoomJob> kZoom = interpolate::kZoomVariants;
const Table<ZoomJob> kZoomLabels = interpolate::kLabelsVariants;
const Table<PointsJob> kPoints = interpolate::kPointsVariants;

}  // namespace volops::VOLOPS_ISA
