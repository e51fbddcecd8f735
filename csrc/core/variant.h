// Variants, their tables, and what they may ask of their caller. None of this looks into a job.
#pragma once

#include <utility>

#include "core/dtype.h"

namespace volops {

// Whether a variant takes a job, and if not, why.
struct Verdict {
  const char* lacking = nullptr;  // completes "<variant> needs ..."

  explicit operator bool() const { return !lacking; }
  // Keeps the first objection. Both sides are evaluated.
  Verdict operator&(Verdict other) const { return lacking ? *this : other; }
};

inline Verdict needs(bool condition, const char* what) { return {condition ? nullptr : what}; }

class Context {
 public:
  using Task = void (*)(int64_t first, int64_t end, void* state);

  virtual int device() const = 0;
  virtual int threads() const = 0;
  virtual void parallel(int64_t count, int64_t grain, Task task, void* state) const = 0;
  // Device memory that lives until the op returns.
  virtual void* scratch(int64_t bytes) = 0;

  // For a variant that finds out from the data that it cannot finish. Its table then goes on.
  void decline(const char* lacking) { outcome_ = {lacking}; }
  Verdict take_outcome() { return std::exchange(outcome_, {}); }

  // Tests and the benchmark may overrule what a variant prefers.
  virtual Verdict overrule(const char* /*variant*/, Verdict preference) { return preference; }
  virtual void report(const char* /*variant*/, Verdict) {}

 protected:
  ~Context() = default;

 private:
  Verdict outcome_;
};

// One way to do a job. `dtypes` and `supports` say where it is right, `prefers` where it is fast.
template <class Job>
struct Variant {
  const char* name;
  uint32_t dtypes;
  Verdict (*supports)(const Job&);
  Verdict (*prefers)(const Job&);
  void (*run)(Context&, const Job&);

  Verdict can_do(const Job& job) const {
    return dtypes & job.dtype.bit() ? supports(job) : Verdict{"another dtype"};
  }
};

template <class Job>
Verdict always(const Job&) {
  return {};
}

// Variants in the order in which they are asked. The last takes every job that reaches it.
template <class Job>
class Table {
 public:
  template <int Count>
  constexpr Table(const Variant<Job> (&variants)[Count]) : first_(variants), count_(Count) {}

  const Variant<Job>* begin() const { return first_; }
  const Variant<Job>* end() const { return first_ + count_; }

  void run(Context& context, const Job& job) const { run(context, job, begin()); }

  // Skips the variants before `first`.
  void run(Context& context, const Job& job, const Variant<Job>* first) const {
    for (const Variant<Job>* variant = first; variant != end(); ++variant) {
      Verdict verdict;
      if (variant + 1 != end()) {
        verdict = variant->can_do(job);
        if (verdict) verdict = context.overrule(variant->name, variant->prefers(job));
      }
      if (verdict) {
        variant->run(context, job);
        verdict = context.take_outcome();
      }
      context.report(variant->name, verdict);
      if (verdict) return;
    }
  }

 private:
  const Variant<Job>* first_;
  int count_;
};

}  // namespace volops

// Declares the functions that the variant's own file defines. A general variant omits `supports`.
#define VOLOPS_DECLARE_VARIANT(name, Job) \
  namespace name {                        \
  Verdict supports(const Job&);           \
  void run(Context&, const Job&);         \
  }
