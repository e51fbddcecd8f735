// The ops that resize and choose a label. They have no derivative.
#include "geometry/resize_ops.h"
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

Dtype label_type(int64_t classes, std::optional<Dtype> given) {
  if (!given) return classes <= 0x1p8 ? kUInt8 : classes <= 0x1p15 ? kInt16 : kInt32;
  const Dtype dtype = *given;
  const int bits = dtype == kBool ? 1 : 8 * dtype.bytes - (dtype.kind == Dtype::kSigned);
  VOLOPS_CHECK(!dtype.floating() && (classes - 1) >> lesser(bits, 32) == 0,
               "dtype must be an integer type that holds ", classes - 1, ", got ", *given);
  return *given;
}

Tensor argmax(const Tensor& logits, const Ints& output_size, const Scales& scales,
              const std::string& mode, bool align_corners, std::optional<Dtype> dtype,
              bool round_logits) {
  Call call("logits", logits);
  const Volume volume = call.volume();
  VOLOPS_CHECK(volume.dtype.floating(), "logits must have a floating dtype, got ", logits.dtype);
  VOLOPS_CHECK(call.channels() <= INT32_MAX, "logits must have under 2^31 classes, got ",
               call.channels());
  const Volume geometry{volume.size, round_logits ? kFloat64 : volume.dtype};  // as in SciPy
  const LinearRule rule = vote_rule(geometry, output_size, scales, mode, align_corners);
  Ints shape = call.shape(output_size_of(rule));
  if (shape.size() > 3) shape[shape.size() - 4] = 1;
  const Tensor labels = call.allocate_shape(shape, label_type(call.channels(), dtype));
  return produce(call, labels, [&](const Problem& problem) {
    call.run(call.kernels().argmax, {problem, rule, labels.dtype.bytes,
                                     round_logits && volume.dtype.bytes == 2, round_logits});
  });
}

Tensor resize_labels(const Tensor& labels, const Ints& output_size, const Scales& scales,
                     const std::string& mode, bool align_corners) {
  Call call("labels", labels);
  const Volume volume = call.volume();
  // Coordinates in float64 put ties where SciPy, and so nnU-Net, has them.
  const LinearRule rule =
      vote_rule({volume.size, kFloat64}, output_size, scales, mode, align_corners);
  return produce(call, call.allocate(output_size_of(rule)), [&](const Problem& problem) {
    call.run(rule.copies() ? call.kernels().gather : call.kernels().labels, {problem, rule, false});
  });
}

}  // namespace

void add_label_resize_ops(Registry& ops) {
  const std::string resize =
      std::string(kResizeArguments) + "str mode='linear', bool align_corners=False";
  ops.add<&argmax>(
      "resize_argmax3d",
      "(Tensor logits, " + resize + ", ScalarType? dtype=None, bool round_logits=False) -> Tensor");
  ops.add<&resize_labels>("resize_labels3d", "(Tensor labels, " + resize + ") -> Tensor");
}

}  // namespace volops
