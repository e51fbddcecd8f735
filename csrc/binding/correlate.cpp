// The op behind the Gaussians of torch_volops.ndimage that the blend family cannot match.
#include "binding/registrar.h"
#include "binding/results.h"

namespace volops {
namespace {

Tensor correlate(const Tensor& input, const std::vector<double>& weights, int64_t axis,
                 const std::string& padding_mode, double fill) {
  Call call("input", input);
  VOLOPS_CHECK(axis >= 0 && axis < 3, "axis must be 0, 1 or 2, got ", axis);
  VOLOPS_CHECK(!weights.empty() && weights.size() <= CorrelationRule::kLongestRadius + 1,
               "weights must have from 1 to 256 values, got ", weights.size());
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

}  // namespace

void add_correlation_ops(Registrar& ops) {
  ops.add<&correlate>(
      "_correlate3d",
      "(Tensor input, float[] weights, int axis, str padding_mode, float fill) -> Tensor");
}

}  // namespace volops
