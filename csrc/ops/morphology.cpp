// The erosion and dilation of masks by small structures.
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

Tensor erode_or_dilate(const RawTensor& input, const Ints& taps, bool every, bool beyond) {
  Call call("input", input);
  VOLOPS_CHECK(input.dtype == kBool, "input must be bool, got ", input.dtype);
  constexpr int64_t kMostTaps = kLimits.morphology_taps, kReach = kLimits.morphology_reach;
  VOLOPS_CHECK(taps.size() % 3 == 0 && taps.size() <= 3 * kMostTaps,
               "taps must have three ints for each of up to ", kMostTaps, ", got ", taps.size());
  MorphologyRule rule{every, beyond, int(taps.size() / 3)};
  for (size_t i = 0; i < taps.size(); ++i) {
    VOLOPS_CHECK(taps[i] >= -kReach && taps[i] <= kReach, "taps must be from ", -kReach, " to ",
                 kReach, ", got ", taps[i]);
    rule.taps[i / 3][i % 3] = int8_t(taps[i]);
  }
  return produce(call, call.allocate(call.volume().size), [&](const Problem& problem) {
    call.run(call.kernels().morphology, {problem, rule});
  });
}

Tensor nonzero(const Tensor& input) {
  Call call("input", input);
  VOLOPS_CHECK(is_dense(input, false), "input must be contiguous");
  return produce(call, call.allocate(call.single_volume().size, kBool),
                 [&](const Problem& problem) { call.run(call.cpu_only().nonzero, problem); });
}

}  // namespace

void add_morphology_ops(Registry& ops) {
  ops.add<&nonzero>("_nonzero3d", "(Tensor input) -> Tensor");
  ops.add<&erode_or_dilate>("_stencil3d",
                            "(Tensor input, int[] taps, bool every, bool beyond) -> Tensor");
}

}  // namespace volops
