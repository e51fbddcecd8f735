// Runs a kernel of weighted sums over the blocks of a job.
#pragma once

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::weighted_sum {

// A float32 chain of this many equal terms is off by up to 1e-5.
constexpr int64_t kLongestChain = 512;

// For variants that add all terms of a sum in one chain.
inline bool chains_need_double(const LinearJob& job) {
  return job.rule.estimated_longest_sum(job.transposed) > kLongestChain;
}

template <template <class Real> class SeparableSum>
void sum_blocks(Context& context, const LinearJob& job, bool interleaved, bool in_double) {
  const Volumes source(job.source, job.dtype.bytes, interleaved),
      target(job.target, job.dtype.bytes, interleaved);
  const auto shared = [&](int axis) { return job.rule.axis[axis].shared_outputs(); };
  const auto sum_in = [&](auto real) {
    for_each_block(context, source, target, target.channels() * sizeof(real),
                   {shared(0), shared(1), shared(2)},
                   [&] { return SeparableSum<decltype(real)>(source, target, job); });
  };
  in_double || job.dtype.sum_bytes() == 8 ? sum_in(double{}) : sum_in(float{});
}

}  // namespace volops::VOLOPS_ISA::weighted_sum
