// The median filter. Its derivatives are those of a gather at its indices.
#include "geometry/region_ops.h"
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

Tensor filter(const Tensor& input, const Ints& kernel_size, const std::string& padding_mode,
              bool gives_indices) {
  Call call("input", input);
  const Triple size = call.volume().size;
  const MedianRule rule = median_rule(kernel_size, padding_mode);
  const Tensor medians = call.allocate(size),
               result = gives_indices ? call.allocate(size, kInt64) : medians;
  produce(call, medians, [&](const Problem& problem) {
    call.run(call.kernels().median,
             {problem, rule, gives_indices ? elements_of<int64_t>(result) : nullptr});
  });
  return result;
}

template <bool GivesIndices>
Tensor median(const Tensor& input, const Ints& kernel_size, const std::string& padding_mode) {
  return filter(input, kernel_size, padding_mode, GivesIndices);
}

}  // namespace

void add_median_ops(Registry& ops) {
  const std::string signature =
      "(Tensor input, int[3] kernel_size=3, str padding_mode='replicate') -> Tensor";
  ops.add<&median<false>>("median_filter3d", signature);
  ops.add<&median<true>>("_median_filter3d_indices", signature);
}

}  // namespace volops
