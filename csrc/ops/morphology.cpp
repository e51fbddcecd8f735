// The op behind the adapters' erosion and dilation of masks by small structures.
#include "ops/registrar.h"
#include "ops/results.h"

namespace volops {
namespace {

Tensor stencil(const Tensor& input, const Ints& taps, bool every, bool beyond) {
  Call call("input", input);
  VOLOPS_CHECK(input.scalar_type() == ScalarType::Bool, "input must be bool, got ",
               torch::headeronly::toString(input.scalar_type()));
  VOLOPS_CHECK(taps.size() % 3 == 0 && taps.size() <= 3 * MorphologyRule::kMostTaps,
               "taps must have three ints for each of up to 512, got ", taps.size());
  MorphologyRule rule{every, beyond, int(taps.size() / 3)};
  for (size_t i = 0; i < taps.size(); ++i) {
    VOLOPS_CHECK(
        taps[i] >= -MorphologyRule::kLongestReach && taps[i] <= MorphologyRule::kLongestReach,
        "taps must be from -7 to 7, got ", taps[i]);
    rule.taps[i / 3][i % 3] = int8_t(taps[i]);
  }
  return produce(call, call.allocate(call.volume().size), [&](const Problem& problem) {
    call.run(call.kernels().morphology, {problem, rule});
  });
}

}  // namespace

void add_stencil_ops(Registrar& ops) {
  ops.add<&stencil>("_stencil3d", "(Tensor input, int[] taps, bool every, bool beyond) -> Tensor");
}

}  // namespace volops
