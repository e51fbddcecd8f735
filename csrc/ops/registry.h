// The list of ops. Each is a plain function, whose parameters follow its schema.
#pragma once

#include <functional>
#include <string>
#include <tuple>

#include "ops/call.h"
#include "ops/masks.h"

namespace volops {

template <class T>
void unpack(Binding&, Argument argument, T& value) {
  using Item = std::conditional_t<std::is_same_v<T, bool>, int64_t, T>;
  value = *static_cast<const Item*>(argument.items);
}

inline void unpack(Binding& binding, Argument argument, RawTensor& tensor) {
  tensor = {*static_cast<const Tensor*>(argument.items)};
  tensor.binding = &binding;
}

inline void unpack(Binding& binding, Argument argument, Tensor& tensor) {
  RawTensor raw;
  unpack(binding, argument, raw);
  tensor = with_plain_bools(raw);
}

inline void unpack(Binding&, Argument argument, std::string& text) {
  text.assign(static_cast<const char*>(argument.items), argument.count);
}

template <class T>
void unpack(Binding&, Argument argument, std::vector<T>& values) {
  const T* const first = static_cast<const T*>(argument.items);
  values.assign(first, first + argument.count);
}

inline void unpack(Binding& binding, Argument argument, std::vector<Tensor>& tensors) {
  unpack<Tensor>(binding, argument, tensors);
  for (Tensor& tensor : tensors) {
    tensor.binding = &binding;
    tensor = with_plain_bools(tensor);
  }
}

template <class T>
void unpack(Binding& binding, Argument argument, std::optional<T>& value) {
  if (argument.count >= 0) unpack(binding, argument, value.emplace());
}

inline void pack(const Tensor& result, int* numbers) { *numbers = result.number; }

template <size_t Count>
void pack(const std::array<Tensor, Count>& results, int* numbers) {
  static_assert(Count <= Op::kMostResults);
  for (const Tensor& result : results) pack(result, numbers++);
}

template <class Results, class... Parameters>
void invoke(Results (*function)(Parameters...), Binding& binding, const Argument* arguments,
            int* results) {
  static_assert(sizeof...(Parameters) <= Op::kMostArguments);
  std::tuple<std::decay_t<Parameters>...> values;
  std::apply([&](auto&... value) { (unpack(binding, *arguments++, value), ...); }, values);
  pack(std::apply(function, values), results);
}

// Returns the message of what `body` throws, or null.
const char* error_of(const Op&, const std::function<void()>& body);

struct Registry {
  std::vector<Op> ops;

  template <auto Function>
  void add(const std::string& name, const std::string& schema) {
    add(name, schema, [](const Op& op, Binding& binding, const Argument* arguments, int* results) {
      return error_of(op, [&] { invoke(Function, binding, arguments, results); });
    });
  }
  void add(const std::string& name, const std::string& schema, decltype(Op::run));
};

// The start of every resizing op's arguments.
constexpr char kResizeArguments[] = "SymInt[] output_size, float[]? scales=None, ";

// Each family's file defines its own.
void add_max_pool_ops(Registry&);
void add_linear_ops(Registry&);
void add_unpool_ops(Registry&);
void add_label_resize_ops(Registry&);
void add_warp_ops(Registry&);
void add_median_ops(Registry&);
void add_region_ops(Registry&);
void add_correlation_ops(Registry&);
void add_interpolation_ops(Registry&);
void add_morphology_ops(Registry&);
void add_conv_ops(Registry&);
void add_accumulation_ops(Registry&);
void add_eigenvalue_ops(Registry&);

}  // namespace volops
