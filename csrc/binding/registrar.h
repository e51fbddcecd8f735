// Defines ops and registers their kernels.
#pragma once

#include <torch/csrc/stable/library.h>

#include <string>

#include "binding/call.h"

namespace volops {

// Receives each op once: to define its schema, or to register it for a device.
struct Registrar {
  torch::stable::detail::StableLibrary& library;
  bool defines;

  template <auto Kernel>
  void add(const std::string& name, const std::string& signature) {
    static const std::string op = name;
    const auto boxed = [](StableIValue* stack, uint64_t arguments, uint64_t results) {
      const Report report(op);
      TORCH_BOX(Kernel)(stack, arguments, results);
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
void add_stencil_ops(Registrar&);

}  // namespace volops
