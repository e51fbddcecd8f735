// What passes between the ops and a binding. The binding for torch is a library of its own, which
// may have another C++ runtime. So only plain data passes, and no exception.
#pragma once

#include "core/variant.h"

namespace volops {

class Binding;

// One of torch's tensors or of NumPy's arrays. Strides count elements, and none is negative.
struct Tensor {
  static constexpr int kMostDims = 5;

  void* data;
  Dtype dtype;
  int dims;
  int number;  // of a result: how many were allocated before it
  int64_t size[kMostDims], stride[kMostDims];
  Binding* binding;
};

// Every argument is a list: of int64_t for ints and bools, or of double, char, Dtype or Tensor.
struct Argument {
  const void* items;
  int64_t count;  // -1 for None
};

// What a binding lends one call of an op. A method that returns false or null has failed.
class Binding {
 public:
  // A rehearsal makes every check and describes every result, but touches no data.
  enum Device { kCpu, kCuda, kRehearsal };

  Device device = kCpu;
  int device_index = -1;

  // Sets the data and the number of a result that is otherwise described.
  virtual bool allocate(Tensor& result) = 0;
  // Memory on the device that lives until the op returns.
  virtual void* scratch(int64_t bytes) = 0;
  virtual bool zero(const Tensor& result) = 0;
  // Between results of one shape, from float64 to float32.
  virtual bool narrow(const Tensor& from, const Tensor& to) = 0;
  virtual int threads() const = 0;
  virtual bool parallel(int64_t count, int64_t grain, Context::Task, void* state) = 0;

 protected:
  ~Binding() = default;
};

struct Op {
  static constexpr int kMostArguments = 12, kMostResults = 8;

  const char* name;
  const char* schema;  // in torch's notation, from the opening bracket on
  // Writes the numbers of the results. Returns null, or an error that lasts until the next one.
  const char* (*run)(const Op&, Binding&, const Argument*, int* results);
};

}  // namespace volops
