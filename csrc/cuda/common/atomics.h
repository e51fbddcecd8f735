// Integer atomics, whose results do not depend on the order of the threads.
#pragma once

#include <utility>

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

// The next three return the value from before.
template <class I>
VOLOPS_HD I atomic_min(I* word, I value) {
#ifdef __CUDA_ARCH__
  using Atomic = std::conditional_t<sizeof(I) == 4, int, long long>;
  return atomicMin(reinterpret_cast<Atomic*>(word), Atomic(value));
#else
  return std::exchange(*word, lesser(*word, value));
#endif
}

template <class I>
VOLOPS_HD I atomic_add(I* word, I value) {
#ifdef __CUDA_ARCH__
  using Atomic = std::conditional_t<sizeof(I) == 4, unsigned, unsigned long long>;
  return I(atomicAdd(reinterpret_cast<Atomic*>(word), Atomic(value)));
#else
  return std::exchange(*word, *word + value);
#endif
}

template <class I>
VOLOPS_HD I atomic_replace(I* word, I expected, I value) {
#ifdef __CUDA_ARCH__
  using Atomic = std::conditional_t<sizeof(I) == 4, unsigned, unsigned long long>;
  return I(atomicCAS(reinterpret_cast<Atomic*>(word), Atomic(expected), Atomic(value)));
#else
  return std::exchange(*word, *word == expected ? value : *word);
#endif
}

// Most values lose, and a stale read costs only an atomic.
template <class I>
VOLOPS_HD void raise_to(I* word, I value) {
  if (value > *word) atomic_max(word, value);
}

}  // namespace volops::cuda
