// The table of ops, and their registration for each device.
#include "binding/families.h"
#include "rules/resize_ops.h"
#include "rules/select_ops.h"

namespace volops {
namespace {

void add_ops(Registrar ops) {
  const std::string pool =
      "int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool "
      "ceil_mode=False";
  const std::string resize = "SymInt[] output_size, float[]? scales=None, ";
  SelectOp<max_pool_rule>::add(ops, "max_pool3d", pool);
  SelectOp<min_pool_rule>::add(ops, "min_pool3d", pool);
  SelectOp<fractional_rule>::add(
      ops, "fractional_max_pool3d",
      "int[3] kernel_size, SymInt[3] output_size, Tensor random_samples");
  SelectOp<adaptive_max_rule>::add(ops, "adaptive_max_pool3d", "SymInt[3] output_size");
  LinearOp<nearest_rule>::add(ops, "upsample_nearest3d", resize + "bool exact=False");
  LinearOp<replication_rule>::add(ops, "replication_pad3d", "SymInt[6] padding");
  LinearOp<reflection_rule>::add(ops, "reflection_pad3d", "SymInt[6] padding");
  LinearOp<average_rule>::add(
      ops, "avg_pool3d",
      "int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool "
      "count_include_pad=True, int? divisor_override=None");
  LinearOp<adaptive_average_rule>::add(ops, "adaptive_avg_pool3d", "SymInt[3] output_size");
  LinearOp<trilinear_rule>::add(ops, "upsample_trilinear3d", resize + "bool align_corners=False");
  LinearOp<resize_rule>::add(
      ops, "resize3d",
      resize + "str mode='linear', bool align_corners=False, bool antialias=False");
  LinearOp<gaussian_rule>::add(ops, "gaussian_blur3d",
                               "float[] sigma, float truncate=4.0, str padding_mode='replicate'");
  add_unpool_ops(ops);
  add_vote_ops(ops);
  add_warp_ops(ops);
}

}  // namespace

STABLE_TORCH_LIBRARY(volops, library) { add_ops({library, true}); }

STABLE_TORCH_LIBRARY_IMPL(volops, CPU, library) { add_ops({library, false}); }

// Call at most once.
VOLOPS_EXPORT void volops_use_cuda_kernels(const Kernels* kernels, const char* (*probe)(int)) {
  using torch::stable::detail::StableLibrary;
  static StableLibrary library(StableLibrary::Kind::IMPL, "volops", "CUDA", __FILE__, __LINE__);
  cuda_kernels = kernels;
  cuda_probe = probe;
  add_ops({library, false});
}

}  // namespace volops
