// One call of an op: checks its tensors, allocates its results, and runs kernels on its device.
#pragma once

#include "geometry/arguments.h"
#include "ops/choice.h"
#include "ops/op.h"

namespace volops {

Ints sizes_of(const Tensor&);
int64_t numel_of(const Tensor&);
Array array_of(const Tensor&);
// Whether torch would call these strides channels-last.
bool is_channels_last(const Tensor&);
bool is_dense(const Tensor&, bool channels_last);

class Call final : public Chooser {
 public:
  // `source` is the op's first tensor. It fixes N, C and whether results are batched.
  Call(const char* name, const Tensor& source, bool channels_last);
  Call(const char* name, const Tensor& source) : Call(name, source, is_channels_last(source)) {}

  const Kernels& kernels() const { return is_cuda() ? *cuda_kernels : *cpu_kernels; }
  const CpuOnlyKernels& cpu_only() const { return *cpu_only_kernels; }
  template <class Job>
  void run(const Table<Job>& table, const Job& job) {
    if (is_rehearsal()) return;
    Report::add(std::is_base_of_v<NetworkJob, Job> ? network_kernels->name : kernels().name, job);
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
  Tensor allocate_shape(const Ints& shape, Dtype) const;
  Tensor allocate(const Triple& size, Dtype dtype) const {
    return allocate_shape(shape(size), dtype);
  }
  Tensor allocate(const Triple& size) const { return allocate(size, source_.dtype); }
  // The gradient of an op whose output was empty.
  Tensor zeros(const Triple& size) const;
  // A float64 result as float32.
  Tensor narrowed(const Tensor& result) const;
  Problem problem(const Tensor& target) const;

  void check_shape(const char* name, const Tensor&, const Triple& size) const;
  // Checks a tensor of offsets or indices and returns it dense in the call's layout.
  Tensor dense_operand(const char* name, const Tensor&, const Triple& size, Dtype);
  Samples samples(const Tensor&) const;

  // Scratch comes from this tensor while it lasts, which saves the faults of fresh pages.
  void lend(const Tensor& spare);

  int device() const override { return binding_.device_index; }
  int threads() const override { return binding_.threads(); }
  void parallel(int64_t count, int64_t grain, Task, void* state) const override;
  void* scratch(int64_t bytes) override;

 private:
  bool is_cuda() const { return binding_.device == Binding::kCuda; }
  bool is_rehearsal() const { return binding_.device == Binding::kRehearsal; }
  [[noreturn]] void fail_to_allocate(int64_t bytes, const Ints& shape) const;

  const Tensor& source_;
  Binding& binding_;
  View view_;
  bool channels_last_;
  void* spare_ = nullptr;
  size_t spare_bytes_ = 0;
};

}  // namespace volops
