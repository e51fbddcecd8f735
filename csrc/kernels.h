// The contract between the binding layer and a device's kernels: pointers and geometry, no tensors.
#pragma once

#include "rules/rules.h"
#include "rules/warp.h"

namespace volops {

// A kernel reads `source`, which has any strides, and writes all of `target`, which is dense and
// not empty. Offsets and indices are dense in the target's layout.
struct Problem {
  Dtype dtype;
  bool channels_last;  // false when C = 1
  View source, target;
};

struct SelectJob : Problem {
  SelectRule rule;
  Offsets offsets;  // optional in forward
};

struct LinearJob : Problem {
  LinearRule rule;
  bool transposed;  // maps the rule's outputs to its inputs, as gradients do
};

// The target has one channel of integers, each `label_bytes` wide.
struct ArgmaxJob : Problem {
  LinearRule rule;
  int label_bytes;
  bool rounds;  // compares half logits as they would be stored after resizing
};

// Indices are flat within a channel, and -1 is skipped.
struct IndexJob : Problem {
  const int64_t* indices;
  bool sums;       // a scatter adds repeats up; otherwise the last wins
  bool* in_range;  // a kernel that can check without synchronising clears this on a bad index
};

// In backward, the source is the gradient and the target is the input's.
struct WarpJob : Problem {
  WarpRule rule;
};

// The gradient of the coordinates. The target has D, H and W as its channels, with any strides,
// and is of the type that coordinates are worked out in.
struct SlopesJob : WarpJob {
  View grad;
};

// What a kernel may ask of its caller.
struct Context {
  using Task = void (*)(int64_t first, int64_t end, void* state);

  virtual int device() const = 0;
  virtual int threads() const = 0;
  virtual void parallel(int64_t count, int64_t grain, Task task, void* state) const = 0;
  // Device memory that lives until the op returns.
  virtual void* scratch(int64_t bytes) = 0;

 protected:
  ~Context() = default;
};

// One way to do a job. `dtypes` and `supports` say where it is right, `prefers` where it is fast.
template <class Job>
struct Variant {
  const char* name;
  uint32_t dtypes;
  bool (*supports)(const Job&);
  bool (*prefers)(const Job&);
  void (*run)(Context&, const Job&);

  bool can_do(const Job& job) const { return (dtypes & job.dtype.bit()) && supports(job); }
};

template <class Job>
bool always(const Job&) {
  return true;
}

// Variants in the order in which they are asked. The last one takes every job.
template <class Job>
class Table {
 public:
  template <int Count>
  constexpr Table(const Variant<Job> (&variants)[Count]) : first_(variants), count_(Count) {}

  const Variant<Job>* begin() const { return first_; }
  const Variant<Job>* end() const { return first_ + count_; }

  const Variant<Job>& choose(const Job& job) const {
    const Variant<Job>* variant = first_;
    while (variant + 1 != end() && !(variant->can_do(job) && variant->prefers(job))) ++variant;
    return *variant;
  }

 private:
  const Variant<Job>* first_;
  int count_;
};

struct Kernels {
  const char* name;
  const Table<SelectJob>&select, &select_backward;
  const Table<SelectJob>& select_indices;  // its jobs have no source
  const Table<LinearJob>&remap, &blend;
  const Table<IndexJob>&gather, &scatter;
  const Table<ArgmaxJob>& argmax;
  const Table<LinearJob>& labels;
  const Table<WarpJob>&warp, &warp_backward;
  const Table<SlopesJob>& warp_slopes;
};

}  // namespace volops

#define VOLOPS_EXPORT extern "C" __attribute__((visibility("default")))

// Declares one device's tables in the current namespace. Each family's choose file defines its own.
#define VOLOPS_DECLARE_TABLES                                             \
  extern const Table<SelectJob> kSelect, kSelectBackward, kSelectIndices; \
  extern const Table<LinearJob> kRemap, kBlend, kLabels;                  \
  extern const Table<ArgmaxJob> kArgmax;                                  \
  extern const Table<WarpJob> kWarp, kWarpBackward;                       \
  extern const Table<SlopesJob> kWarpSlopes;                              \
  extern const Table<IndexJob> kGather, kScatter

#define VOLOPS_KERNELS(name)                                                               \
  {name,     kSelect, kSelectBackward, kSelectIndices, kRemap,        kBlend,     kGather, \
   kScatter, kArgmax, kLabels,         kWarp,          kWarpBackward, kWarpSlopes}

// Declares the functions that the variant's own file defines. A general variant omits `supports`.
#define VOLOPS_DECLARE_VARIANT(name, Job) \
  namespace name {                        \
  bool supports(const Job&);              \
  void run(Context&, const Job&);         \
  }
