// The coefficients of the cubic B-spline through a volume's voxels: a recursive filter forwards and
// backwards along each line (Unser, Aldroubi and Eden, 1991), at 9 operations for a voxel and axis.
// The order of those is SciPy's.
#include <algorithm>

#include "cpu/common/as_float64.h"
#include "cpu/common/line_buffers.h"

namespace volops::VOLOPS_ISA::interpolate::spline_prefilter {
namespace {

constexpr double kPole = -0.26794919243112270647, kGain = (1 - kPole) * (1 - 1 / kPole);

struct Ends {
  bool are_repeated;  // in the line's mirror image
  bool start_exactly;
  double pole_across;
};

// Filters `Count` neighbouring vectors or numbers of a strip, whose recursions hide each other's
// latency.
template <class V, int Count>
void filter(Strip strip, int64_t first_line, Ends ends) {
  const double pole_across = ends.pole_across;
  const int64_t last = strip.length - 1;
  const auto place = [=](int64_t i, int k) {
    return strip[i] + first_line + k * sizeof(V) / sizeof(double);
  };
  const auto at = [=](int64_t i, int k) { return load<V>(place(i, k)); };
  const auto gained = [=](int64_t i, int k) { return at(i, k) * kGain; };
  const auto for_each = [](auto f) VOLOPS_INLINE_LAMBDA {
    VOLOPS_UNROLL
    for (int k = 0; k < Count; ++k) f(k);
  };
  // The forward filter starts from its sum over the line and the mirror image.
  V state[Count];
  for_each([&](int k) { state[k] = gained(0, k) + pole_across * gained(last, k); });
  double power = kPole;
  for (int64_t i = 1; i < last; ++i, power *= kPole)
    for_each(
        [&](int k) { state[k] += power * (gained(i, k) + pole_across * gained(last - i, k)); });
  const double echo = 1 - pole_across * pole_across;
  for_each([&](int k) {
    const auto with_last_term = [&](V first) {
      return state[k] + power * (gained(last, k) + pole_across * first);
    };
    // An older SciPy takes the sum so far for the first voxel, which shows on a short axis.
    state[k] = !ends.are_repeated   ? state[k] / echo
               : ends.start_exactly ? gained(0, k) + with_last_term(gained(0, k)) * kPole / echo
                                    : gained(0, k) + with_last_term(state[k]) * (kPole / echo);
    store(place(0, k), state[k]);
  });
  for (int64_t i = 1; i <= last; ++i)
    for_each([&](int k) { store(place(i, k), state[k] = gained(i, k) + kPole * state[k]); });
  for_each([&](int k) {
    state[k] = ends.are_repeated
                   ? state[k] * (kPole / (kPole - 1))
                   : (kPole * at(last - 1, k) + state[k]) * kPole / (kPole * kPole - 1);
    store(place(last, k), state[k]);
  });
  for (int64_t i = last - 1; i >= 0; --i)
    for_each([&](int k) { store(place(i, k), state[k] = kPole * (state[k] - at(i, k))); });
}

LinePass pass_along(int a, const SplineAxis& axis, bool starts_exactly) {
  const bool repeats_ends = axis.border == Border::kSymmetric || axis.border == Border::kReplicate;
  const Ends ends{repeats_ends, starts_exactly,
                  std::pow(kPole, double(axis.length - !repeats_ends))};
  return {{a}, [=](Strip strip) {
            int64_t line = 0;
            const auto take = [&](auto value, auto count) {
              constexpr int kLines = count * sizeof(value) / sizeof(double);
              for (; line + kLines <= strip.pitch; line += kLines)
                filter<decltype(value), count>(strip, line, ends);
            };
            take(Vector<double>{}, Constant<6>{});
            take(Vector<double>{}, Constant<2>{});
            take(Vector<double>{}, Constant<1>{});
            take(double{}, Constant<1>{});
            return strip;
          }};
}

// Copies the source to the middle of the target, with its border or the fill around it.
void extend(const Context& context, const CoefficientsJob& job) {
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

void run(Context& context, const CoefficientsJob& job) {
  std::vector<LinePass> passes;
  for (int a = 0; a < 3; ++a) {
    const SplineAxis& axis = job.rule.axis[a];
    if (axis.order == 3 && axis.length > 1)
      passes.push_back(pass_along(a, axis, job.rule.starts_exactly));
  }
  const Array source{job.source, job.dtype}, target{job.target, kFloat64};
  const bool copies_first = job.rule.axis[2].padding || passes.empty();
  if (copies_first) extend(context, job);
  filter_lines(context, copies_first ? target : source, target, passes);
}

}  // namespace volops::VOLOPS_ISA::interpolate::spline_prefilter
