// The steps from a rule to a result that the families share.
#pragma once

#include "ops/call.h"

namespace volops {

template <class Rule>
Triple output_size_of(const Rule& rule) {
  return {rule.axis[0].out, rule.axis[1].out, rule.axis[2].out};
}

template <class T>
T* elements_of(const Tensor& result) {
  return static_cast<T*>(result.data);
}

inline void check_gradient(const Call& call, const Tensor& grad, const Volume& volume,
                           const Triple& size) {
  VOLOPS_CHECK(volume.dtype.floating(), "grad must have a floating dtype, got ", grad.dtype);
  call.check_shape("grad", grad, size);
}

// Has `kernel` write the result, unless that is empty.
template <class Kernel>
Tensor produce(const Call& call, Tensor result, Kernel kernel) {
  if (numel_of(result) > 0) kernel(call.problem(result));
  return result;
}

inline void follow_indices(Call& call, const Table<IndexJob>& table, const Problem& problem,
                           const Tensor& indices, int64_t voxels, bool sums = false) {
  bool in_range = true;
  call.run(table, {problem, static_cast<const int64_t*>(indices.data), sums, &in_range});
  VOLOPS_CHECK(in_range, "indices must be from -1 to ", voxels - 1, ", got one outside that range");
}

}  // namespace volops
