// Vector types, for an instruction set whose header has defined kVectorBytes.
#pragma once

#include "core/dtype.h"

#ifdef __SANITIZE_ADDRESS__
// Instrumenting every inlined and unrolled copy would take minutes.
#define VOLOPS_INLINE inline
#define VOLOPS_INLINE_LAMBDA
#define VOLOPS_FLATTEN
#else
#define VOLOPS_FLATTEN [[gnu::flatten]]
#define VOLOPS_INLINE [[gnu::always_inline]] inline
#define VOLOPS_INLINE_LAMBDA __attribute__((always_inline))
#endif

namespace volops::VOLOPS_ISA {

// Byte shuffles work within blocks of this size on every instruction set.
constexpr int kBlockBytes = 16;
constexpr int kBlocks = kVectorBytes / kBlockBytes;

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

template <class T, int Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::type;

using Bytes = Vector<int8_t>;
using Words = Vector<int32_t>;
using Floats = Vector<float>;

template <class V>
VOLOPS_INLINE V load(const void* from) {
  V v;
  memcpy(&v, from, sizeof(V));
  return v;
}

template <class V>
VOLOPS_INLINE void store(void* to, V v) {
  memcpy(to, &v, sizeof(V));
}

}  // namespace volops::VOLOPS_ISA
