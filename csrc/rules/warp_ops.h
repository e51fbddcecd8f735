// Checks the arguments that the warping ops share, and adds them to a rule.
#pragma once

#include "rules/arguments.h"
#include "rules/warp.h"

namespace volops {

// `rule` comes with its coordinates.
inline WarpRule warp_rule(WarpRule rule, const Volume& in, const Triple& out,
                          const std::string& mode, const std::string& padding_mode, double fill) {
  const int sampler = named("mode", mode, {"bilinear", "linear", "nearest", "labels"});
  rule.sampler = WarpRule::Sampler(greater(sampler - 1, 0));
  rule.border =
      WarpRule::Border(named("padding_mode", padding_mode, {"zeros", "border", "reflection"}));
  VOLOPS_CHECK(rule.sampler != WarpRule::kLinear || in.dtype.floating(),
               "input must have a floating dtype for mode '", mode,
               "'; 'nearest' and 'labels' take any");
  rule.in_double =
      in.dtype == kFloat64 || rule.field.dtype.bytes == 8 || rule.matrix.dtype.bytes == 8;
  for (int a = 0; a < 3; ++a) {
    VOLOPS_CHECK(in.size[a] < INT32_MAX, "input must have under 2^31 voxels in ", kAxisName[a],
                 ", got ", in.size[a]);
    rule.in[a] = in.size[a];
    rule.out[a] = out[a];
    rule.in_double |= greater(in.size[a], out[a]) > 1 << 23;  // float32 could not tell voxels apart
  }
  rule.fill = rule.border == WarpRule::kZeros ? fill : 0;
  with_number(in.dtype, [&](auto value) {
    using T = decltype(value);
    value = round_to<T>(Sum<T>(in.dtype.floating() || rule.fill == rule.fill ? rule.fill : 0));
    VOLOPS_CHECK(in.dtype.floating() || promote(value) == rule.fill,
                 "fill must be a value of the input's dtype, got ", fill);
    memcpy(&rule.fill_bits, &value, sizeof(T));
  });
  return rule;
}

}  // namespace volops
