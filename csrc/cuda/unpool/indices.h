// The check that every kernel makes of a flat index.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda::unpool {

VOLOPS_HD bool is_real(int64_t index, int64_t voxels) {
  device_check(index >= -1 && index < voxels,
               "indices must be from -1 to the number of voxels - 1");
  return index >= 0 && index < voxels;
}

}  // namespace volops::cuda::unpool
