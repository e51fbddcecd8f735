// The ops of gathers and weighted sums. Each rule gives an op and its adjoint.
#include "geometry/resize_ops.h"
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

template <auto MakeRule>
struct LinearOp;

template <class... Args, LinearRule (*MakeRule)(const Volume&, Args...)>
struct LinearOp<MakeRule> {
  static void add(Registry& ops, const std::string& name, const std::string& args) {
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
      call.run(rule.copies() ? call.kernels().gather : call.kernels().weighted_sum,
               {problem, rule, false});
    });
  }

  static Tensor backward(const Tensor& grad, const Ints& input_size, bool channels_last,
                         Args... args) {
    Call call("grad", grad, channels_last);
    const Volume volume = call.volume(input_size);
    const LinearRule rule = MakeRule(volume, args...);
    check_gradient(call, grad, volume, output_size_of(rule));
    if (numel_of(grad) == 0) return call.zeros(volume.size);
    return produce(call, call.allocate(volume.size), [&](const Problem& problem) {
      call.run(call.kernels().weighted_sum, {problem, rule, true});
    });
  }
};

}  // namespace

void add_linear_ops(Registry& ops) {
  const std::string resize = kResizeArguments;
  LinearOp<nearest_rule>::add(ops, "upsample_nearest3d", resize + "bool exact=False");
  LinearOp<replication_rule>::add(ops, "replication_pad3d", "SymInt[6] padding");
  LinearOp<reflection_rule>::add(ops, "reflection_pad3d", "SymInt[6] padding");
  LinearOp<average_rule>::add(
      ops, "avg_pool3d",
      "int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool "
      "count_include_pad=True, int? divisor_override=None");
  LinearOp<adaptive_average_rule>::add(ops, "adaptive_avg_pool3d", "SymInt[3] output_size");
  LinearOp<trilinear_rule>::add(ops, "upsample_trilinear3d", resize + "bool align_corners=False");
  LinearOp<resize_rule>::add(
      ops, "resize3d",
      resize + "str mode='linear', bool align_corners=False, bool antialias=False");
  LinearOp<zoom_rule>::add(
      ops, "_zoom3d",
      "SymInt[] output_size, float[] scales, float[] shifts, int order, bool centred, "
      "str padding_mode");
  LinearOp<gaussian_rule>::add(ops, "gaussian_blur3d",
                               "float[] sigma, float truncate=4.0, str padding_mode='replicate'");
}

}  // namespace volops
