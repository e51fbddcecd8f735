// Which variant serves warping and its two gradients.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace warp {

VOLOPS_DECLARE_VARIANT(copies, WarpJob)
VOLOPS_DECLARE_VARIANT(march, WarpJob)
VOLOPS_DECLARE_VARIANT(linear, WarpJob)
VOLOPS_DECLARE_VARIANT(scatter, WarpJob)
VOLOPS_DECLARE_VARIANT(slopes, SlopesJob)

namespace {

const Variant<WarpJob> kVariants[] = {
    {"warp/march", ~kFloat64.bit(), march::supports, always, march::run},
    {"warp/copies", kAnyDtype, copies::supports, always, copies::run},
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

const Table<WarpJob> kWarp = warp::kVariants;
const Table<WarpJob> kWarpBackward = warp::kBackwardVariants;
const Table<SlopesJob> kWarpSlopes = warp::kSlopeVariants;

}  // namespace volops::cuda
