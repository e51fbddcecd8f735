// What lies beyond the ends of an axis `a b c`.
#pragma once

namespace volops {

enum class Border {
  kZeros,      // 0 0 | a b c | 0 0, or the op's `fill`
  kReplicate,  // a a | a b c | c c
  kReflect,    // c b | a b c | b a
  kSymmetric,  // b a | a b c | c b
};

}  // namespace volops
