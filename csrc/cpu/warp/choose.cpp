// Which variant serves warping and its two gradients.
#include "kernels.h"

namespace volops::VOLOPS_ISA {
namespace warp {

VOLOPS_DECLARE_VARIANT(copies, WarpJob)
VOLOPS_DECLARE_VARIANT(voxels, WarpJob)
VOLOPS_DECLARE_VARIANT(linear, WarpJob)
VOLOPS_DECLARE_VARIANT(scatter, WarpJob)
VOLOPS_DECLARE_VARIANT(slopes, SlopesJob)

namespace {

const Variant<WarpJob> kVariants[] = {
    {"warp/copies", kAnyDtype, copies::supports, always, copies::run},
    {"warp/voxels", kAnyFloat, voxels::supports, always, voxels::run},
    {"warp/linear", kAnyDtype, linear::supports, always, linear::run},
};

const Variant<WarpJob> kBackwardVariants[] = {
    {"warp/scatter", kAnyFloat, always, always, scatter::run},
};

const Variant<SlopesJob> kSlopeVariants[] = {
    {"warp/slopes", kAnyFloat, always, always, slopes::run},
};

}  // namespace
}  // namespace warp

VOLOPS_DECLARE_TABLES
const Table<WarpJob> kWarp = warp::kVariants;
const Table<WarpJob> kWarpBackward = warp::kBackwardVariants;
const Table<SlopesJob> kWarpSlopes = warp::kSlopeVariants;

}  // namespace volops::VOLOPS_ISA
