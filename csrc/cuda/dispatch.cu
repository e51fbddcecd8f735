// The CUDA library's entry points.
#include "cuda/common/launch.h"

namespace volops::cuda {

// Leaves room to step past the last index.
constexpr int64_t kLargestInt32Index = INT32_MAX - 64;

int64_t largest_int32_index = kLargestInt32Index;

VOLOPS_EXPORT const Kernels* volops_cuda_kernels() {
  static const Kernels table = VOLOPS_KERNELS("cuda", nullptr);
  return &table;
}

VOLOPS_EXPORT void volops_cuda_force_wide_indices(bool force) {
  largest_int32_index = force ? -1 : kLargestInt32Index;
}

#ifndef __CUDACC__
HostLaunches host_launches;

VOLOPS_EXPORT HostLaunches* volops_cuda_host_launches() { return &host_launches; }
#endif

}  // namespace volops::cuda
