// Unpooling, which follows indices that the user gives and so has no rule.
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

Tensor scatter(const Tensor& input, const Tensor& indices, const Ints& output_size, bool sum) {
  Call call("input", input);
  const Volume volume = call.volume();
  VOLOPS_CHECK(!sum || volume.dtype.floating(), "input must have a floating dtype to be summed");
  const Tensor dense = call.dense_operand("indices", indices, volume.size, kInt64);
  return produce(call, call.allocate(per_axis("output_size", output_size, 0, kLongestAxis)),
                 [&](const Problem& problem) {
                   follow_indices(call, call.kernels().unpool, problem, dense,
                                  problem.target.voxels(), sum);
                 });
}

// As in ATen, stride and padding do not affect the result.
Tensor unpool(const Tensor& input, const Tensor& indices, const Ints& output_size,
              const Ints& stride, const Ints& padding) {
  per_axis("stride", stride, 1, kLongestAxis);
  per_axis("padding", padding, 0, kLongestAxis);
  return scatter(input, indices, output_size, false);
}

Tensor unpool_sum(const Tensor& input, const Tensor& indices, const Ints& output_size) {
  return scatter(input, indices, output_size, true);
}

Tensor unpool_backward(const Tensor& grad, const Tensor& indices, const Ints& input_size,
                       bool channels_last) {
  Call call("grad", grad, channels_last);
  const Triple size = call.volume(input_size).size;
  const Tensor dense = call.dense_operand("indices", indices, size, kInt64);
  if (numel_of(grad) == 0) return call.zeros(size);
  return produce(call, call.allocate(size), [&](const Problem& problem) {
    follow_indices(call, call.kernels().unpool_backward, problem, dense, problem.source.voxels());
  });
}

}  // namespace

void add_unpool_ops(Registry& ops) {
  ops.add<&unpool>(
      "max_unpool3d",
      "(Tensor input, Tensor indices, SymInt[3] output_size, int[3] stride, int[3] padding) -> "
      "Tensor");
  ops.add<&unpool_backward>(
      "_max_unpool3d_backward",
      "(Tensor grad, Tensor indices, SymInt[] input_size, bool channels_last) -> Tensor");
  ops.add<&unpool_sum>("_max_unpool3d_sum",
                       "(Tensor input, Tensor indices, SymInt[] output_size) -> Tensor");
}

}  // namespace volops
