// The CUDA library's entry points.
#include "cuda/launch.h"

namespace volops::cuda {

// Leaves room for a pack to start at the last index.
constexpr int64_t kLargestNarrowIndex = INT32_MAX - 64;

int64_t largest_narrow_index = kLargestNarrowIndex;

VOLOPS_EXPORT const Kernels* volops_cuda_kernels() {
  static const Kernels table = VOLOPS_KERNEL_TABLE("cuda");
  return &table;
}

VOLOPS_EXPORT void volops_cuda_force_wide_indices(bool force) {
  largest_narrow_index = force ? -1 : kLargestNarrowIndex;
}

}  // namespace volops::cuda
