// Runs the ops for ctypes, with no torch. The caller allocates the results: it rehearses a call to
// learn what they are, and then makes the call. Calling back into Python instead would lose a
// KeyboardInterrupt, and abort a thread that is in an op during shutdown.
#include <memory>
#include <numeric>

#include "bindings/c/workers.h"
#include "ops/call.h"

namespace volops {
namespace {

// torch_volops/_native/binding.py has the same fields.
struct Allocations {
  int count;
  int results[Op::kMostResults];  // places in `tensors`
  Tensor tensors[Op::kMostResults];
};

class CBinding final : public Binding {
 public:
  CBinding(int threads, Allocations& allocations) : threads_(threads), allocations_(allocations) {
    device = threads ? kCpu : kRehearsal;
    allocations.count = 0;
  }

  bool allocate(Tensor& result) override {
    if (allocations_.count == Op::kMostResults) return false;
    result.number = allocations_.count++;
    Tensor& callers = allocations_.tensors[result.number];
    if (device == kRehearsal) callers = result;
    result.data = callers.data;
    return true;
  }

  void* scratch(int64_t bytes) override {
    size_t room = bytes + kCacheLine;
    void* data = scratch_.emplace_back(new (std::nothrow) char[room]).get();
    return data ? std::align(kCacheLine, bytes, data, room) : nullptr;
  }

  bool zero(const Tensor& result) override {
    return std::memset(result.data, 0, numel_of(result) * result.dtype.bytes);
  }

  bool narrow(const Tensor& from, const Tensor& to) override {
    return std::copy_n(static_cast<double*>(from.data), numel_of(to), static_cast<float*>(to.data));
  }

  int threads() const override { return threads_; }

  bool parallel(int64_t count, int64_t grain, Context::Task task, void* state) override {
    const int64_t most = lesser<int64_t>(threads_, ceil_div(count, greater<int64_t>(grain, 1))),
                  length = ceil_div(count, most);
    workers_.share(int(ceil_div(count, length)), [&](int part) {
      task(part * length, lesser((part + 1) * length, count), state);
    });
    return true;
  }

 private:
  static constexpr size_t kCacheLine = 64;

  int threads_;
  Allocations& allocations_;
  std::vector<std::unique_ptr<char[]>> scratch_;
  Workers workers_;
};

}  // namespace

// `packed` has, for each argument, the number of its items, that of their bytes, and the items.
// With no threads it is the rehearsal, which describes the allocations. Returns null or an error.
VOLOPS_EXPORT const char* volops_run(const Op* op, const int64_t* packed, int count, int threads,
                                     void* allocations) {
  Argument arguments[Op::kMostArguments];
  for (int i = 0; i < count; ++i, packed += 2 + packed[1] / 8)
    arguments[i] = {packed + 2, packed[0]};
  Allocations& described = *static_cast<Allocations*>(allocations);
  CBinding binding(threads, described);
  return op->run(*op, binding, arguments, described.results);
}

}  // namespace volops
