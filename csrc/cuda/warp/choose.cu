// Which variant serves warping and its two gradients.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace warp {

VOLOPS_DECLARE_VARIANT(copies, WarpJob)
VOLOPS_DECLARE_VARIANT(march, WarpJob)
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
    {"warp/march", ~kFloat64.bit(), march::supports, always, march::run},
    {"warp/copies", kAnyDtype, copies::supports, always, copies::run},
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

const Table<WarpJob> kWarp = warp::kVariants;
const Table<WarpJob> kWarpBackward = warp::kBackwardVariants;
const Table<SlopesJob> kWarpSlopes = warp::kSlopeVariants;
const Table<PrefilterJob> kPrefilter = warp::kPrefilterVariants;

}  // namespace volops::cuda
