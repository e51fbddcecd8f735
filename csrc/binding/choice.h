// Chooses the variant for a job and runs it. Tests can force the choice, and users can watch it.
#pragma once

#include <atomic>
#include <string>

#include "kernels.h"
#include "rules/check.h"

namespace volops {

// The kernels in use, which loading a library may replace.
extern const Kernels* cpu_kernels;
extern const Kernels* cuda_kernels;

// Throws, and says how to rebuild, unless the CUDA kernels run on the current device. Asks it once.
void require_working_device(int device);
extern const char* (*cuda_probe)(int device);

// The named variant takes every job that it can do, whatever it prefers.
struct Forcing {
  std::string variant;
  std::atomic<int64_t> jobs{0};
};
extern Forcing forcing;

// Under VOLOPS_VERBOSE=1, prints a line for the op call that it outlives.
class Report {
 public:
  explicit Report(const std::string& op);
  ~Report();

  static void add(const Kernels&, const Problem&, const char* variant);
};

template <class Job>
void run_chosen(Context& context, const Kernels& kernels, const Table<Job>& table, const Job& job) {
  const Variant<Job>* chosen = &table.choose(job);
  if (!forcing.variant.empty()) {
    for (const Variant<Job>& variant : table) {
      if (forcing.variant == variant.name && variant.can_do(job)) {
        chosen = &variant;
        ++forcing.jobs;
      }
    }
  }
  Report::add(kernels, job, chosen->name);
  try {
    chosen->run(context, job);
  } catch (const std::bad_alloc&) {
    fail("CPU out of memory. Tried to allocate scratch space for ", chosen->name);
  }
}

}  // namespace volops
