// Generates an op's schemas and entry points, private ones included, from its rule.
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

template <class Rule>
Triple output_size_of(const Rule& rule) {
  return {rule.axis[0].out, rule.axis[1].out, rule.axis[2].out};
}

// Rules take Samples where schemas have a tensor.
template <class T>
using Boxed = std::conditional_t<std::is_same_v<T, const Samples&>, const Tensor&, T>;

inline Samples unbox(const Call& call, const Tensor& samples) { return call.samples(samples); }

template <class T>
const T& unbox(const Call&, const T& argument) {
  return argument;
}

inline void check_gradient(const Call& call, const Tensor& grad, const Volume& volume,
                           const Triple& size) {
  VOLOPS_CHECK(volume.dtype.floating(), "grad must have a floating dtype, got ",
               torch::headeronly::toString(grad.scalar_type()));
  call.check_shape("grad", grad, size);
}

// Allocates the result and, unless it is empty, has `kernel` write it.
template <class Kernel>
Tensor produce(const Call& call, Tensor result, Kernel kernel) {
  if (result.numel() > 0) kernel(call.problem(result));
  return result;
}

// The gradient of an op whose output was empty.
inline Tensor zeros(const Call& call, const Triple& size) {
  Tensor result = call.allocate(size);
  TORCH_ERROR_CODE_CHECK(aoti_torch_zero_(result.get()));
  return result;
}

inline void follow_indices(Call& call, const Table<IndexJob>& table, const Problem& problem,
                           const Tensor& indices, int64_t voxels, bool sums = false) {
  bool in_range = true;
  call.run(table,
           {problem, static_cast<const int64_t*>(indices.const_data_ptr()), sums, &in_range});
  VOLOPS_CHECK(in_range, "indices must be from -1 to ", voxels - 1, ", got one outside that range");
}

template <auto MakeRule>
struct SelectOp;

template <class... Args, SelectRule (*MakeRule)(const Volume&, Args...)>
struct SelectOp<MakeRule> {
  static void add(Registrar& ops, const std::string& name, const std::string& args) {
    ops.add<&values>(name, "(Tensor input, " + args + ") -> Tensor");
    ops.add<&with_indices>(name + "_with_indices",
                           "(Tensor input, " + args + ") -> (Tensor, Tensor)");
    ops.add<&with_offsets>("_" + name + "_forward",
                           "(Tensor input, " + args + ") -> (Tensor, Tensor)");
    ops.add<&backward>("_" + name + "_backward",
                       "(Tensor grad, Tensor offsets, SymInt[] input_size, bool channels_last, " +
                           args + ") -> Tensor");
    ops.add<&gather>("_" + name + "_gather",
                     "(Tensor input, Tensor offsets, " + args + ") -> Tensor");
    ops.add<&indices>("_" + name + "_indices",
                      "(Tensor output, Tensor offsets, SymInt[] input_size, bool channels_last, " +
                          args + ") -> Tensor");
  }

 private:
  static ScalarType offset_type(const SelectRule& rule) {
    const double taps =
        double(rule.axis[0].kernel) * double(rule.axis[1].kernel) * double(rule.axis[2].kernel);
    return taps <= 0x1p8    ? ScalarType::Byte
           : taps <= 0x1p15 ? ScalarType::Short
           : taps <= 0x1p31 ? ScalarType::Int
                            : ScalarType::Long;
  }

  static Offsets offsets_in(const Tensor& tensor) {
    return {static_cast<char*>(const_cast<void*>(tensor.const_data_ptr())),
            int(tensor.element_size())};
  }

  static Tensor checked_offsets(const Call& call, const SelectRule& rule, const Tensor& offsets) {
    return call.dense_operand("offsets", offsets, output_size_of(rule), offset_type(rule));
  }

  static Tensor select(Call& call, const SelectRule& rule, Offsets offsets) {
    return produce(call, call.allocate(output_size_of(rule)), [&](const Problem& problem) {
      call.run(call.kernels().select, {problem, rule, offsets});
    });
  }

  static Tensor decode(Call& call, const SelectRule& rule, const Tensor& offsets) {
    return produce(call, call.allocate(output_size_of(rule), ScalarType::Long),
                   [&](const Problem& problem) {
                     call.run(call.kernels().select_indices, {problem, rule, offsets_in(offsets)});
                   });
  }

