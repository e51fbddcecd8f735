// Symmetric kernels and box means along lines. A result takes the place of the first value that it
// read, which no later one needs.
#include <algorithm>

#include "cpu/common/line_buffers.h"

namespace volops::VOLOPS_ISA::correlate::one_dimensional {
namespace {

using V = Vector<double>;

// Several sums hide the latency of each. GCC would keep one vector of that length in memory.
struct Sums {
  V a, b, c, d;

  static Sums at(const double* from) {
    const auto part = [=](int i) { return load<V>(from + i * kLanes<double>); };
    return {part(0), part(1), part(2), part(3)};
  }
  Sums operator+(const Sums& other) const {
    return {a + other.a, b + other.b, c + other.c, d + other.d};
  }
  Sums operator*(double weight) const { return {a * weight, b * weight, c * weight, d * weight}; }
  void operator+=(const Sums& other) { *this = *this + other; }
};
constexpr int64_t kCount = 4 * kLanes<double>;
static_assert(kCount <= kSpareValues);

Strip slide(Strip strip, const double* weights, int64_t radius) {
  const Strip results = strip.from(-radius);
  for (int64_t i = 0; i < strip.length * strip.pitch; i += kCount) {
    const auto [a, b, c, d] =
        symmetric_sum(weights, radius, [=](int64_t k) { return Sums::at(strip[k] + i); });
    store(results.values + i, a);
    store(results.values + i + kLanes<double>, b);
    store(results.values + i + 2 * kLanes<double>, c);
    store(results.values + i + 3 * kLanes<double>, d);
  }
  return results;
}

// One sum runs along the whole line, as in SciPy. What rounding leaves in it shows further on.
Strip average(Strip strip, const LineWindow& window) {
  const Strip means = strip.from(-window.before);
  const int64_t size = window.before + 1 + window.after, pitch = strip.pitch;
  double* __restrict const sums = strip[strip.length + window.after];
  std::fill_n(sums, pitch, 0);
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t k = 0; k < pitch; ++k) sums[k] += means[i][k];
  }
  for (int64_t i = 0; i < strip.length; ++i) {
    double* const leaving = means[i];
    const double* const entering = i + 1 < strip.length ? means[i + size] : leaving;
    for (int64_t k = 0; k < pitch; ++k) {
      const double sum = sums[k];
      sums[k] = sum + (entering[k] - leaving[k]);
      leaving[k] = sum / double(size);
    }
  }
  return means;
}

LinePass pass_of(const LineFilter& filter) {
  return {filter, [=](Strip strip) {
            return filter.weights ? slide(strip, filter.weights, filter.before)
                                  : average(strip, filter);
          }};
}

}  // namespace

void run(Context& context, const LineFiltersJob& job) {
  std::vector<LinePass> passes;
  for (int i = 0; i < job.count; ++i) passes.push_back(pass_of(job.filters[i]));
  filter_lines(context, {job.source, job.dtype}, {job.target, job.target_dtype}, passes);
}

void run(Context& context, const CorrelationJob& job) {
  const CorrelationRule& rule = job.rule;
  const LinePass pass =
      pass_of({{rule.axis, rule.radius, rule.radius, rule.border, rule.fill}, rule.weights});
  for (int64_t volume = 0; volume < job.source.size[N] * job.source.size[C]; ++volume) {
    const auto one = [&](View view) {
      view.data += view.offset<int64_t>(volume / view.size[C], volume % view.size[C], 0, 0, 0) *
                   job.dtype.bytes;
      view.size[N] = view.size[C] = 1;
      return Array{view, job.dtype};
    };
    filter_lines(context, one(job.source), one(job.target), {pass});
  }
}

}  // namespace volops::VOLOPS_ISA::correlate::one_dimensional
