// Which variant serves each op on masks and label maps.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace regions {

VOLOPS_DECLARE_VARIANT(distance_transform, DistanceJob)
VOLOPS_DECLARE_VARIANT(connected_components, ComponentsJob)
VOLOPS_DECLARE_VARIANT(label_statistics, StatisticsJob)
VOLOPS_DECLARE_VARIANT(surface_metrics, MetricsJob)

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

}  // namespace
}  // namespace regions

const Table<DistanceJob> kDistance = regions::kDistanceVariants;
const Table<ComponentsJob> kComponents = regions::kComponentsVariants;
const Table<StatisticsJob> kStatistics = regions::kStatisticsVariants;
const Table<MetricsJob> kMetrics = regions::kMetricsVariants;

}  // namespace volops::cuda
