// The median and rank filters. Their derivatives are those of a gather at their indices.
#include "geometry/region_ops.h"
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

// run(problem, indices) runs the kernel.
template <bool GivesIndices, class Run>
Tensor select(const Call& call, Run run) {
  const Triple size = call.volume().size;
  const Tensor values = call.allocate(size),
               result = GivesIndices ? call.allocate(size, kInt64) : values;
  produce(call, values, [&](const Problem& problem) {
    run(problem, GivesIndices ? elements_of<int64_t>(result) : nullptr);
  });
  return result;
}

template <bool GivesIndices>
Tensor median(const Tensor& input, const Ints& kernel_size, const std::string& padding_mode) {
  Call call("input", input);
  const MedianRule rule = median_rule(kernel_size, padding_mode);
  return select<GivesIndices>(call, [&](const Problem& problem, int64_t* indices) {
    call.run(call.kernels().median, {problem, rule, indices});
  });
}

template <bool GivesIndices>
Tensor ranked(const Tensor& input, const Ints& kernel_size, const Ints& taps, int64_t rank,
              const std::string& padding_mode) {
  Call call("input", input);
  VOLOPS_CHECK(input.binding->device != Binding::kCuda,
               "input must be on the CPU for a footprint that is no box of odd sizes");
  const Footprint window = footprint_of(kernel_size, taps, padding_mode);
  VOLOPS_CHECK(rank >= 0 && rank < window.count, "rank must be from 0 to ", window.count - 1,
               ", got ", rank);
  return select<GivesIndices>(call, [&](const Problem& problem, int64_t* indices) {
    call.run(call.cpu_only().rank, {problem, window, rank, indices});
  });
}

}  // namespace

void add_median_ops(Registry& ops) {
  const std::string signature =
      "(Tensor input, int[3] kernel_size=3, str padding_mode='replicate') -> Tensor";
  ops.add<&median<false>>("median_filter3d", signature);
  ops.add<&median<true>>("_median_filter3d_indices", signature);
  const std::string under_taps =
      "(Tensor input, int[] kernel_size, int[] taps, int rank, str padding_mode) -> Tensor";
  ops.add<&ranked<false>>("_rank_filter3d", under_taps);
  ops.add<&ranked<true>>("__rank_filter3d_indices", under_taps);
}

}  // namespace volops
