// One op call: checks tensors, allocates results and lends kernels what they need from torch.
// On meta tensors it is a rehearsal, with every check and no kernel. Fake kernels use that.
#pragma once

#include <torch/csrc/stable/tensor.h>

#include "geometry/arguments.h"
#include "ops/choice.h"

namespace volops {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

// Whether torch would call these strides channels-last.
bool is_channels_last(const Tensor&);
bool is_rehearsal(const Tensor&);
Dtype dtype_of(const char* name, ScalarType);
Ints sizes_of(const Tensor&);

class Call final : public Chooser {
 public:
  // `source` is the op's first tensor. It fixes the device, N, C and whether results are batched.
  Call(const char* name, const Tensor& source, bool channels_last);
  Call(const char* name, const Tensor& source) : Call(name, source, is_channels_last(source)) {}

  const Kernels& kernels() const { return source_.is_cuda() ? *cuda_kernels : *cpu_kernels; }
  const CpuOnlyKernels& cpu_only() const { return *cpu_only_kernels; }
  template <class Job>
  void run(const Table<Job>& table, const Job& job) {
    if (is_rehearsal(source_)) return;
    Report::add(kernels(), job);
    run_chosen(table, job);
  }
  // The source, as the input of a forward op.
  Volume volume() const;
  // The same, for an op of the CPU-only tables.
  Volume single_volume() const;
  // The input of the forward op that a backward op belongs to.
  Volume volume(const Ints& input_size) const;
  int64_t batch() const { return view_.size[N]; }
  int64_t channels() const { return view_.size[C]; }
  Triple source_size() const { return {view_.size[D], view_.size[H], view_.size[W]}; }

  // The source's leading dimensions, then `size`.
  Ints shape(const Triple& size) const;
  // A dense result of up to five dimensions. Five take the call's layout.
  Tensor allocate_shape(const Ints& shape, ScalarType) const;
  Tensor allocate(const Triple& size, ScalarType type) const {
    return allocate_shape(shape(size), type);
  }
  Tensor allocate(const Triple& size) const { return allocate(size, source_.scalar_type()); }
  Problem problem(const Tensor& target) const;

  void check_shape(const char* name, const Tensor&, const Triple& size) const;
  // Checks a tensor of offsets or indices and returns it dense in the call's layout.
  Tensor dense_operand(const char* name, const Tensor&, const Triple& size, ScalarType) const;
  // Checks the device and the storage of any other operand or result.
  Array array(const char* name, const Tensor&) const;
  Samples samples(const Tensor&) const;

  int device() const override { return source_.get_device_index(); }
  int threads() const override;
  void parallel(int64_t count, int64_t grain, Task, void* state) const override;
  void* scratch(int64_t bytes) override;

 private:
  void check_memory(const char* name, const Tensor&) const;
  Tensor empty(const Ints& sizes, const int64_t* strides, ScalarType, int64_t bytes) const;

  const Tensor& source_;
  View view_;
  Dtype dtype_;
  bool channels_last_;
  std::optional<torch::stable::accelerator::DeviceGuard> guard_;
  std::vector<Tensor> scratch_;
};

}  // namespace volops
