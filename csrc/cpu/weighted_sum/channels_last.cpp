// Weighted sums on vector voxels: each target adds up all of its terms in one go.
#include "cpu/common/channels_last.h"
#include "cpu/common/prefetch.h"

namespace volops::VOLOPS_ISA::weighted_sum::channels_last {
namespace {

template <class Real>
struct Term {
  int64_t distance;  // in bytes
  Real weight;

  Term within(Term outer) const { return {outer.distance + distance, outer.weight * weight}; }
};

// `divisors` has one for each voxel of the row, unless it is null.
template <class T>
void sum_row(const Problem& problem, const VoxelRow<Term<Sum<T>>>& row, const Sum<T>* divisors,
             Sum<T> common_divisor) {
  using Real = Sum<T>;
  constexpr int kStep = kLanes<Real> * sizeof(T);
  const char* const source = problem.source.data + row.n * problem.source.stride[N] * sizeof(T);
  char* const target = problem.target.data;
  const Slice<Term<Real>> rows = whole(row.rows);
  if (rows.size() == 0)
    return void(
        memset(target + row.first_element * sizeof(T), 0, row.width * row.channels * sizeof(T)));
  row.template for_each_group<kLanes<Real>>([&](int64_t w, int64_t c, auto group,
                                                Slice<Term<Real>> columns,
                                                int64_t element) VOLOPS_INLINE_LAMBDA {
    constexpr int kGroup = group;
    Vector<Real> sum[kGroup] = {};
    with_count(columns.size(), [&](auto count) VOLOPS_INLINE_LAMBDA {
      for (const Term<Real> outer : rows) {
        Vector<Real> line[kGroup] = {};
        for (int t = 0; t < count; ++t) {
          const Term<Real> term = columns.first[t];
          const char* from = source + c * sizeof(T) + term.distance + outer.distance;
          VOLOPS_UNROLL
          for (int v = 0; v < kGroup; ++v) {
            if (v * kStep % 64 == 0) fetch_ahead(from + v * kStep);
            const Vector<Real> product = term.weight * load_promoted<T>(from + v * kStep);
            line[v] = t == 0 ? product : line[v] + product;
          }
        }
        VOLOPS_UNROLL
        for (int v = 0; v < kGroup; ++v) sum[v] += outer.weight * line[v];
      }
    });
    char* const to = target + element * sizeof(T);
    fetch_ahead<kGroup * kStep>(to);
    VOLOPS_UNROLL
    for (int v = 0; v < kGroup; ++v)
      store_rounded<T>(to + v * kStep, divisors ? sum[v] / (common_divisor * divisors[w]) : sum[v]);
  });
}

template <class T>
void sum_voxels(Context& context, const Problem& problem, const LinearRule& rule, bool transposed) {
  using Real = Sum<T>;
  const bool divides = !transposed && rule.averages();
  const bool limits = !transposed && !divides && !rule.has(LinearAxis::kFilter);
  std::vector<Real> divisors[3];
  for_each_voxel_row<Term<Real>>(
      context, problem,
      [&](int axis, int64_t i, std::vector<Term<Real>>& terms) {
        const LinearAxis& along = rule.axis[axis];
        const int64_t first = terms.size();
        along.terms(i, transposed).for_each([&](int64_t term) {
          terms.push_back({term * problem.source.stride[D + axis] * problem.dtype.bytes,
                           along.weight<Real>(i, term, transposed)});
        });
        if (limits)
          limit_sum_to_one(terms.size() - first,
                           [&](int64_t t) -> Real& { return terms[first + t].weight; });
        if (divides) divisors[axis].push_back(along.divisor<Real>(i));
      },
      [&](const VoxelRow<Term<Real>>& row) {
        if (limits)
          limit_sum_to_one(row.rows.size(), [&](int64_t t) -> Real& { return row.rows[t].weight; });
        sum_row<T>(problem, row, divides ? divisors[2].data() : nullptr,
                   divides ? divisors[0][row.d] * divisors[1][row.h] : 1);
      });
}

}  // namespace

// Asks for more than a vector of any instruction set, so that all of them choose alike.
Verdict supports(const LinearJob& job) {
  return has_vector_voxels(job, 16) &
         needs(!job.rule.has_long_sums(job.transposed), "sums of at most 64 terms");
}

void run(Context& context, const LinearJob& job) {
  with_float(job.dtype, [&](auto value) {
    sum_voxels<decltype(value)>(context, job, job.rule, job.transposed);
  });
}

}  // namespace volops::VOLOPS_ISA::weighted_sum::channels_last
