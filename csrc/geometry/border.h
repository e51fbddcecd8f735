// What lies beyond the ends of an axis `a b c`.
#pragma once

#include "core/portable.h"

namespace volops {

enum class Border {
  kZeros,      // 0 0 | a b c | 0 0, or the op's `fill`
  kReplicate,  // a a | a b c | c c
  kReflect,    // c b | a b c | b a
  kSymmetric,  // b a | a b c | c b
  kWrap,       // b c | a b c | a b, in the ops that only the CPU has
};

// The voxel that stands at any place of an extended axis, or -1 for a zero.
VOLOPS_HD int64_t voxel_at(Border border, int64_t place, int64_t length) {
  if (place >= 0 && place < length) return place;
  if (border == Border::kZeros) return -1;
#ifndef __CUDA_ARCH__
  if (border == Border::kWrap) return (place % length + length) % length;
#endif
  if (border == Border::kReplicate || length == 1) return place < 0 ? 0 : length - 1;
  const int64_t period = 2 * length - (border == Border::kReflect ? 2 : 0),
                wrapped = (place % period + period) % period;
  return lesser(wrapped, period - wrapped - (border == Border::kSymmetric));
}

}  // namespace volops
