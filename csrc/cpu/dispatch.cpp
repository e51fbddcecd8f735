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
extern const NetworkKernels kNetworkKernels;
}  // namespace avx2

namespace avx512 {
extern const NetworkKernels kNetworkKernels;
}

// Not every toolchain links __builtin_cpu_supports. The bits are those of CPUID's leaves 1 and 7,
// and of the registers that the system saves for each thread.
static bool has(unsigned basic, unsigned extended, unsigned registers) {
  basic |= bit_OSXSAVE;
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basic) != basic) return false;
  asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & registers) == registers && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
         (b & extended) == extended;
}
constexpr unsigned kAvxRegisters = 0b110, kAvx512Registers = 0b11100110;
#else
namespace neon {
extern const NetworkKernels kNetworkKernels;
}
#endif

// The kernels for the named instruction set, or null if they cannot run here.
VOLOPS_EXPORT const Kernels* volops_cpu_kernels(const char* name) {
#ifdef __x86_64__
  if (!strcmp(name, avx2::kKernels.name) && has(bit_F16C, bit_AVX2, kAvxRegisters))
    return &avx2::kKernels;
#endif
#ifndef VOLOPS_WITHOUT_BASELINE
  if (!strcmp(name, baseline::kKernels.name)) return &baseline::kKernels;
#endif
  return nullptr;
}

// The same for the kernels of networks.
VOLOPS_EXPORT const NetworkKernels* volops_network_kernels(const char* name) {
#ifdef __x86_64__
  if (!strcmp(name, "avx512") && has(bit_FMA, bit_AVX2 | bit_AVX512F, kAvx512Registers))
    return &avx512::kNetworkKernels;
  if (!strcmp(name, "avx2") && has(bit_FMA, bit_AVX2, kAvxRegisters)) return &avx2::kNetworkKernels;
#else
  if (!strcmp(name, "neon")) return &neon::kNetworkKernels;
#endif
  return nullptr;
}

}  // namespace volops
