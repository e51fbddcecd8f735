// The limits that Python needs too. torch_volops/_native/library.py names them in this order.
#pragma once

#include <cstdint>

namespace volops {

struct Limits {
  // The weights, or the taps, must fit in a CUDA kernel's parameters.
  int64_t correlation_radius = 255;
  int64_t morphology_taps = 512;
  int64_t morphology_reach = 7;  // beyond it, poolings and distances are quicker

  int64_t line_filter_reach = 1 << 16;
  int64_t median_taps = 1 << 21;
  int64_t region_axis = 1 << 30;  // places along an axis take 32 bits
  int64_t table_rows = 1 << 24;   // each takes about 250 bytes while it is made
};

constexpr Limits kLimits;

}  // namespace volops
