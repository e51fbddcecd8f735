// Statistics of each label, by integer atomics. A thread adds up each run in a piece of a row
// first.
#include "cuda/common/fixed_point.h"
#include "cuda/regions/each_volume.h"

namespace volops::cuda::regions::label_statistics {
namespace {

struct Tally {
  Extent extent;
  int64_t highest, negated_lowest, has_nan;
};

// Numbers as integers in the same order, and back. None is as low as INT64_MIN.
VOLOPS_HD int64_t reordered(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

struct Runs {
  Labels labels;
  Array image;
  Pieces pieces;
  int64_t rows;

  // Calls f(row of the table, first voxel, length).
  template <class F>
  VOLOPS_HD void for_each(int64_t thread, F f) const {
    pieces.for_each_run(
        thread, [&](const Voxel& p) { return row_of(labels(p), labels.dtype, rows); },
        [&](const Voxel& p, int64_t length, int64_t label) {
          if (label >= 0) f(labels.volume(p) * rows + label, p, length);
        });
  }
  VOLOPS_HD double value(const Voxel& p, int64_t i) const {
    return value_of(
        load_bits(image.view.data, image.dtype.bytes, p.moved(2, p.w + i).in(image.view)),
        image.dtype);
  }
};

struct Prepare {
  Tally* tallies;

  VOLOPS_HD void operator()(int64_t row) const { tallies[row] = {{}, INT64_MIN, INT64_MIN, 0}; }
};

struct CountRuns {
  Runs runs;
  Tally* tallies;

  VOLOPS_HD void operator()(int64_t thread) const {
    runs.for_each(thread, [&](int64_t row, const Voxel& p, int64_t length) {
      Tally& tally = tallies[row];
      tally.extent.merge(
          Extent::of_run(runs.labels.view, p.d, p.h, {p.w, p.w + length}),
          [](int64_t& mine, int64_t theirs) { atomic_add(&mine, theirs); },
          [](int64_t& mine, int64_t theirs) { raise_to(&mine, theirs); });
      for (int64_t i = 0; runs.image.view.data && i < length; ++i) {
        const double value = runs.value(p, i);
        raise_to(&tally.has_nan, int64_t(value != value));
        raise_to(&tally.highest, reordered(bit_cast<int64_t>(value)));
        raise_to(&tally.negated_lowest, reordered(bit_cast<int64_t>(-value)));
      }
    });
  }
};

// Sums the values, or once their sums are known, their squared distances from the mean.
struct SumRuns {
  Runs runs;
  const Tally* tallies;
  const double* sums;
  FixedPoint<double> fixed;

  VOLOPS_HD void operator()(int64_t thread) const {
    runs.for_each(thread, [&](int64_t row, const Voxel& p, int64_t length) {
      const double mean = sums ? sums[row] / double(tallies[row].extent.count) : 0;
      double sum = 0;
      for (int64_t i = 0; i < length; ++i) {
        const double moved = runs.value(p, i) - mean;
        sum += sums ? moved * moved : moved;
      }
      fixed.take(row, sum);
    });
  }
};

struct Finish {
  StatisticsJob job;
  const Tally* tallies;

  VOLOPS_HD void operator()(int64_t row) const {
    const Tally& tally = tallies[row];
    const Statistics& results = job.results;
    tally.extent.write(job.source, results, row);
    const double count = double(tally.extent.count);
    const bool known = count && job.image.view.data && !tally.has_nan;
    results.mean[row] = known ? results.mean[row] / count : NAN;
    results.deviation[row] = known ? std::sqrt(results.deviation[row] / count) : NAN;
    results.lowest[row] = known ? 0 - bit_cast<double>(reordered(tally.negated_lowest)) : NAN;
    results.highest[row] = known ? 0 + bit_cast<double>(reordered(tally.highest)) : NAN;
  }
};

}  // namespace

void run(Context& context, const StatisticsJob& job) {
  const int64_t rows = job.source.size[N] * job.source.size[C] * job.rows;
  const Runs runs{{job.source, job.dtype}, job.image, Pieces(job.source), job.rows};
  Tally* const tallies = scratch_array<Tally>(context, rows);
  launch(context, rows, Prepare{tallies});
  launch(context, runs.pieces.count(), CountRuns{runs, tallies});
  const auto add_up = [&](double* result, const double* sums) {
    const Problem sum{kFloat64, false, job.source, View::dense(result, {1, 1, 1, 1, rows}, false)};
    sum_in_any_order<double>(context, sum, [&](const auto& fixed) {
      launch(context, runs.pieces.count(), SumRuns{runs, tallies, sums, fixed});
    });
  };
  if (job.image.view.data) {
    add_up(job.results.mean, nullptr);
    add_up(job.results.deviation, job.results.mean);
  }
  launch(context, rows, Finish{job, tallies});
}

}  // namespace volops::cuda::regions::label_statistics
