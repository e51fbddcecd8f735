// Any byte but 0 is true in a bool array, and Pillow's hold 255. The kernels expect 0 and 1.
#pragma once

#include "ops/op.h"

namespace volops {

// A bool volume that may hold other bytes is copied into scratch. On a GPU each one is, since
// looking would synchronise. Any other tensor is returned as it is.
Tensor with_plain_bools(const Tensor&);

// An op's parameter that is spared this, because the op writes to it or takes any bytes.
struct RawTensor : Tensor {};

}  // namespace volops
