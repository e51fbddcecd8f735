// Errors. torch_volops/_native/errors.py tells their kinds apart by how the messages start.
#pragma once

#include <array>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "core/dtype.h"

namespace volops {

using Ints = std::vector<int64_t>;

inline std::ostream& operator<<(std::ostream& stream, const Ints& values) {
  stream << '[';
  for (size_t i = 0; i < values.size(); ++i) stream << (i ? ", " : "") << values[i];
  return stream << ']';
}

inline std::ostream& operator<<(std::ostream& stream, Dtype dtype) {
  return stream << name_of(dtype);
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail(const Parts&... parts) {
  std::ostringstream message;
  message << "torch_volops: ";
  (message << ... << parts);
  throw std::runtime_error(message.str());
}

// For arguments only: enable() leaves a refused call to torch, and hides no other error.
template <class... Parts>
[[noreturn, gnu::cold]] void refuse(const Parts&... parts) {
  fail("invalid argument: ", parts...);
}

}  // namespace volops

#define VOLOPS_CHECK(condition, ...)                 \
  do {                                               \
    if (!(condition)) ::volops::refuse(__VA_ARGS__); \
  } while (false)
