// Which variant serves warping and its two gradients.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace warp {

VOLOPS_DECLARE_VARIANT(copies, WarpJob)
VOLOPS_DECLARE_VARIANT(voxels, WarpJob)
VOLOPS_DECLARE_VARIANT(linear, WarpJob)
VOLOPS_DECLARE_VARIANT(scatter, WarpJob)
VOLOPS_DECLARE_VARIANT(slopes, SlopesJob)
VOLOPS_DECLARE_VARIANT(cubic, WarpJob)
VOLOPS_DECLARE_VARIANT(cubic_scatter, WarpJob)
VOLOPS_DECLARE_VARIANT(cubic_slopes, SlopesJob)
VOLOPS_DECLARE_VARIANT(prefilter, PrefilterJob)

namespace {

const Variant<WarpJob> kVariants[] = {
    {"warp/cubic", kAnyDtype, cubic::supports, always, cubic::run},
    {"warp/copies", kAnyDtype, copies::supports, always, copies::run},
    {"warp/voxels", kAnyFloat, voxels::supports, always, voxels::run},
    {"warp/linear", kAnyDtype, linear::supports, always, linear::run},
};

const Variant<WarpJob> kBackwardVariants[] = {
    {"warp/cubic_scatter", kAnyFloat, cubic_scatter::supports, always, cubic_scatter::run},
    {"warp/scatter", kAnyFloat, scatter::supports, always, scatter::run},
};

const Variant<SlopesJob> kSlopeVariants[] = {
    {"warp/cubic_slopes", kAnyFloat, cubic_slopes::supports, always, cubic_slopes::run},
    {"warp/slopes", kAnyFloat, slopes::supports, always, slopes::run},
};

const Variant<PrefilterJob> kPrefilterVariants[] = {
    {"warp/prefilter", kAnyDtype, always, always, prefilter::run},
};

}  // namespace
}  // namespace warp

VOLOPS_DECLARE_TABLES
const Table<WarpJob> kWarp = warp::kVariants;
const Table<WarpJob> kWarpBackward = warp::kBackwardVariants;
const Table<SlopesJob> kWarpSlopes = warp::kSlopeVariants;
const Table<PrefilterJob> kPrefilter = warp::kPrefilterVariants;

}  // namespace volops::VOLOPS_ISA
