// Which variant serves each op on masks and label maps.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace regions {

VOLOPS_DECLARE_VARIANT(distance, DistanceJob)
VOLOPS_DECLARE_VARIANT(components, ComponentsJob)
VOLOPS_DECLARE_VARIANT(statistics, StatisticsJob)
VOLOPS_DECLARE_VARIANT(metrics, MetricsJob)
VOLOPS_DECLARE_VARIANT(nearest_background, NearestBackgroundJob)
VOLOPS_DECLARE_VARIANT(label_sums, LabelSumsJob)

namespace {

const Variant<DistanceJob> kDistanceVariants[] = {
    {"regions/distance", kAnyDtype, always, always, distance::run},
};

const Variant<ComponentsJob> kComponentsVariants[] = {
    {"regions/components", kAnyDtype, always, always, components::run},
};

const Variant<StatisticsJob> kStatisticsVariants[] = {
    {"regions/statistics", kAnyDtype, always, always, statistics::run},
};

const Variant<MetricsJob> kMetricsVariants[] = {
    {"regions/metrics", kAnyDtype, always, always, metrics::run},
};

const Variant<NearestBackgroundJob> kNearestBackgroundVariants[] = {
    {"regions/nearest_background", kMaskDtypes, always, always, nearest_background::run},
};

const Variant<LabelSumsJob> kLabelSumsVariants[] = {
    {"regions/label_sums", kAnyDtype, always, always, label_sums::run},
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

}  // namespace volops::VOLOPS_ISA
