// Registers every family's ops for each device.
#include "ops/registrar.h"

namespace volops {
namespace {

void add_ops(Registrar ops) {
  add_select_ops(ops);
  add_linear_ops(ops);
  add_unpool_ops(ops);
  add_vote_ops(ops);
  add_warp_ops(ops);
  add_median_ops(ops);
  add_region_ops(ops);
  add_correlation_ops(ops);
  add_interpolation_ops(ops);
  add_stencil_ops(ops);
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
