// The ops that interpolate one volume with SciPy's arithmetic. They have no derivative.
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

using Reals = std::vector<double>;

Prefiltering prefilter_named(const std::string& name) {
  return named<Prefiltering>("prefilter", name,
                             {{"none", Prefiltering::kNone},
                              {"exact", Prefiltering::kExact},
                              {"inexact", Prefiltering::kInexact}});
}

SplineAxis axis_for(int64_t order, const std::string& padding_mode, int64_t length) {
  VOLOPS_CHECK(order >= 0 && order <= kHighestOrder, "order must be from 0 to 5, got ", order);
  const bool is_bounded = padding_mode == "_bounded", joins_ends = padding_mode == "_joined";
  const Border border =
      is_bounded || joins_ends ? Border::kReflect : border_or_wrap_named(padding_mode);
  return {int(order), border, is_bounded, length, 0, joins_ends};
}

// The last `dims` axes are interpolated, and the others are a stack.
InterpolationRule rule_for(const Call& call, int64_t dims, int64_t order,
                           const std::string& padding_mode, double fill,
                           const std::string& prefilter) {
  VOLOPS_CHECK(dims >= 1 && dims <= 3, "dims must be 1, 2 or 3, got ", dims);
  const Triple size = call.single_volume().size;
  InterpolationRule rule{int(order), {}, fill, prefilter_named(prefilter)};
  for (int a = 0; a < 3; ++a) {
    SplineAxis axis = axis_for(order, padding_mode, size[a]);
    const bool pads = axis.border == Border::kZeros || axis.border == Border::kReplicate;
    if (pads && order > 1 && rule.prefilter != Prefiltering::kNone) axis.padding = kSplinePadding;
    axis.length += 2 * axis.padding;
    rule.axis[a] = a < 3 - dims ? SplineAxis::skipped(size[a]) : axis;
  }
  return rule;
}

// From order 2 on, it reads the coefficients in the input's place.
InterpolationJob job_for(Call& call, const Problem& problem, const InterpolationRule& rule,
                         Dtype type) {
  InterpolationJob job{problem, rule, type};
  if (rule.order < 2) return job;
  const SplineAxis* const axis = rule.axis;
  VOLOPS_CHECK(double(axis[0].length) * double(axis[1].length) * double(axis[2].length) < 0x1p52,
               "input must hold under 2^52 elements for a spline");
  job.dtype = kFloat64;
  job.source = View::dense(nullptr, {1, 1, axis[0].length, axis[1].length, axis[2].length}, false);
  job.source.data = static_cast<char*>(call.scratch(job.source.numel() * sizeof(double)));
  call.run(call.cpu_only().coefficients,
           {{problem.dtype, false, problem.source, job.source}, rule, kFloat64});
  return job;
}

// `output` has any strides and dtype, and may be the input itself.
std::array<Tensor, 0> filter_spline(const Tensor& input, const RawTensor& output, const Ints& axes,
                                    int64_t order, const std::string& padding_mode,
                                    const std::string& prefilter) {
  Call call("input", input);
  const Triple size = call.single_volume().size;
  call.check_shape("output", output, size);
  InterpolationJob job{
      call.problem(output), {int(order), {}, 0, prefilter_named(prefilter)}, output.dtype};
  job.target = array_of(output).view;
  for (const int64_t axis : axes) {
    VOLOPS_CHECK(axis >= 0 && axis < 3, "axes must be 0, 1 or 2, got ", axes);
    job.rule.axis[axis] = axis_for(order, padding_mode, size[axis]);
  }
  call.run(call.cpu_only().coefficients, job);
  return {};
}

Tensor allocate(const Call& call, const Ints& size, Dtype type) {
  return call.allocate(per_axis("size", size, 0, kLongestAxis), type);
}

ZoomJob zoom_job(const InterpolationJob& job, const Reals& scales, const Reals& shifts,
                 bool aligns_edges) {
  VOLOPS_CHECK(scales.size() == 3 && shifts.size() == 3,
               "scales and shifts must have 3 values each");
  ZoomJob zoom{job};
  for (int a = 0; a < 3; ++a) {
    VOLOPS_CHECK(std::isfinite(scales[a]), "scales must be finite, got ", scales[a]);
    zoom.zoom[a] = {scales[a], shifts[a], aligns_edges};
  }
  return zoom;
}

Tensor zoom(const Tensor& input, const Ints& size, const Reals& scales, const Reals& shifts,
            bool aligns_edges, int64_t dims, int64_t order, const std::string& padding_mode,
            double fill, const std::string& prefilter, Dtype type) {
  Call call("input", input);
  const InterpolationRule rule = rule_for(call, dims, order, padding_mode, fill, prefilter);
  return produce(call, allocate(call, size, type), [&](const Problem& problem) {
    call.run(call.cpu_only().zoom,
             zoom_job(job_for(call, problem, rule, type), scales, shifts, aligns_edges));
  });
}

Tensor zoom_labels(const Tensor& labels, const Ints& size, const Reals& scales, int64_t dims) {
  Call call("labels", labels);
  const InterpolationRule rule = rule_for(call, dims, 1, "replicate", 0, "none");
  return produce(call, allocate(call, size, labels.dtype), [&](const Problem& problem) {
    call.run(call.cpu_only().zoom_labels,
             zoom_job({problem, rule, problem.dtype}, scales, {0, 0, 0}, true));
  });
}

// `points` is (dims, *size). It takes the place of the matrix's last rows.
Tensor sample(const Tensor& input, const Ints& size, const Reals& matrix,
              std::optional<Tensor> points, int64_t dims, int64_t order,
              const std::string& padding_mode, double fill, const std::string& prefilter,
              Dtype type) {
  Call call("input", input);
  const InterpolationRule rule = rule_for(call, dims, order, padding_mode, fill, prefilter);
  VOLOPS_CHECK(matrix.size() == 15, "matrix must have 15 values, got ", matrix.size());
  const auto [d, h, w] = per_axis("size", size, 0, kLongestAxis);
  const Ints shape{dims, d, h, w};
  VOLOPS_CHECK(!points || sizes_of(*points) == shape, "points must have shape ", shape, ", got ",
               sizes_of(*points));
  return produce(call, allocate(call, size, type), [&](const Problem& problem) {
    PointsJob job{job_for(call, problem, rule, type)};
    std::memcpy(job.matrix, matrix.data(), sizeof(job.matrix));
    if (points) job.points = array_of(*points);
    call.run(call.cpu_only().points, job);
  });
}

}  // namespace

void add_interpolation_ops(Registry& ops) {
  const std::string rule =
      "int dims, int order, str padding_mode, float fill, str prefilter, ScalarType dtype) "
      "-> Tensor";
  ops.add<&zoom>(
      "_spline_zoom3d",
      "(Tensor input, int[] size, float[] scales, float[] shifts, bool aligns_edges, " + rule);
  ops.add<&filter_spline>("_spline_filter3d",
                          "(Tensor input, Tensor(a!) output, int[] axes, int order, "
                          "str padding_mode, str prefilter) -> ()");
  ops.add<&zoom_labels>("_zoom_labels3d",
                        "(Tensor labels, int[] size, float[] scales, int dims) -> Tensor");
  ops.add<&sample>("_spline_sample3d",
                   "(Tensor input, int[] size, float[] matrix, Tensor? points, " + rule);
}

}  // namespace volops
