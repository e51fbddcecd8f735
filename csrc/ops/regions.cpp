// The ops on masks and label maps. They have no derivative.
#include "geometry/region_ops.h"
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

using Reals = std::vector<double>;
using Pair = std::array<Tensor, 2>;

Volume labels_of(const Call& call) {
  const Volume volume = call.volume();
  require_short_axes(volume);
  return volume;
}

// The leading dimensions, then these.
Tensor allocate_table(const Call& call, const Ints& tail, Dtype type) {
  Ints shape = call.shape({});
  shape.resize(shape.size() - 3);
  shape.insert(shape.end(), tail.begin(), tail.end());
  return call.allocate_shape(shape, type);
}

Pair measure_distances(const Tensor& input, const Reals& spacing, bool is_signed, bool with_indices,
                       Dtype type) {
  Call call("input", input);
  const Triple size = labels_of(call).size;
  const Spacing steps = spacing_of(spacing);
  const Tensor distances = call.allocate(size, type),
               indices = with_indices ? call.allocate(size, kInt64) : distances;
  produce(call, distances, [&](const Problem& problem) {
    call.run(call.kernels().distance, {problem, steps, is_signed, type == kFloat64,
                                       with_indices ? elements_of<int64_t>(indices) : nullptr});
  });
  return {distances, indices};
}

template <const Dtype& Type>
Tensor distances(const Tensor& input, const Reals& spacing, bool is_signed) {
  return std::get<0>(measure_distances(input, spacing, is_signed, false, Type));
}

template <const Dtype& Type>
Pair distances_with_indices(const Tensor& input, const Reals& spacing, bool is_signed) {
  return measure_distances(input, spacing, is_signed, true, Type);
}

// The indices are (3, D, H, W), or empty.
Pair nearest_background(const Tensor& mask, const Reals& spacing, bool with_indices) {
  Call call("mask", mask);
  const auto [d, h, w] = call.single_volume().size;
  VOLOPS_CHECK(
      mask.dtype.bytes == 1 && is_dense(mask, false) && greater(d, greater(h, w)) <= 1 << 29,
      "mask must be contiguous bytes, with at most 2^29 along each axis");
  spacing_of(spacing);
  const Tensor distances = call.allocate({d, h, w}, kFloat64),
               indices = call.allocate_shape({3 * with_indices, d, h, w}, kInt32);
  call.run(call.cpu_only().nearest_background,
           {call.problem(distances),
            {spacing[0], spacing[1], spacing[2]},
            with_indices ? elements_of<int32_t>(indices) : nullptr});
  return {distances, indices};
}

Pair components(const Tensor& input, int64_t connectivity) {
  Call call("input", input);
  const Triple size = labels_of(call).size;
  const int reach = reach_of(connectivity);
  const bool is_large = double(size[0]) * double(size[1]) * double(size[2]) >= 0x1p31;
  const Tensor numbers = call.allocate(size, is_large ? kInt64 : kInt32),
               counts = allocate_table(call, {}, kInt64);
  produce(call, numbers, [&](const Problem& problem) {
    call.run(call.kernels().components, {problem, ComponentsJob::kNumber, reach, 0,
                                         is_large ? 8 : 4, elements_of<int64_t>(counts)});
  });
  return {numbers, counts};
}

Tensor clean(const Tensor& input, ComponentsJob::Task task, int64_t amount, int64_t connectivity) {
  Call call("input", input);
  const int reach = reach_of(connectivity);
  return produce(call, call.allocate(labels_of(call).size), [&](const Problem& problem) {
    call.run(call.kernels().components,
             {problem, task, reach, amount, problem.dtype.bytes, nullptr});
  });
}

Tensor keep_largest(const Tensor& input, int64_t count, int64_t connectivity) {
  VOLOPS_CHECK(count >= 0, "count must be at least 0, got ", count);
  return clean(input, ComponentsJob::kKeepLargest, count, connectivity);
}

Tensor remove_small(const Tensor& input, int64_t min_size, int64_t connectivity) {
  VOLOPS_CHECK(min_size >= 0, "min_size must be at least 0, got ", min_size);
  return clean(input, ComponentsJob::kRemoveSmall, min_size, connectivity);
}

Tensor fill_holes(const Tensor& input, int64_t connectivity) {
  return clean(input, ComponentsJob::kFillHoles, 0, connectivity);
}

