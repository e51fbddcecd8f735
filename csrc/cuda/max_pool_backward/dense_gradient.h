// Lets one index find both a gradient and its offset.
#pragma once

#include "cuda/common/direct_windows.h"

namespace volops::cuda::max_pool_backward {

// A gradient that does not lie as its offsets do, such as the broadcast one of a sum, is copied.
inline MaxPoolJob with_dense_gradient(Context& context, MaxPoolJob job) {
  View dense = View::dense(job.source.data, job.source.size, job.channels_last);
  bool alike = true;
  for (Dim dim : {N, C, D, H, W})
    alike &= dense.size[dim] == 1 || dense.stride[dim] == job.source.stride[dim];
  if (!alike) {
    dense.data = scratch_array<char>(context, dense.numel() * job.dtype.bytes);
    const LinearJob copy{
        {job.dtype, job.channels_last, job.source, dense}, LinearRule::unchanged(dense), false};
    kGather.run(context, copy);
  }
  job.source = dense;
  return job;
}

}  // namespace volops::cuda::max_pool_backward
