// Checks each op's arguments and turns them into axis rules.
#pragma once

#include <optional>

#include "kernels.h"
#include "rules/check.h"

namespace volops {

// Keeps every sum of sizes and pads far from overflow.
constexpr int64_t kLongestAxis = int64_t(1) << 48;

using Triple = std::array<int64_t, 3>;
using Scales = std::optional<std::vector<double>>;

// What a rule may depend on: not N or C, so that it holds for any shard of the input.
struct Volume {
  Triple size;
  Dtype dtype;
};

// One value per axis, from one or three, each within [low, high].
Triple per_axis(const char* name, const Ints& values, int64_t low, int64_t high);

SelectRule max_pool_rule(const Volume&, const Ints& kernel_size, const Ints& stride,
                         const Ints& padding, const Ints& dilation, bool ceil_mode);
SelectRule min_pool_rule(const Volume&, const Ints& kernel_size, const Ints& stride,
                         const Ints& padding, const Ints& dilation, bool ceil_mode);
SelectRule fractional_rule(const Volume&, const Ints& kernel_size, const Ints& output_size,
                           const Samples&);
SelectRule adaptive_max_rule(const Volume&, const Ints& output_size);

LinearRule nearest_rule(const Volume&, const Ints& output_size, const Scales&, bool exact);
LinearRule replication_rule(const Volume&, const Ints& padding);
LinearRule reflection_rule(const Volume&, const Ints& padding);
LinearRule average_rule(const Volume&, const Ints& kernel_size, const Ints& stride,
                        const Ints& padding, bool ceil_mode, bool count_include_pad,
                        std::optional<int64_t> divisor_override);
LinearRule adaptive_average_rule(const Volume&, const Ints& output_size);
LinearRule trilinear_rule(const Volume&, const Ints& output_size, const Scales&,
                          bool align_corners);

}  // namespace volops