Array alike(const Call& call, const char* name, const Tensor& tensor) {
  call.check_shape(name, tensor, call.source_size());
  return array_of(tensor);
}

Tensor keep_seeded(const Tensor& input, const Tensor& seeds, int64_t connectivity) {
  Call call("input", input);
  const int reach = reach_of(connectivity);
  const Array marks = alike(call, "seeds", seeds);
  VOLOPS_CHECK(marks.dtype == kBool, "seeds must have dtype bool");
  return produce(call, call.allocate(labels_of(call).size), [&](const Problem& problem) {
    call.run(call.kernels().components, {problem, ComponentsJob::kKeepSeeded, reach, 0,
                                         problem.dtype.bytes, nullptr, marks.view});
  });
}

std::array<Tensor, 8> statistics(const Tensor& labels, std::optional<Tensor> image,
                                 int64_t num_labels) {
  Call call("labels", labels, false);
  labels_of(call);
  const Array values = image ? alike(call, "image", *image) : Array{};
  check_rows(num_labels, call.batch() * call.channels());
  const auto column = [&](Dtype type) { return allocate_table(call, {num_labels}, type); };
  const auto triples = [&](Dtype type) { return allocate_table(call, {num_labels, 3}, type); };
  constexpr Dtype kWhole = kInt64, kReal = kFloat64;
  const Tensor count = column(kWhole), start = triples(kWhole), stop = triples(kWhole),
               centroid = triples(kReal), mean = column(kReal), deviation = column(kReal),
               lowest = column(kReal), highest = column(kReal);
  produce(call, count, [&](const Problem& problem) {
    const auto whole = elements_of<int64_t>;
    const auto real = elements_of<double>;
    call.run(call.kernels().statistics,
             {problem,
              num_labels,
              values,
              {whole(count), whole(start), whole(stop), real(centroid), real(mean), real(deviation),
               real(lowest), real(highest)}});
  });
  return {count, start, stop, centroid, mean, deviation, lowest, highest};
}

// A row of LabelSums for each label from `first_label` on.
Tensor label_sums(const Tensor& labels, const Tensor& image, int64_t first_label,
                  int64_t num_labels, const std::string& task_name, std::optional<Tensor> centres) {
  using Job = LabelSumsJob;
  Call call("labels", labels);
  call.single_volume();
  const Array values = alike(call, "image", image);
  check_rows(num_labels, 1);
  VOLOPS_CHECK(first_label > -kLongestAxis && first_label < kLongestAxis,
               "first_label must be within 2^48 of 0, got ", first_label);
  const Job::Task task = named<Job::Task>(
      "task", task_name,
      {{"moments", Job::kMoments}, {"squares", Job::kSquares}, {"extremes", Job::kExtremes}});
  VOLOPS_CHECK(task != Job::kSquares || (centres && centres->dtype == kFloat64 &&
                                         sizes_of(*centres) == Ints{num_labels} &&
                                         (num_labels == 1 || centres->stride[0] == 1)),
               "centres must be contiguous float64, with a value for each label");
  const Tensor sums =
      call.allocate_shape({num_labels, sizeof(LabelSums) / sizeof(double)}, kFloat64);
  call.run(call.cpu_only().label_sums,
           {call.problem(sums), task, first_label, num_labels, values,
            centres ? elements_of<double>(*centres) : nullptr, elements_of<LabelSums>(sums)});
  return sums;
}

// Grows the markers in `labels` into the voxels that are free. `steps` has three for each
// neighbour.
std::array<Tensor, 0> watershed(const Tensor& image, const Tensor& labels, const RawTensor& is_free,
                                const Ints& steps) {
  Call call("image", image);
  const Triple size = call.single_volume().size;
  call.check_shape("labels", labels, size);
  call.check_shape("is_free", is_free, size);
  VOLOPS_CHECK(is_dense(image, false) && is_dense(labels, false) && is_dense(is_free, false) &&
                   is_free.dtype == kBool && numel_of(image) <= INT32_MAX,
               "operands must be contiguous, with under 2^31 voxels, and is_free must be bool");
  for (const int64_t step : steps)
    VOLOPS_CHECK(step > -1024 && step < 1024, "steps must be under 1024 voxels, got ", step);
  call.run(call.cpu_only().watershed,
           {call.problem(labels), labels.dtype.bytes, elements_of<uint8_t>(is_free), steps.data(),
            int64_t(steps.size() / 3)});
  return {};
}

using Scores = std::array<Tensor, 5>;

