// Kernels and box means along lines. A result takes the place of the first value that it
// read, which no later one needs.
#include <algorithm>
#include <cfloat>

#include "cpu/common/line_buffers.h"
#include "cpu/correlate/sums.h"

namespace volops::VOLOPS_ISA::correlate::one_dimensional {
namespace {

static_assert(Sums::kCount <= kSpareValues);

// SciPy pairs the taps of a kernel that is within rounding of its mirror image times `sign`.
bool mirrors(const double* weights, int64_t last, double sign) {
  for (int64_t k = 0; k < last / 2; ++k) {
    if (std::fabs(weights[k] - sign * weights[last - k]) > DBL_EPSILON) return false;
  }
  return last % 2 == 0;
}

// A sum starts with the tap `start`, and goes on with term(at, k) for each k before that.
template <class Term>
LinePass sliding(const LineFilter& filter, int64_t start, Term term) {
  return {filter,
          [=](Strip strip) {
            const Strip results = strip.from(-filter.before);
            const double* const weights = filter.weights;
            const int64_t end = start;
            for (int64_t i = 0; i < strip.length * strip.pitch; i += Sums::kCount) {
              const auto at = [=](int64_t k) { return Sums::at(results[k] + i); };
              Sums total = at(end) * weights[end];
              for (int64_t k = 0; k < end; ++k) total += term(at, k) * weights[k];
              total.store_to(results.values + i);
            }
            return results;
          },
          true};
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
    const auto step = [&](int64_t k, auto value) {
      using V = decltype(value);
      const V sum = load<V>(sums + k);
      store(sums + k, sum + (load<V>(entering + k) - load<V>(leaving + k)));
      store(leaving + k, sum / double(size));
    };
    int64_t k = 0;
    for (; k + Sums::kStep <= pitch; k += Sums::kStep) step(k, Sums::V{});
    for (; k < pitch; ++k) step(k, double{});
  }
  return means;
}

LinePass pass_of(const LineFilter& filter) {
  if (!filter.weights) return {filter, [=](Strip strip) { return average(strip, filter); }};
  const int64_t last = filter.before + filter.after;
  if (mirrors(filter.weights, last, 1))
    return sliding(filter, last / 2, [=](auto at, int64_t k) { return at(k) + at(last - k); });
  if (mirrors(filter.weights, last, -1))
    return sliding(filter, last / 2, [=](auto at, int64_t k) { return at(k) - at(last - k); });
  return sliding(filter, last, [](auto at, int64_t k) { return at(k); });
}

}  // namespace

void run(Context& context, const LineFiltersJob& job) {
  std::vector<LinePass> passes;
  for (int i = 0; i < job.count; ++i) passes.push_back(pass_of(job.filters[i]));
  filter_lines(context, {job.source, job.dtype}, {job.target, job.target_dtype}, passes);
}

void run(Context& context, const CorrelationJob& job) {
  const CorrelationRule& rule = job.rule;
  std::vector<double> weights;
  for (int k = -rule.radius; k <= rule.radius; ++k) weights.push_back(rule.weights[std::abs(k)]);
  LinePass pass =
      pass_of({{rule.axis, rule.radius, rule.radius, rule.border, rule.fill}, weights.data()});
  pass.rounding = Rounding::kTowardsZero;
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
