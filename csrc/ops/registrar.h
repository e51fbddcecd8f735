// Defines ops and registers their kernels.
#pragma once

#include <torch/csrc/stable/library.h>

#include <cstdio>
#include <string>

#include "ops/call.h"

namespace volops {

// On Windows torch is built by MSVC, whose runtime cannot catch our exceptions. So torch throws.
template <class F>
void with_errors_for_torch(F f) {
#ifdef _WIN32
  char message[1024];  // its exception runs none of our destructors
  try {
    return f();
  } catch (const std::exception& error) {
    std::snprintf(message, sizeof(message), "%s", error.what());
  }
  aoti_torch_check(false, "volops", "", 0, message);
#else
  f();
#endif
}

// Receives each op once: to define its schema, or to register it for a device.
struct Registrar {
  torch::stable::detail::StableLibrary& library;
  bool defines;

  template <auto Kernel>
  void add(const std::string& name, const std::string& signature) {
    static const std::string op = name;
    const auto boxed = [](StableIValue* stack, uint64_t arguments, uint64_t results) {
      with_errors_for_torch([&] {
        const Report report(op);
        TORCH_BOX(Kernel)(stack, arguments, results);
      });
    };
    defines ? library.def((name + signature).c_str()) : library.impl(name.c_str(), boxed);
  }
};

// The start of every resizing op's arguments.
constexpr char kResizeArguments[] = "SymInt[] output_size, float[]? scales=None, ";

// Each family's file defines its own.
void add_select_ops(Registrar&);
void add_linear_ops(Registrar&);
void add_unpool_ops(Registrar&);
void add_vote_ops(Registrar&);
void add_warp_ops(Registrar&);
void add_median_ops(Registrar&);
void add_region_ops(Registrar&);
void add_correlation_ops(Registrar&);
void add_interpolation_ops(Registrar&);
void add_stencil_ops(Registrar&);

}  // namespace volops
