// What the argument checks of all ops share.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "geometry/errors.h"
#include "geometry/limits.h"
#include "geometry/rules.h"

namespace volops {

// Keeps every sum of sizes and pads far from overflow.
constexpr int64_t kLongestAxis = int64_t(1) << 48;

using Triple = std::array<int64_t, 3>;
using Scales = std::optional<std::vector<double>>;

// What a rule may depend on: not N or C, so that it holds for any batch or channel shard.
struct Volume {
  Triple size;
  Dtype dtype;
};

constexpr int64_t kLargestArgument = INT32_MAX;
constexpr const char* kAxisName[] = {"depth", "height", "width"};

// One value per axis, from one or three, each within [low, high].
inline Triple per_axis(const char* name, const Ints& values, int64_t low, int64_t high) {
  VOLOPS_CHECK(values.size() == 1 || values.size() == 3, name, " must have 1 or 3 values, got ",
               values);
  for (int64_t value : values) {
    VOLOPS_CHECK(value >= low && value <= high, name, " must be from ", low, " to ", high, ", got ",
                 values);
  }
  return {values.front(), values[values.size() / 2], values.back()};
}

template <class Meaning>
Meaning named(const char* name, std::string_view value,
              std::initializer_list<std::pair<const char*, Meaning>> meanings) {
  for (const auto& [word, meaning] : meanings) {
    if (value == word) return meaning;
  }
  std::string allowed;
  for (const auto& one : meanings)
    allowed += (allowed.empty() ? "'" : ", '") + std::string(one.first) + "'";
  refuse(name, " must be one of ", allowed, ", got '", value, "'");
}

// From names with commas between them.
inline std::vector<std::string> names_in(const std::string& text) {
  std::vector<std::string> names;
  for (size_t first = 0, end; first <= text.size(); first = end + 1) {
    end = lesser(text.find(',', first), text.size());
    names.push_back(text.substr(first, end - first));
  }
  return names;
}

inline Border border_named(std::string_view padding_mode) {
  return named<Border>("padding_mode", padding_mode,
                       {{"zeros", Border::kZeros},
                        {"replicate", Border::kReplicate},
                        {"border", Border::kReplicate},
                        {"reflect", Border::kReflect},
                        {"symmetric", Border::kSymmetric}});
}

inline Border border_or_wrap_named(std::string_view padding_mode) {
  return padding_mode == "wrap" ? Border::kWrap : border_named(padding_mode);
}

template <class Rule, class MakeAxis>
Rule each_axis(MakeAxis make) {
  return {{make(0), make(1), make(2)}};
}

inline int64_t pooled_size(int axis, int64_t in, int64_t extent, int64_t stride, int64_t before,
                           int64_t after, bool ceil_mode) {
  const int64_t room = in + before + after - extent + (ceil_mode ? stride - 1 : 0);
  VOLOPS_CHECK(room >= 0, "kernel_size spans ", extent, " voxels in ", kAxisName[axis],
               ", but the padded input has only ", in + before + after);
  const int64_t out = room / stride + 1;
  return ceil_mode && (out - 1) * stride >= in + before ? out - 1 : out;
}

inline Triple adaptive_size(const Volume& in, const Ints& output_size) {
  const Triple out = per_axis("output_size", output_size, 0, kLongestAxis);
  for (int a = 0; a < 3; ++a) {
    const int64_t largest = INT64_MAX / 2 / (in.size[a] + 1);
    VOLOPS_CHECK(out[a] <= largest, "output_size must be at most ", largest,
                 " for this input, got ", output_size);
  }
  return out;
}

}  // namespace volops
