// Lists the instruction sets that this processor runs. Compiled once, for the baseline.
#include "kernels.h"

namespace volops {

namespace baseline {
VOLOPS_DECLARE_TABLES
const Kernels kKernels = VOLOPS_KERNELS("baseline");
}  // namespace baseline

#ifdef __x86_64__
namespace avx2 {
VOLOPS_DECLARE_TABLES
const Kernels kKernels = VOLOPS_KERNELS("avx2");
}  // namespace avx2
#endif

// The kernels for the named instruction set, or null if they cannot run here.
VOLOPS_EXPORT const Kernels* volops_cpu_kernels(const char* name) {
#ifdef __x86_64__
  // Every processor with AVX2 has F16C, which these kernels also use.
  if (!strcmp(name, avx2::kKernels.name) && __builtin_cpu_supports("avx2")) return &avx2::kKernels;
#endif
  return strcmp(name, baseline::kKernels.name) ? nullptr : &baseline::kKernels;
}

}  // namespace volops
