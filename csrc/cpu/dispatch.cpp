// Lists the instruction sets that this processor runs. Compiled once, for the baseline.
#include "kernels.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace volops {

// A build from source leaves these out where AVX2 runs.
#ifndef VOLOPS_WITHOUT_BASELINE
namespace baseline {
VOLOPS_DECLARE_TABLES
const CpuOnlyKernels kCpuOnly = VOLOPS_CPU_ONLY_KERNELS;
const Kernels kKernels = VOLOPS_KERNELS("baseline", &kCpuOnly);
}  // namespace baseline
#endif

#ifdef __x86_64__
namespace avx2 {
VOLOPS_DECLARE_TABLES
const CpuOnlyKernels kCpuOnly = VOLOPS_CPU_ONLY_KERNELS;
const Kernels kKernels = VOLOPS_KERNELS("avx2", &kCpuOnly);

// Not every toolchain links __builtin_cpu_supports.
static bool runs_here() {
  constexpr unsigned kFeatures = bit_OSXSAVE | bit_F16C, kVectorRegisters = 0b110;
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || (c & kFeatures) != kFeatures) return false;
  asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));  // what the system saves for each thread
  return (a & kVectorRegisters) == kVectorRegisters && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
         b & bit_AVX2;
}
}  // namespace avx2
#endif

// The kernels for the named instruction set, or null if they cannot run here.
VOLOPS_EXPORT const Kernels* volops_cpu_kernels(const char* name) {
#ifdef __x86_64__
  if (!strcmp(name, avx2::kKernels.name) && avx2::runs_here()) return &avx2::kKernels;
#endif
#ifndef VOLOPS_WITHOUT_BASELINE
  if (!strcmp(name, baseline::kKernels.name)) return &baseline::kKernels;
#endif
  return nullptr;
}

}  // namespace volops