Scores compare(Call& call, const Tensor& target, int64_t num_labels, const MetricsRule& rule) {
  const Array other = alike(call, "target", target);
  check_rows(num_labels, call.batch() * call.channels());
  const auto column = [&] { return allocate_table(call, {num_labels}, kFloat64); };
  const Tensor dice = column(), hausdorff = column(), ranked = column(), average = column(),
               near = column();
  produce(call, dice, [&](const Problem& problem) {
    const auto real = elements_of<double>;
    call.run(call.kernels().metrics,
             {problem,
              num_labels,
              other,
              rule,
              {real(dice), real(hausdorff), real(ranked), real(average), real(near)}});
  });
  return {dice, hausdorff, ranked, average, near};
}

Scores metrics(const Tensor& prediction, const Tensor& target, const Reals& spacing,
               int64_t num_labels, double percentile, double tolerance) {
  Call call("prediction", prediction, false);
  return compare(call, target, num_labels,
                 metrics_rule(labels_of(call), spacing, percentile, tolerance));
}

Scores metrics_by_label(const Tensor& prediction, const Tensor& target, const Reals& spacing,
                        int64_t num_labels, double percentile, const Tensor& tolerances) {
  Call call("prediction", prediction, false);
  MetricsRule rule = metrics_rule(labels_of(call), spacing, percentile, 0);
  const int64_t *const size = tolerances.size, *const stride = tolerances.stride;
  VOLOPS_CHECK(tolerances.dims == 3 && tolerances.dtype.floating() && size[0] >= call.batch() &&
                   size[1] == call.channels() && size[2] == num_labels,
               "tolerances must be floats of shape (N, C, ", num_labels, "), got ",
               sizes_of(tolerances));
  rule.by_label = {
      elements_of<char>(tolerances), tolerances.dtype, {stride[0], stride[1], stride[2]}};
  return compare(call, target, num_labels, rule);
}

template <const Dtype& Type>
void add_distances(Registry& ops, const std::string& name) {
  const std::string arguments = "(Tensor input, float[] spacing, bool is_signed=False) -> ";
  ops.add<&distances<Type>>(name, arguments + "Tensor");
  ops.add<&distances_with_indices<Type>>(name + "_with_indices", arguments + "(Tensor, Tensor)");
}

}  // namespace

void add_region_ops(Registry& ops) {
  add_distances<kFloat32>(ops, "distance_transform3d");
  add_distances<kFloat64>(ops, "_double_distances3d");
  ops.add<&nearest_background>(
      "_nearest_background3d",
      "(Tensor mask, float[] spacing, bool with_indices) -> (Tensor, Tensor)");
  ops.add<&label_sums>("_label_sums3d",
                       "(Tensor labels, Tensor image, int first_label, int num_labels, str task, "
                       "Tensor? centres) -> Tensor");
  ops.add<&watershed>("_watershed3d",
                      "(Tensor image, Tensor(a!) labels, Tensor(b!) is_free, int[] steps) -> ()");
  ops.add<&keep_seeded>("_keep_seeded3d",
                        "(Tensor input, Tensor seeds, int connectivity) -> Tensor");
  ops.add<&components>("connected_components3d",
                       "(Tensor input, int connectivity=26) -> (Tensor, Tensor)");
  ops.add<&keep_largest>("keep_largest3d",
                         "(Tensor input, int count=1, int connectivity=26) -> Tensor");
  ops.add<&remove_small>("remove_small3d",
                         "(Tensor input, int min_size, int connectivity=26) -> Tensor");
  ops.add<&fill_holes>("fill_holes3d", "(Tensor input, int connectivity=6) -> Tensor");
  ops.add<&statistics>("label_statistics3d",
                       "(Tensor labels, Tensor? image, int num_labels) -> (Tensor, Tensor, Tensor, "
                       "Tensor, Tensor, Tensor, Tensor, Tensor)");
  ops.add<&metrics>(
      "surface_metrics3d",
      "(Tensor prediction, Tensor target, float[] spacing, int num_labels, float percentile=95.0, "
      "float tolerance=1.0) -> (Tensor, Tensor, Tensor, Tensor, Tensor)");
  ops.add<&metrics_by_label>(
      "_surface_metrics_by_label3d",
      "(Tensor prediction, Tensor target, float[] spacing, int num_labels, float percentile, "
      "Tensor tolerances) -> (Tensor, Tensor, Tensor, Tensor, Tensor)");
}

}  // namespace volops
