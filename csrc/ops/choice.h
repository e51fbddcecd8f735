// Chooses the variant for a job and runs it. Tests can force the choice, and users can watch it.
#pragma once

#include <atomic>
#include <string>

#include "geometry/errors.h"
#include "kernels.h"

namespace volops {

// The kernels in use, which loading a library may replace.
extern const Kernels* cpu_kernels;
extern const Kernels* cuda_kernels;
extern const CpuOnlyKernels* cpu_only_kernels;
extern const NetworkKernels* network_kernels;  // null on a processor without FMA

// Throws, and says how to rebuild, unless the CUDA kernels run on the current device. Asks it once.
void require_working_device(int device);

// Tests and the benchmark can have one variant take every job that it can do, or none.
struct Forcing {
  std::string variant;
  bool bars = false;
  std::atomic<int64_t> jobs{0};  // that it finished
};
extern Forcing& forcing;

// Under VOLOPS_VERBOSE=1, prints which variants served the op call that it outlives, and why others
// declined.
class Report {
 public:
  explicit Report(const char* op);
  ~Report();

  static void add(const char* kernels, const Problem&);
  static void add(const char* variant, Verdict);
};

// The part of a Context that forces and reports the choice of variants.
class Chooser : public Context {
 public:
  Verdict overrule(const char* variant, Verdict preference) override;
  void report(const char* variant, Verdict) override;

 protected:
  ~Chooser() = default;

  template <class Job>
  void run_chosen(const Table<Job>& table, const Job& job) {
    const Variant<Job>* first = table.begin();
    if (!forcing.variant.empty() && !forcing.bars) {
      for (const Variant<Job>& variant : table) {
        if (forcing.variant == variant.name && variant.can_do(job)) first = &variant;
      }
    }
    table.run(*this, job, first);
  }
};

}  // namespace volops
