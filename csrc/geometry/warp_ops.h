// Checks the arguments that the warping ops share, and adds them to a rule.
#pragma once

#include "geometry/arguments.h"
#include "geometry/warp.h"

namespace volops {

// `rule` comes with its coordinates.
inline WarpRule warp_rule(WarpRule rule, const Volume& in, const Triple& out,
                          const std::string& mode, const std::string& padding_mode, double fill) {
  const std::string_view prefix = "_torch_";  // for enable() and the adapters
  rule.as_torch = mode.rfind(prefix, 0) == 0;
  rule.sampler = named<WarpRule::Sampler>("mode", mode.substr(rule.as_torch ? prefix.size() : 0),
                                          {{"linear", WarpRule::kLinear},
                                           {"bilinear", WarpRule::kLinear},
                                           {"trilinear", WarpRule::kLinear},
                                           {"nearest", WarpRule::kNearest},
                                           {"labels", WarpRule::kLabels},
                                           {"cubic", WarpRule::kCubic},
                                           {"bicubic", WarpRule::kCubic},
                                           {"spline", WarpRule::kSpline}});
  rule.bounded = padding_mode == "_bounded";  // for torch_volops.ndimage
  if (rule.bounded) {
    rule.border = rule.has_taps() ? Border::kReflect : Border::kZeros;
  } else if (padding_mode == "reflection") {
    // Torch's is about whatever the corners are aligned with.
    rule.border = rule.align_corners ? Border::kReflect : Border::kSymmetric;
  } else {
    rule.border = border_named(padding_mode);
  }
  rule.in_double =
      rule.has_double_operand(in.dtype) || (!rule.copies() && in.dtype.sum_bytes() == 8);
  for (int a = 0; a < 3; ++a) {
    VOLOPS_CHECK(in.size[a] < INT32_MAX, "input must have under 2^31 voxels in ", kAxisName[a],
                 ", got ", in.size[a]);
    rule.in[a] = in.size[a];
    rule.out[a] = out[a];
    rule.in_double |= greater(in.size[a], out[a]) > 1 << 23;  // float32 could not tell voxels apart
  }
  rule.fill = rule.border == Border::kZeros || rule.bounded ? fill : 0;
  with_number(in.dtype, [&](auto value) {
    using T = decltype(value);
    value = round_to<T>(Sum<T>(in.dtype.floating() || rule.fill == rule.fill ? rule.fill : 0));
    // The largest 64-bit integers would pass for the power of two above them.
    const double beyond = in.dtype.kind == Dtype::kSigned ? 0x1p63 : 0x1p64;
    VOLOPS_CHECK(in.dtype.floating() || (promote(value) == rule.fill && rule.fill < beyond),
                 "fill must be a value of the input's dtype, got ", fill);
    memcpy(&rule.fill_bits, &value, sizeof(T));
  });
  return rule;
}

}  // namespace volops
