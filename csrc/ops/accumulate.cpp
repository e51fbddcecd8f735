// The sums of sliding-window inference.
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

// total += flip(tile, flipped) * weights, where `flipped` counts D, H and W from 0.
std::array<Tensor, 0> accumulate(const Tensor& tile, const Tensor& total, const Ints& flipped,
                                 const std::optional<Tensor>& weights) {
  Call call("tile", tile);
  const Triple size = call.volume().size;
  call.check_shape("total", total, size);
  AccumulateJob job{call.problem(total), total.dtype};
  job.target = array_of(total).view;
  VOLOPS_CHECK(tile.dtype == kFloat32 && (total.dtype == kFloat32 || total.dtype == kFloat16),
               "tile must be float32, and total float32 or float16, got ", tile.dtype, " and ",
               total.dtype);
  VOLOPS_CHECK(size[2] == 1 || (job.source.stride[W] == 1 && job.target.stride[W] == 1),
               "tile and total must have dense rows");
  if (weights) {
    VOLOPS_CHECK(weights->dtype == kFloat32 && is_dense(*weights, false) &&
                     sizes_of(*weights) == Ints(size.begin(), size.end()),
                 "weights must be contiguous float32 of the tile's (D, H, W)");
    job.weights = elements_of<float>(*weights);
  }
  if (numel_of(tile) == 0) return {};
  for (const int64_t axis : flipped) {
    VOLOPS_CHECK(axis >= 0 && axis < 3, "flipped must hold 0, 1 or 2, got ", flipped);
    int64_t& stride = job.source.stride[D + axis];
    job.source.data += (size[axis] - 1) * stride * int64_t(sizeof(float));
    stride = -stride;
  }
  call.run(call.cpu_only().accumulate, job);
  return {};
}

}  // namespace

void add_accumulation_ops(Registry& ops) {
  ops.add<&accumulate>("_accumulate3d",
                       "(Tensor tile, Tensor(a!) total, int[] flipped, Tensor? weights) -> ()");
}

}  // namespace volops
