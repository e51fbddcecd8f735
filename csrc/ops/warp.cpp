// The warp family's ops: checks their coordinates, and generates their schemas and entry points.
#include "geometry/tricubic.h"
#include "geometry/warp_ops.h"
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

using OptionalTensor = std::optional<Tensor>;

Array coordinates(const char* name, const Tensor& tensor, const Ints& shape) {
  VOLOPS_CHECK(sizes_of(tensor) == shape, name, " must have shape ", shape, ", got ",
               sizes_of(tensor));
  const Array array = array_of(tensor);
  VOLOPS_CHECK(array.dtype.floating(), name, " must have a floating dtype, got ", tensor.dtype);
  return array;
}

// A grid's (N, D, H, W, xyz) as (N, zyx, D, H, W).
View as_field(const View& grid, int bytes) {
  const int64_t *size = grid.size, *stride = grid.stride;
  return {grid.data + 2 * stride[4] * bytes,
          {size[0], 3, size[1], size[2], size[3]},
          {stride[0], -stride[4], stride[1], stride[2], stride[3]}};
}

WarpRule grid_rule(const Call& call, const Volume& in, const Tensor& grid, const std::string& mode,
                   const std::string& padding_mode, bool align_corners, double fill) {
  VOLOPS_CHECK(grid.dims == 5, "grid must be (N, D, H, W, 3), got shape ", sizes_of(grid));
  const Triple out{grid.size[1], grid.size[2], grid.size[3]};
  WarpRule rule{};
  rule.field = coordinates("grid", grid, {call.batch(), out[0], out[1], out[2], 3});
  rule.is_grid = true;
  rule.align_corners = align_corners;
  if (numel_of(grid) > 0) rule.field.view = as_field(rule.field.view, rule.field.dtype.bytes);
  return warp_rule(rule, in, out, mode, padding_mode, fill);
}

WarpRule matrix_rule(const Call& call, const Volume& in, OptionalTensor matrix,
                     OptionalTensor displacement, const Ints& size, const std::string& mode,
                     const std::string& padding_mode, double fill) {
  const Triple out = per_axis("size", size, 0, kLongestAxis);
  WarpRule rule{};
  if (matrix) rule.matrix = coordinates("matrix", *matrix, {call.batch(), 3, 4});
  if (displacement)
    rule.field =
        coordinates("displacement", *displacement, {call.batch(), 3, out[0], out[1], out[2]});
  return warp_rule(rule, in, out, mode, padding_mode, fill);
}

// Scratch for the spline coefficients of a volume, or for their gradient.
Array coefficients_like(Call& call, const View& volume, Dtype dtype) {
  const Dtype real = dtype.sum_bytes() == 8 ? kFloat64 : kFloat32;
  VOLOPS_CHECK(double(volume.size[N] * volume.size[C]) * double(volume.voxels()) < 0x1p58,
               "input must hold under 2^58 elements for a spline");
  return {View::dense(call.scratch(volume.numel() * real.bytes), volume.size, false), real};
}

// A spline samples its coefficients in the input's place.
WarpJob sampling_job(Call& call, const Problem& problem, const WarpRule& rule) {
  if (rule.sampler != WarpRule::kSpline) return {problem, rule, problem.dtype};
  const auto [view, dtype] = coefficients_like(call, problem.source, problem.dtype);
  call.run(call.kernels().prefilter, {{problem.dtype, false, problem.source, view},
                                      dtype,
                                      rule.border,
                                      spline_level(rule),
                                      false});
  return {{dtype, problem.channels_last, view, problem.target}, rule, problem.dtype};
}

void spread(Call& call, const Problem& problem, const WarpRule& rule) {
  const Table<WarpJob>& table = call.kernels().warp_backward;
  if (rule.sampler != WarpRule::kSpline) return call.run(table, {problem, rule, problem.dtype});
  const auto [view, dtype] = coefficients_like(call, problem.target, problem.dtype);
  call.run(table, {{problem.dtype, false, problem.source, view}, rule, dtype});
  call.run(
      call.kernels().prefilter,
      {{dtype, problem.channels_last, view, problem.target}, problem.dtype, rule.border, 0, true});
}

template <auto MakeRule>
struct WarpOp;

