// Integer atomics, whose results do not depend on the order of the threads.
#pragma once

#include "core/portable.h"

namespace volops::cuda {

// Returns the bits that were set before.
VOLOPS_HD uint32_t atomic_or(uint32_t* word, uint32_t bits) {
#ifdef __CUDA_ARCH__
  return atomicOr(word, bits);
#else
  const uint32_t before = *word;
  *word |= bits;
  return before;
#endif
}

template <class I>
VOLOPS_HD void atomic_max(I* word, I value) {
#ifdef __CUDA_ARCH__
  using Atomic = std::conditional_t<sizeof(I) == 4, int, long long>;
  atomicMax(reinterpret_cast<Atomic*>(word), Atomic(value));
#else
  *word = greater(*word, value);
#endif
}

VOLOPS_HD void atomic_add(int64_t* word, int64_t value) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(word), static_cast<unsigned long long>(value));
#else
  *word += value;
#endif
}

}  // namespace volops::cuda
