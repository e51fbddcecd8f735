// The ops behind the linear filters of torch_volops.ndimage, which have SciPy's bits.
#include "geometry/region_ops.h"
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

Tensor correlate(const Tensor& input, const std::vector<double>& weights, int64_t axis,
                 const std::string& padding_mode, double fill) {
  Call call("input", input);
  VOLOPS_CHECK(axis >= 0 && axis < 3, "axis must be 0, 1 or 2, got ", axis);
  VOLOPS_CHECK(!weights.empty() && weights.size() <= kLimits.correlation_radius + 1,
               "weights must have from 1 to ", kLimits.correlation_radius + 1, " values, got ",
               weights.size());
  double magnitude = 0;
  for (const double weight : weights) magnitude += std::abs(weight);
  const Dtype dtype = call.volume().dtype;
  VOLOPS_CHECK(dtype.floating() || (magnitude <= 2 && (dtype.bytes > 2 || std::abs(fill) < 1e5)),
               "weights and fill must keep the sums of integers near their range");
  CorrelationRule rule{int(axis), int(weights.size()) - 1, border_named(padding_mode), fill};
  std::copy(weights.begin(), weights.end(), rule.weights);
  return produce(call, call.allocate(call.volume().size), [&](const Problem& problem) {
    call.run(call.kernels().correlate, {problem, rule});
  });
}

// Along one axis after another. `reaches` has two values for each. With no `weights` it takes
// means.
std::array<Tensor, 0> filter_lines(const Tensor& input, const RawTensor& output, const Ints& axes,
                                   const Ints& reaches, const std::vector<double>& weights,
                                   const std::string& padding_modes, double fill) {
  Call call("input", input);
  call.check_shape("output", output, call.single_volume().size);
  const size_t count = axes.size();
  const std::vector<std::string> modes = names_in(padding_modes);
  VOLOPS_CHECK(count >= 1 && count <= 3 && reaches.size() == 2 * count && modes.size() == count,
               "axes must have 1 to 3 values, each with two reaches and a padding mode, got ",
               axes);
  const Array target = array_of(output);
  LineFiltersJob job{call.problem(output), target.dtype, int(count)};
  job.target = target.view;
  size_t used = 0;
  for (size_t i = 0; i < count; ++i) {
    const int64_t axis = axes[i], before = reaches[2 * i], after = reaches[2 * i + 1];
    VOLOPS_CHECK(axis >= 0 && axis < 3, "axes must be 0, 1 or 2, got ", axes);
    VOLOPS_CHECK(lesser(before, after) >= 0 && greater(before, after) <= kLimits.line_filter_reach,
                 "reaches must be from 0 to ", kLimits.line_filter_reach, ", got ", reaches);
    job.filters[i] = {{int(axis), before, after, border_or_wrap_named(modes[i]), fill}};
    if (weights.empty()) continue;
    job.filters[i].weights = weights.data() + std::exchange(used, used + before + 1 + after);
    VOLOPS_CHECK(used <= weights.size(), "weights must hold a kernel for each axis, got ",
                 weights.size());
  }
  call.run(call.cpu_only().line_filters, job);
  return {};
}

Tensor sum_window(const Tensor& input, const Ints& kernel_size, const Ints& taps,
                  const std::vector<double>& weights, const std::string& padding_mode, double fill,
                  Dtype type) {
  Call call("input", input);
  const Footprint window = footprint_of(kernel_size, taps, padding_mode);
  VOLOPS_CHECK(weights.size() == taps.size(), "weights must have a value for each tap, got ",
               weights.size());
  return produce(call, call.allocate(call.single_volume().size, type), [&](const Problem& problem) {
    call.run(call.cpu_only().window_sums, {problem, type, window, weights.data(), fill});
  });
}

}  // namespace

void add_correlation_ops(Registry& ops) {
  ops.add<&correlate>(
      "_correlate3d",
      "(Tensor input, float[] weights, int axis, str padding_mode, float fill) -> Tensor");
  ops.add<&filter_lines>(
      "_filter_lines3d",
      "(Tensor input, Tensor(a!) output, int[] axes, int[] reaches, float[] weights, "
      "str padding_modes, float fill) -> ()");
  ops.add<&sum_window>("_sum_window3d",
                       "(Tensor input, int[] kernel_size, int[] taps, float[] weights, "
                       "str padding_mode, float fill, ScalarType dtype) -> Tensor");
}

}  // namespace volops