  static Tensor values(const Tensor& input, Boxed<Args>... args) {
    Call call("input", input);
    return select(call, MakeRule(call.volume(), unbox(call, args)...), {});
  }

  template <bool Decoded>
  static std::tuple<Tensor, Tensor> with_choices(const Tensor& input, Boxed<Args>... args) {
    Call call("input", input);
    const SelectRule rule = MakeRule(call.volume(), unbox(call, args)...);
    const Tensor offsets = call.allocate(output_size_of(rule), offset_type(rule));
    const Tensor output = select(call, rule, offsets_in(offsets));
    return {output, Decoded ? decode(call, rule, offsets) : offsets};
  }
  static std::tuple<Tensor, Tensor> with_indices(const Tensor& input, Boxed<Args>... args) {
    return with_choices<true>(input, args...);
  }
  static std::tuple<Tensor, Tensor> with_offsets(const Tensor& input, Boxed<Args>... args) {
    return with_choices<false>(input, args...);
  }

  static Tensor backward(const Tensor& grad, const Tensor& offsets, const Ints& input_size,
                         bool channels_last, Boxed<Args>... args) {
    Call call("grad", grad, channels_last);
    const Volume volume = call.volume(input_size);
    const SelectRule rule = MakeRule(volume, unbox(call, args)...);
    check_gradient(call, grad, volume, output_size_of(rule));
    const Tensor dense = checked_offsets(call, rule, offsets);
    if (grad.numel() == 0) return zeros(call, volume.size);
    return produce(call, call.allocate(volume.size), [&](const Problem& problem) {
      call.run(call.kernels().select_backward, {problem, rule, offsets_in(dense)});
    });
  }

  // The adjoint of backward: reads `input` where the offsets point.
  static Tensor gather(const Tensor& input, const Tensor& offsets, Boxed<Args>... args) {
    Call call("input", input);
    const SelectRule rule = MakeRule(call.volume(), unbox(call, args)...);
    const Tensor chosen = decode(call, rule, checked_offsets(call, rule, offsets));
    return produce(call, call.allocate(output_size_of(rule)), [&](const Problem& problem) {
      follow_indices(call, call.kernels().gather, problem, chosen, problem.source.voxels());
    });
  }

  // `output` only gives the dtype, on which a rule may depend.
  static Tensor indices(const Tensor& output, const Tensor& offsets, const Ints& input_size,
                        bool channels_last, Boxed<Args>... args) {
    Call call("output", output, channels_last);
    const SelectRule rule = MakeRule(call.volume(input_size), unbox(call, args)...);
    return decode(call, rule, checked_offsets(call, rule, offsets));
  }
};

template <auto MakeRule>
struct LinearOp;

template <class... Args, LinearRule (*MakeRule)(const Volume&, Args...)>
struct LinearOp<MakeRule> {
  static void add(Registrar& ops, const std::string& name, const std::string& args) {
    ops.add<&forward>(name, "(Tensor input, " + args + ") -> Tensor");
    ops.add<&backward>(
        "_" + name + "_backward",
        "(Tensor grad, SymInt[] input_size, bool channels_last, " + args + ") -> Tensor");
  }

 private:
  static Tensor forward(const Tensor& input, Args... args) {
    Call call("input", input);
    const LinearRule rule = MakeRule(call.volume(), args...);
    return produce(call, call.allocate(output_size_of(rule)), [&](const Problem& problem) {
      call.run(rule.copies() ? call.kernels().remap : call.kernels().blend, {problem, rule, false});
    });
  }

  static Tensor backward(const Tensor& grad, const Ints& input_size, bool channels_last,
                         Args... args) {
    Call call("grad", grad, channels_last);
    const Volume volume = call.volume(input_size);
    const LinearRule rule = MakeRule(volume, args...);
    check_gradient(call, grad, volume, output_size_of(rule));
    if (grad.numel() == 0) return zeros(call, volume.size);
    return produce(call, call.allocate(volume.size), [&](const Problem& problem) {
      call.run(call.kernels().blend, {problem, rule, true});
    });
  }
};

void add_unpool_ops(Registrar&);
void add_vote_ops(Registrar&);
void add_warp_ops(Registrar&);

}  // namespace volops