template <class... Args, WarpRule (*MakeRule)(const Call&, const Volume&, Args...)>
struct WarpOp<MakeRule> {
  // `axes` takes derivatives by the coordinates, as in WarpRule::differentiated. With that, each
  // private op's derivatives are made of the three.
  static void add(Registry& ops, const std::string& name, const std::string& args) {
    ops.add<&forward>(name, "(Tensor input, " + args + ") -> Tensor");
    ops.add<&derivative>("_" + name + "_derivative",
                         "(Tensor input, int axes, " + args + ") -> Tensor");
    ops.add<&backward>(
        "_" + name + "_backward",
        "(Tensor grad, SymInt[] input_size, bool channels_last, int axes, " + args + ") -> Tensor");
    ops.add<&slopes>("_" + name + "_slopes",
                     "(Tensor input, Tensor grad, int axes, " + args + ") -> Tensor");
  }

 private:
  static WarpRule rule_for(const Call& call, const Tensor& source, const Volume& in, int64_t axes,
                           Args... args) {
    VOLOPS_CHECK(source.dims == 5, "input must be (N, C, D, H, W), got shape ", sizes_of(source));
    WarpRule rule = MakeRule(call, in, args...);
    const int64_t most = rule.copies() ? 0 : rule.has_taps() ? 511 : 7;
    VOLOPS_CHECK(axes >= 0 && axes <= most, "axes must be from 0 to ", most, " in this mode, got ",
                 axes);
    rule.differentiated = axes;
    if (axes) rule.drop_wild_fill();
    return rule;
  }

  static Triple size_of(const WarpRule& rule) { return {rule.out[0], rule.out[1], rule.out[2]}; }

  static Tensor forward(const Tensor& input, Args... args) { return derivative(input, 0, args...); }

  static Tensor derivative(const Tensor& input, int64_t axes, Args... args) {
    Call call("input", input);
    const WarpRule rule = rule_for(call, input, call.volume(), axes, args...);
    return produce(call, call.allocate(size_of(rule)), [&](const Problem& problem) {
      call.run(call.kernels().warp, sampling_job(call, problem, rule));
    });
  }

  static Tensor backward(const Tensor& grad, const Ints& input_size, bool channels_last,
                         int64_t axes, Args... args) {
    Call call("grad", grad, channels_last);
    const Volume volume = call.volume(input_size);
    const WarpRule rule = rule_for(call, grad, volume, axes, args...);
    check_gradient(call, grad, volume, size_of(rule));
    if (numel_of(grad) == 0) return call.zeros(volume.size);
    return produce(call, call.allocate(volume.size),
                   [&](const Problem& problem) { spread(call, problem, rule); });
  }

  // Has the shape of a grid or a displacement, and is float64 if the input or a coordinate is.
  static Tensor slopes(const Tensor& input, const Tensor& grad, int64_t axes, Args... args) {
    Call call("input", input, false);
    const Volume volume = call.volume();
    WarpRule rule = rule_for(call, input, volume, axes, args...);
    rule.drop_wild_fill();
    check_gradient(call, grad, volume, size_of(rule));
    VOLOPS_CHECK(grad.dtype == input.dtype, "grad must have the input's dtype");
    const auto [d, h, w] = size_of(rule);
    const Tensor sums = call.allocate_shape(
        rule.is_grid ? Ints{call.batch(), d, h, w, 3} : Ints{call.batch(), 3, d, h, w},
        rule.in_double ? kFloat64 : kFloat32);
    produce(call, sums, [&](Problem problem) {
      if (rule.is_grid) problem.target = as_field(problem.target, sums.dtype.bytes);
      call.run(call.kernels().warp_slopes,
               {sampling_job(call, problem, rule), array_of(grad).view});
    });
    if (rule.in_double == rule.has_double_operand(volume.dtype)) return sums;
    return call.narrowed(sums);  // a long axis must not change the dtype
  }
};

}  // namespace

void add_warp_ops(Registry& ops) {
  WarpOp<grid_rule>::add(ops, "grid_sample3d",
                         "Tensor grid, str mode='bilinear', str padding_mode='zeros', bool "
                         "align_corners=False, float fill=0.0");
  WarpOp<matrix_rule>::add(ops, "warp3d",
                           "Tensor? matrix, Tensor? displacement, SymInt[] size, str "
                           "mode='linear', str padding_mode='zeros', float fill=0.0");
}

}  // namespace volops
