// Maps threads to elements, and moves elements in packs.
#pragma once

#include <cmath>

#include "cuda/common/launch.h"

namespace volops::cuda {

// Elements moved by one access.
template <class T, int Size>
struct alignas(sizeof(T) * Size) Pack {
  T lane[Size];

  VOLOPS_HD static Pack load(const void* base, int64_t element) {
    const Word word = *aligned(base, element);
    return bit_cast<Pack>(word);
  }
  // For memory that the kernel never writes, so that the load may pass earlier stores.
  VOLOPS_HD static Pack fetch(const T* address) {
#ifdef __CUDA_ARCH__
    return bit_cast<Pack>(__ldg(reinterpret_cast<const Word*>(address)));
#else
    return load(address, 0);
#endif
  }
  VOLOPS_HD void store(void* base, int64_t element) const {
    *aligned(base, element) = bit_cast<Word>(*this);
  }

 private:
#ifdef __CUDA_ARCH__
  // nvcc splits the copy of a struct, but not that of a built-in type.
  using Word = std::conditional_t<sizeof(T) * Size == 16, uint4, Unsigned<sizeof(T) * Size>>;
#else
  struct [[gnu::may_alias]] Word {
    char bytes[sizeof(T) * Size];
  };
#endif

  VOLOPS_HD static Word* aligned(const void* base, int64_t element) {
    const uintptr_t address = reinterpret_cast<uintptr_t>(static_cast<const T*>(base) + element);
#ifndef __CUDA_ARCH__
    device_check(address % sizeof(Word) == 0, "misaligned access");
#endif
    return reinterpret_cast<Word*>(address);
  }
};

template <class T>
VOLOPS_HD T load_one(const void* base, int64_t element) {
  return Pack<T, 1>::load(base, element).lane[0];
}

template <class T>
VOLOPS_HD void store_one(void* base, int64_t element, T value) {
  Pack<T, 1>{{value}}.store(base, element);
}

// base + element. Left to itself, nvcc keeps each offset that a loop reuses in two registers, and
// adds it with two instructions.
template <class T>
VOLOPS_HD T* element_at(T* base, int element) {
#ifdef __CUDA_ARCH__
  // These two become one instruction, where mad.wide becomes three. A literal 1 would split them
  // again, and blockDim.y is 1.
  uint64_t address = __cvta_generic_to_global(base);
  asm("{.reg .b32 low, high; mov.b64 {low, high}, %0; mad.lo.cc.s32 low, %1, %2, low;"
      " madc.hi.s32 high, %1, %2, high; mov.b64 %0, {low, high};}"
      : "+l"(address)
      : "r"(element), "r"(int(sizeof(T) == 1 ? blockDim.y : sizeof(T))));
  return static_cast<T*>(__cvta_global_to_generic(address));
#else
  // It may lie outside the array, if it is not read.
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(base) + int64_t(element) * sizeof(T));
#endif
}

// The same value, which nvcc then keeps in a register instead of working it out in every turn.
VOLOPS_HD int kept(int value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  return value;
}

template <class T>
VOLOPS_HD T fetch(const T* address) {
  return Pack<T, 1>::fetch(address).lane[0];
}

template <class T>
VOLOPS_HD T fetch(const T* base, int element) {
  return fetch(element_at(base, element));
}

// The build turns contraction off, because coordinates must round as they do on the CPU.
template <class Real>
VOLOPS_HD Real multiply_add(Real a, Real b, Real c) {
  return std::fma(a, b, c);
}

// For a divisor that counts voxels. It takes 6 instructions where `/` takes 25, and is still exact
// if the quotient is.
template <class Real>
VOLOPS_HD Real quotient(Real sum, Real count) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Real) == 4) {
    const float reciprocal = __fdividef(1, count), guess = sum * reciprocal;
    return std::fabs(guess) < INFINITY ? std::fma(std::fma(-guess, count, sum), reciprocal, guess)
                                       : guess;
  }
#endif
  return sum / count;
}

// Whether `view` can be read in aligned packs of `size` elements along `dim`.
inline bool packs_along(Dim dim, const View& view, int size, int bytes) {
  for (int other = 0; other < 5; ++other) {
    if (other != dim && view.size[other] > 1 && view.stride[other] % size) return false;
  }
  return view.stride[dim] == 1 && view.size[dim] % size == 0 &&
         reinterpret_cast<uintptr_t>(view.data) % (size * bytes) == 0;
}

// Division by a constant: a multiplication and a shift for 32-bit indices.
template <class I>
struct Divisor {
  I value = 1;
  uint32_t multiplier = 1, shift = 0;

  Divisor() = default;
  explicit Divisor(int64_t divisor) : value(I(divisor)) {
    if constexpr (sizeof(I) == 4) {
      while ((int64_t(1) << shift) < divisor) ++shift;
      multiplier = uint32_t((((uint64_t(1) << shift) - divisor) << 32) / divisor + 1);
    }
  }

  // Divides `number` in place and returns the remainder.
  VOLOPS_HD I divide(I& number) const {
    const I before = number;
    if constexpr (sizeof(I) == 4) {
      number =
          I((uint32_t(uint64_t(uint32_t(number)) * multiplier >> 32) + uint32_t(number)) >> shift);
    } else {
      number /= value;
    }
    return before - number * value;
  }
};

template <class I>
struct Point {
  I n, c, d, h, w;

  VOLOPS_HD I in(const View& view) const { return view.offset(n, c, d, h, w); }
  VOLOPS_HD I along(int axis) const { return axis == 0 ? d : axis == 1 ? h : w; }
  VOLOPS_HD Point moved(int axis, I to) const {
    return {n, c, axis == 0 ? to : d, axis == 1 ? to : h, axis == 2 ? to : w};
  }
};

// The coordinates of each element of a dense array, so that neighbouring threads touch neighbouring
// memory.
template <class I>
class Grid {
 public:
  Grid(const View& view, bool channels_last)
      : c_(view.size[C]),
        d_(view.size[D]),
        h_(view.size[H]),
        w_(view.size[W]),
        channels_last_(channels_last) {}
  explicit Grid(const Problem& problem) : Grid(problem.target, problem.channels_last) {}

  VOLOPS_HD Point<I> operator()(I element) const {
    Point<I> p;
    if (channels_last_) p.c = c_.divide(element);
    p.w = w_.divide(element);
    p.h = h_.divide(element);
    p.d = d_.divide(element);
    if (!channels_last_) p.c = c_.divide(element);
    p.n = element;
    return p;
  }

 private:
  Divisor<I> c_, d_, h_, w_;
  bool channels_last_;
};

// For kernels so long that a second copy for 64-bit indices is not worth its size.
class AnyGrid {
 public:
  AnyGrid(const View& view, bool channels_last)
      : fits_(view.numel() <= largest_int32_index),
        small_(fits_ ? view : View::dense(nullptr, {1, 1, 1, 1, 1}, false), channels_last),
        large_(view, channels_last) {}

  VOLOPS_HD Point<int64_t> operator()(int64_t element) const {
    if (!fits_) return large_(element);
    const Point<int> p = small_(int(element));
    return {uint32_t(p.n), uint32_t(p.c), uint32_t(p.d), uint32_t(p.h), uint32_t(p.w)};
  }

 private:
  bool fits_;
  Grid<int> small_;
  Grid<int64_t> large_;
};

}  // namespace volops::cuda
