// Max pooling's ops. Their schemas and entry points, private ones included, come from the
// rule.
#include "geometry/max_pool_ops.h"
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

// Rules take Samples where schemas have a tensor.
template <class T>
using Boxed = std::conditional_t<std::is_same_v<T, const Samples&>, const Tensor&, T>;

Samples unbox(const Call& call, const Tensor& samples) { return call.samples(samples); }

template <class T>
const T& unbox(const Call&, const T& argument) {
  return argument;
}

template <auto MakeRule>
struct MaxPoolOp;

template <class... Args, MaxPoolRule (*MakeRule)(const Volume&, Args...)>
struct MaxPoolOp<MakeRule> {
  static void add(Registry& ops, const std::string& name, const std::string& args) {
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
  static Dtype offset_type(const MaxPoolRule& rule) {
    const double taps =
        double(rule.axis[0].kernel) * double(rule.axis[1].kernel) * double(rule.axis[2].kernel);
    return taps <= 0x1p8 ? kUInt8 : taps <= 0x1p15 ? kInt16 : taps <= 0x1p31 ? kInt32 : kInt64;
  }

  static Offsets offsets_in(const Tensor& tensor) {
    return {static_cast<char*>(tensor.data), tensor.dtype.bytes};
  }

  static Tensor checked_offsets(Call& call, const MaxPoolRule& rule, const Tensor& offsets) {
    return call.dense_operand("offsets", offsets, output_size_of(rule), offset_type(rule));
  }

  static Tensor pool(Call& call, const MaxPoolRule& rule, Offsets offsets) {
    return produce(call, call.allocate(output_size_of(rule)), [&](const Problem& problem) {
      call.run(call.kernels().max_pool, {problem, rule, offsets});
    });
  }

  static Tensor decode(Call& call, const MaxPoolRule& rule, const Tensor& offsets) {
    return produce(call, call.allocate(output_size_of(rule), kInt64), [&](const Problem& problem) {
      call.run(call.kernels().max_pool_indices, {problem, rule, offsets_in(offsets)});
    });
  }

  static Tensor values(const Tensor& input, Boxed<Args>... args) {
    Call call("input", input);
    return pool(call, MakeRule(call.volume(), unbox(call, args)...), {});
  }

  template <bool Decoded>
  static std::array<Tensor, 2> with_choices(const Tensor& input, Boxed<Args>... args) {
    Call call("input", input);
    const MaxPoolRule rule = MakeRule(call.volume(), unbox(call, args)...);
    const Tensor offsets = call.allocate(output_size_of(rule), offset_type(rule));
    const Tensor output = pool(call, rule, offsets_in(offsets));
    return {output, Decoded ? decode(call, rule, offsets) : offsets};
  }
  static std::array<Tensor, 2> with_indices(const Tensor& input, Boxed<Args>... args) {
    return with_choices<true>(input, args...);
  }
  static std::array<Tensor, 2> with_offsets(const Tensor& input, Boxed<Args>... args) {
    return with_choices<false>(input, args...);
  }

  static Tensor backward(const Tensor& grad, const Tensor& offsets, const Ints& input_size,
                         bool channels_last, Boxed<Args>... args) {
    Call call("grad", grad, channels_last);
    const Volume volume = call.volume(input_size);
    const MaxPoolRule rule = MakeRule(volume, unbox(call, args)...);
    check_gradient(call, grad, volume, output_size_of(rule));
    const Tensor dense = checked_offsets(call, rule, offsets);
    if (numel_of(grad) == 0) return call.zeros(volume.size);
    return produce(call, call.allocate(volume.size), [&](const Problem& problem) {
      call.run(call.kernels().max_pool_backward, {problem, rule, offsets_in(dense)});
    });
  }

  // The adjoint of backward: reads `input` where the offsets point.
  static Tensor gather(const Tensor& input, const Tensor& offsets, Boxed<Args>... args) {
    Call call("input", input);
    const MaxPoolRule rule = MakeRule(call.volume(), unbox(call, args)...);
    const Tensor chosen = decode(call, rule, checked_offsets(call, rule, offsets));
    return produce(call, call.allocate(output_size_of(rule)), [&](const Problem& problem) {
      follow_indices(call, call.kernels().unpool_backward, problem, chosen,
                     problem.source.voxels());
    });
  }

  // `output` only gives the dtype, on which a rule may depend.
  static Tensor indices(const Tensor& output, const Tensor& offsets, const Ints& input_size,
                        bool channels_last, Boxed<Args>... args) {
    Call call("output", output, channels_last);
    const MaxPoolRule rule = MakeRule(call.volume(input_size), unbox(call, args)...);
    return decode(call, rule, checked_offsets(call, rule, offsets));
  }
};

}  // namespace

void add_max_pool_ops(Registry& ops) {
  const std::string pool =
      "int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool "
      "ceil_mode=False";
  MaxPoolOp<max_pool_rule>::add(ops, "max_pool3d", pool);
  MaxPoolOp<min_pool_rule>::add(ops, "min_pool3d", pool);
  MaxPoolOp<fractional_rule>::add(
      ops, "fractional_max_pool3d",
      "int[3] kernel_size, SymInt[3] output_size, Tensor random_samples");
  MaxPoolOp<adaptive_max_rule>::add(ops, "adaptive_max_pool3d", "SymInt[3] output_size");
}

}  // namespace volops
