// The coefficients of the B-spline through a volume's voxels: for each of its poles, a recursive
// filter forwards and backwards along each line (Unser, Aldroubi and Eden, 1991). A pole takes 9
// operations for a voxel and axis. The order of those is SciPy's.
#include <algorithm>

#include "cpu/common/line_buffers.h"

namespace volops::VOLOPS_ISA::interpolate::spline_prefilter {
namespace {

// From order 2 on. Orders 2 and 3 have one each.
constexpr double kPoles[][2] = {{-0.17157287525380990240},
                                {-0.26794919243112270647},
                                {-0.36134122590022017709, -0.013725429297339121360},
                                {-0.43057534709997379185, -0.043096288203264653823}};

struct Recursion {
  double pole, gain, pole_across;
  Border border;  // one of the two mirror images, or wrapped
  Prefiltering start;
};

// Filters `Count` neighbouring vectors or numbers of a strip, whose recursions hide each other's
// latency.
template <class V, int Count>
void filter(Strip strip, int64_t first_line, const Recursion& recursion) {
  const double pole = recursion.pole, gain = recursion.gain, across = recursion.pole_across;
  const bool wraps = recursion.border == Border::kWrap,
             repeats_ends = recursion.border == Border::kSymmetric;
  const int64_t last = strip.length - 1;
  const auto place = [=](int64_t i, int k) {
    return strip[i] + first_line + k * sizeof(V) / sizeof(double);
  };
  const auto at = [=](int64_t i, int k) { return load<V>(place(i, k)); };
  const auto gained = [=](int64_t i, int k) { return at(i, k) * gain; };
  const auto for_each = [](auto f) VOLOPS_INLINE_LAMBDA {
    VOLOPS_UNROLL
    for (int k = 0; k < Count; ++k) f(k);
  };
  V state[Count];
  // Adds term(i, k) * pole^i from i = 1 on, and gives the next power.
  const auto add_series = [&](int64_t end, auto term) VOLOPS_INLINE_LAMBDA {
    double power = pole;
    for (int64_t i = 1; i < end; ++i, power *= pole)
      for_each([&](int k) { state[k] += power * term(i, k); });
    return power;
  };
  // Each direction starts from its sum over all that lies before the line.
  if (wraps) {
    for_each([&](int k) { state[k] = gained(0, k); });
    const double power =
        add_series(last + 1, [&](int64_t i, int k) { return gained(last + 1 - i, k); });
    for_each([&](int k) { state[k] /= 1 - power; });
  } else {
    const auto with_image = [&](int64_t i, int k) {
      return gained(i, k) + across * gained(last - i, k);
    };
    for_each([&](int k) { state[k] = with_image(0, k); });
    const double power = add_series(last, with_image), echo = 1 - across * across;
    for_each([&](int k) {
      // An older SciPy takes the sum so far for the first voxel.
      const bool is_exact = recursion.start == Prefiltering::kExact;
      const V sum =
          state[k] + power * (gained(last, k) + across * (is_exact ? gained(0, k) : state[k]));
      state[k] = !repeats_ends
                     ? state[k] / echo
                     : gained(0, k) + (is_exact ? sum * pole / echo : sum * (pole / echo));
    });
  }
  for_each([&](int k) { store(place(0, k), state[k]); });
  for (int64_t i = 1; i <= last; ++i)
    for_each([&](int k) { store(place(i, k), state[k] = gained(i, k) + pole * state[k]); });
  const double power =
      wraps ? add_series(last + 1, [&](int64_t i, int k) { return at(i - 1, k); }) : pole;
  for_each([&](int k) {
    state[k] = wraps || repeats_ends
                   ? state[k] * (pole / (power - 1))
                   : (pole * at(last - 1, k) + state[k]) * pole / (pole * pole - 1);
    store(place(last, k), state[k]);
  });
  for (int64_t i = last - 1; i >= 0; --i)
    for_each([&](int k) { store(place(i, k), state[k] = pole * (state[k] - at(i, k))); });
}

void filter_strip(Strip strip, const Recursion& recursion) {
  int64_t line = 0;
  const auto take = [&](auto value, auto count) {
    constexpr int kLines = count * sizeof(value) / sizeof(double);
    for (; line + kLines <= strip.pitch; line += kLines)
      filter<decltype(value), count>(strip, line, recursion);
  };
  take(Vector<double>{}, Constant<6>{});
  take(Vector<double>{}, Constant<2>{});
  take(Vector<double>{}, Constant<1>{});
  take(double{}, Constant<1>{});
}

LinePass pass_along(int a, const SplineAxis& axis, Prefiltering start) {
  const Border border = axis.border == Border::kReplicate ? Border::kSymmetric : axis.border;
  std::vector<Recursion> recursions;
  for (int p = 0; p < axis.order / 2; ++p) {
    const double pole = kPoles[axis.order - 2][p];
    const double across = std::pow(pole, double(axis.length - (border != Border::kSymmetric)));
    recursions.push_back({pole, 1, across, border, start});
    recursions[0].gain *= (1 - pole) * (1 - 1 / pole);
  }
  return {{a}, [=](Strip strip) {
            for (const Recursion& recursion : recursions) filter_strip(strip, recursion);
            return strip;
          }};
}

// Copies the source to the middle of the target, with its border or the fill around it.
void extend(const Context& context, const InterpolationJob& job) {
  const View &source = job.source, &target = job.target;
  const SplineAxis* const axis = job.rule.axis;
  // As in np.pad, the fill takes the input's dtype.
  const double fill = job.dtype == kFloat32 ? float(job.rule.fill) : job.rule.fill;
  for_each_row(context, target, [&](int64_t, int64_t, int64_t d, int64_t h) {
    double* const row =
        reinterpret_cast<double*>(target.data) + target.offset<int64_t>(0, 0, d, h, 0);
    d = voxel_at(axis[0].border, d - axis[0].padding, source.size[D]);
    h = voxel_at(axis[1].border, h - axis[1].padding, source.size[H]);
    if (d < 0 || h < 0) return void(std::fill_n(row, target.size[W], fill));
    const int64_t padding = axis[2].padding, width = source.size[W];
    double* const middle = row + padding;
    read_doubles({source, job.dtype}, source.offset<int64_t>(0, 0, d, h, 0), source.stride[W],
                 width, middle);
    const bool fills = axis[2].border == Border::kZeros;
    std::fill_n(row, padding, fills ? fill : middle[0]);
    std::fill_n(middle + width, padding, fills ? fill : middle[width - 1]);
  });
}

}  // namespace

void run(Context& context, const InterpolationJob& job) {
  std::vector<LinePass> passes;
  for (int a = 0; a < 3; ++a) {
    const SplineAxis& axis = job.rule.axis[a];
    if (axis.order > 1 && axis.length > 1 && job.rule.prefilter != Prefiltering::kNone)
      passes.push_back(pass_along(a, axis, job.rule.prefilter));
  }
  if (passes.empty()) passes.push_back({{1}, [](Strip strip) { return strip; }});
  const Array source{job.source, job.dtype}, target{job.target, job.target_dtype};
  const bool pads = job.rule.axis[2].padding;
  if (pads) extend(context, job);
  filter_lines(context, pads ? target : source, target, passes);
}

}  // namespace volops::VOLOPS_ISA::interpolate::spline_prefilter
