// Which variant serves each op on masks and label maps.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace regions {

VOLOPS_DECLARE_VARIANT(distance_transform, DistanceJob)
VOLOPS_DECLARE_VARIANT(connected_components, ComponentsJob)
VOLOPS_DECLARE_VARIANT(label_statistics, StatisticsJob)
VOLOPS_DECLARE_VARIANT(surface_metrics, MetricsJob)
VOLOPS_DECLARE_VARIANT(nearest_background, NearestBackgroundJob)
VOLOPS_DECLARE_VARIANT(label_sums, LabelSumsJob)
VOLOPS_DECLARE_VARIANT(watershed, WatershedJob)

namespace {

const Variant<DistanceJob> kDistanceVariants[] = {
    {"regions/distance_transform", kAnyDtype, always, always, distance_transform::run},
};

const Variant<ComponentsJob> kComponentsVariants[] = {
    {"regions/connected_components", kAnyDtype, always, always, connected_components::run},
};

const Variant<StatisticsJob> kStatisticsVariants[] = {
    {"regions/label_statistics", kAnyDtype, always, always, label_statistics::run},
};

const Variant<MetricsJob> kMetricsVariants[] = {
    {"regions/surface_metrics", kAnyDtype, always, always, surface_metrics::run},
};

const Variant<NearestBackgroundJob> kNearestBackgroundVariants[] = {
    {"regions/nearest_background", kMaskDtypes, always, always, nearest_background::run},
};

const Variant<LabelSumsJob> kLabelSumsVariants[] = {
    {"regions/label_sums", kAnyDtype, always, always, label_sums::run},
};

const Variant<WatershedJob> kWatershedVariants[] = {
    {"regions/watershed", kAnyDtype, always, always, watershed::run},
};

}  // namespace
}  // namespace regions

VOLOPS_DECLARE_TABLES
const Table<DistanceJob> kDistance = regions::kDistanceVariants;
const Table<ComponentsJob> kComponents = regions::kComponentsVariants;
const Table<StatisticsJob> kStatistics = regions::kStatisticsVariants;
const Table<MetricsJob> kMetrics = regions::kMetricsVariants;
const Table<NearestBackgroundJob> kNearestBackground = regions::kNearestBackgroundVariants;
const Table<LabelSumsJob> kLabelSums = regions::kLabelSumsVariants;
const Table<WatershedJob> kWatershed = regions::kWatershedVariants;

}  // namespace volops::VOLOPS_ISA
