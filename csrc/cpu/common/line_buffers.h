// Runs filters along whole lines of a volume, in float64. Neighbouring lines are copied side by
// side into a strip, so that a step along all of them is a step of whole vectors.
#pragma once

#include <functional>
#include <vector>

#include "cpu/common/as_float64.h"

namespace volops::VOLOPS_ISA {

struct Strip {
  double* values;
  int64_t length, pitch;  // a place has `pitch` values, of which the last few may be idle

  double* operator[](int64_t place) const { return values + place * pitch; }
  Strip from(int64_t place) const { return {(*this)[place], length, pitch}; }
};

// A filter may read and write this many values beyond its strip.
constexpr int64_t kSpareValues = 16;

struct LinePass {
  LineWindow window;  // the strip extends that far, by that border
  // Works in place, and says where its results start. The place after the window's is scratch.
  std::function<Strip(Strip)> filter;
  bool slides = false;  // so that its vectors may also lie along a single line
  Rounding rounding = Rounding::kWrapping;
};

// One pass after another. Each stores its results in `to`, which may be `from`.
void filter_lines(const Context&, const Array& from, const Array& to, const std::vector<LinePass>&);

}  // namespace volops::VOLOPS_ISA
