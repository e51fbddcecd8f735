// Which variant serves warping and its two gradients.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace warp {

VOLOPS_DECLARE_VARIANT(nearest_or_vote, WarpJob)
VOLOPS_DECLARE_VARIANT(trilinear_channels_last, WarpJob)
VOLOPS_DECLARE_VARIANT(trilinear, WarpJob)
VOLOPS_DECLARE_VARIANT(input_gradient, WarpJob)
VOLOPS_DECLARE_VARIANT(grid_gradient, SlopesJob)
VOLOPS_DECLARE_VARIANT(tricubic, WarpJob)
VOLOPS_DECLARE_VARIANT(tricubic_input_gradient, WarpJob)
VOLOPS_DECLARE_VARIANT(tricubic_grid_gradient, SlopesJob)
VOLOPS_DECLARE_VARIANT(spline_prefilter, PrefilterJob)

namespace {

const Variant<WarpJob> kVariants[] = {
    {"warp/tricubic", kAnyDtype, tricubic::supports, always, tricubic::run},
    {"warp/nearest_or_vote", kAnyDtype, nearest_or_vote::supports, always, nearest_or_vote::run},
    {"warp/trilinear_channels_last", kAnyFloat, trilinear_channels_last::supports, always,
     trilinear_channels_last::run},
    {"warp/trilinear", kAnyDtype, trilinear::supports, always, trilinear::run},
};

const Variant<WarpJob> kBackwardVariants[] = {
    {"warp/tricubic_input_gradient", kAnyFloat, tricubic_input_gradient::supports, always,
     tricubic_input_gradient::run},
    {"warp/input_gradient", kAnyFloat, input_gradient::supports, always, input_gradient::run},
};

const Variant<SlopesJob> kSlopeVariants[] = {
    {"warp/tricubic_grid_gradient", kAnyFloat, tricubic_grid_gradient::supports, always,
     tricubic_grid_gradient::run},
    {"warp/grid_gradient", kAnyFloat, grid_gradient::supports, always, grid_gradient::run},
};

const Variant<PrefilterJob> kPrefilterVariants[] = {
    {"warp/spline_prefilter", kAnyDtype, always, always, spline_prefilter::run},
};

}  // namespace
}  // namespace warp

VOLOPS_DECLARE_TABLES
const Table<WarpJob> kWarp = warp::kVariants;
const Table<WarpJob> kWarpBackward = warp::kBackwardVariants;
const Table<SlopesJob> kWarpSlopes = warp::kSlopeVariants;
const Table<PrefilterJob> kPrefilter = warp::kPrefilterVariants;

}  // namespace volops::VOLOPS_ISA
