// The vectors of the networks' kernels, which need a fused multiply-add. These kernels are compiled
// for instruction sets of their own, and use no other header of this folder but types.h.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

namespace volops::VOLOPS_ISA {
// The tests also build the code for AVX-512 out of narrower instructions, to run it anywhere.
#if defined(__AVX512F__) || defined(VOLOPS_SIXTEEN_LANES)
constexpr int kVectorBytes = 64;
#elif defined(__x86_64__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif
}  // namespace volops::VOLOPS_ISA

#include "cpu/simd/types.h"

namespace volops::VOLOPS_ISA {

// a * b + c, rounded once.
VOLOPS_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
#if defined(VOLOPS_SIXTEEN_LANES)
  for (int i = 0; i < kLanes<float>; ++i) c[i] = __builtin_fmaf(a[i], b[i], c[i]);
  return c;
#elif defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__x86_64__)
  return _mm256_fmadd_ps(a, b, c);
#else
  return vfmaq_f32(c, a, b);
#endif
}

// The same in place. In a long chain of these, GCC would move the sums between registers.
VOLOPS_INLINE void accumulate(Floats& sum, Floats a, Floats b) {
#if defined(__x86_64__) && !defined(VOLOPS_SIXTEEN_LANES)
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum = multiply_add(a, b, sum);
#endif
}

VOLOPS_INLINE Floats broadcast(float value) { return value - Floats{}; }

// Loads once. The compiler would rather load again for each use, and the loads then set the pace.
VOLOPS_INLINE Floats load_to_register(const float* from) {
  Floats v = load<Floats>(from);
#if defined(__x86_64__) && !defined(VOLOPS_SIXTEEN_LANES)
  asm("" : "+v"(v));
#endif
  return v;
}

// Stores to an aligned address without reading its cache line first.
VOLOPS_INLINE void store_past_caches(float* to, Floats v) {
#if !defined(__x86_64__) || defined(VOLOPS_SIXTEEN_LANES) || defined(__SANITIZE_ADDRESS__)
  store(to, v);
#elif defined(__AVX512F__)
  _mm512_stream_ps(to, v);
#else
  _mm256_stream_ps(to, v);
#endif
}

// While it lives, this thread rounds to nearest and takes subnormal numbers for zero, since they
// are many times slower on some processors. Its end also completes the stores past the caches.
class ArithmeticMode {
 public:
#ifdef __x86_64__
  ArithmeticMode() : callers_(_mm_getcsr()) { _mm_setcsr(kMasksTraps | kFlushes); }
  ~ArithmeticMode() {
    _mm_setcsr(unsigned(callers_));
    _mm_sfence();
  }
#else
  ArithmeticMode() {
    asm volatile("mrs %0, fpcr\n\tmsr fpcr, %1" : "=&r"(callers_) : "r"(kFlushes) : "memory");
  }
  ~ArithmeticMode() { asm volatile("msr fpcr, %0" : : "r"(callers_) : "memory"); }
#endif

 private:
#ifdef __x86_64__
  static constexpr unsigned kMasksTraps = 0x1f80, kFlushes = 0x8040;
#else
  static constexpr uint64_t kFlushes = 1 << 24;
#endif
  uint64_t callers_;
};

}  // namespace volops::VOLOPS_ISA
