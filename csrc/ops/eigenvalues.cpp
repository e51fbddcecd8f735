// The eigenvalues of a symmetric 3x3 matrix in each voxel, such as the Hessian.
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

// From the upper triangle, row by row. The result is (3, D, H, W), from the highest down.
Tensor eigenvalues(const std::vector<Tensor>& entries) {
  VOLOPS_CHECK(entries.size() == 6, "entries must be 6 volumes, got ", entries.size());
  Call call("entries", entries[0]);
  const auto [size, dtype] = call.single_volume();
  const Tensor result = call.allocate_shape({3, size[0], size[1], size[2]}, dtype);
  EigenvaluesJob job{call.problem(result)};
  for (int e = 0; e < 6; ++e) {
    call.check_shape("entries", entries[e], size);
    VOLOPS_CHECK(dtype.floating() && entries[e].dtype == dtype && is_dense(entries[e], false),
                 "entries must be contiguous, and of one floating dtype");
    job.entries[e] = array_of(entries[e]);
  }
  call.run(call.cpu_only().eigenvalues, job);
  return result;
}

}  // namespace

void add_eigenvalue_ops(Registry& ops) {
  ops.add<&eigenvalues>("_eigenvalues3d", "(Tensor[] entries) -> Tensor");
}

}  // namespace volops
