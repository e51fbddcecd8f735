// Statistics of each label, in one pass over the runs of each row.
#include "cpu/regions/each_volume.h"

namespace volops::VOLOPS_ISA::regions::label_statistics {
namespace {

// Sums are of the values less the label's first, which keeps the digits of a small variance.
struct Tally {
  Extent extent{};
  double shift = 0, sum = 0, squares = 0, lowest = INFINITY, highest = -INFINITY;

  void add(const Extent& more) {
    extent.merge(
        more, [](int64_t& mine, int64_t theirs) { mine += theirs; },
        [](int64_t& mine, int64_t theirs) { mine = greater(mine, theirs); });
  }

  // Four chains for any instruction set, which also hide the latency of an addition.
  VOLOPS_INLINE void add(const double* values, int64_t count) {
    using V = Vector<double>;
    constexpr int kChains = 4, kVectors = kChains / kLanes<double>;
    if (!extent.count && std::isfinite(values[0])) shift = values[0];
    V sums[kVectors] = {}, squared[kVectors] = {}, low = lowest - V{}, high = highest - V{};
    int64_t i = 0;
    for (; i + kChains <= count; i += kChains) {
      for (int v = 0; v < kVectors; ++v) {
        const V value = load<V>(values + i + v * kLanes<double>), moved = value - shift;
        sums[v] += moved;
        squared[v] += moved * moved;
        low = smaller(value, low);
        high = larger(value, high);
      }
    }
    for (int k = 0; i > 0 && k < kChains; ++k)
      take(sums[k / kLanes<double>][k % kLanes<double>],
           squared[k / kLanes<double>][k % kLanes<double>], low[k % kLanes<double>],
           high[k % kLanes<double>]);
    for (; i < count; ++i)
      take(values[i] - shift, (values[i] - shift) * (values[i] - shift), values[i], values[i]);
  }

  void take(double more, double more_squares, double low, double high) {
    sum += more;
    squares += more_squares;
    lowest = smaller(low, lowest);
    highest = larger(high, highest);
  }

  void add(const Tally& later) {
    if (!later.extent.count) return;
    if (!extent.count) shift = later.shift;
    const double gap = later.shift - shift, count = double(later.extent.count);
    // An infinite sum must not meet a gap of zero.
    const double across = std::isfinite(later.sum) ? gap * (2 * later.sum + count * gap) : 0;
    take(later.sum + count * gap, later.squares + across, later.lowest, later.highest);
    add(later.extent);
  }

  void write(const StatisticsJob& job, int64_t row) const {
    extent.write(job.source, job.results, row);
    const bool known = extent.count && job.image.view.data && squares == squares;
    const double mean = sum / double(extent.count),
                 variance = squares / double(extent.count) - mean * mean;
    job.results.mean[row] = known ? shift + mean : NAN;
    job.results.deviation[row] = known ? std::sqrt(variance < 0 ? 0 : variance) : NAN;
    job.results.lowest[row] = known ? lowest + 0 : NAN;
    job.results.highest[row] = known ? highest + 0 : NAN;
  }
};

class Counter {
 public:
  // Parts do not follow the threads, so neither does the order of a sum. Their tables together
  // take under a byte for each voxel, or else there is one.
  explicit Counter(const StatisticsJob& job)
      : job_(job),
        labels_(job.source, job.dtype),
        image_(job.image.view, job.image.dtype),
        parts_(
            clamp<int64_t>(job.source.voxels() / (job.rows * sizeof(Tally) + (1 << 16)), 1, 16)) {}

  void operator()(int64_t volume, const Threads& threads) {
    labels_.seek(volume, threads);
    if (job_.image.view.data) image_.seek(volume, threads);
    tallies_.assign(parts_ * job_.rows, {});
    threads.share(parts_, [&](int64_t first, int64_t end) {
      for (int64_t part = first; part < end; ++part)
        count({labels_.rows() * part / parts_, labels_.rows() * (part + 1) / parts_},
              &tallies_[part * job_.rows]);
    });
    for (int64_t row = 0; row < job_.rows; ++row) {
      for (int64_t part = 1; part < parts_; ++part)
        tallies_[row].add(tallies_[part * job_.rows + row]);
      tallies_[row].write(job_, volume * job_.rows + row);
    }
  }

 private:
  void count(Range rows, Tally* tallies) const {
    std::vector<LabelRun> runs;
    std::vector<double> values(job_.image.view.data ? labels_.width : 0);
    for (int64_t row = rows.first; row < rows.end; ++row) {
      list_runs(labels_, row, runs);
      if (!values.empty()) {
        with_number(image_.dtype, [&](auto value) {
          using T = decltype(value);
          const T* const from = image_.row<T>(row);
          for (size_t w = 0; w < values.size(); ++w) values[w] = promote(from[w]);
        });
      }
      const int64_t d = row / labels_.height, h = row % labels_.height;
      for (const auto& [voxels, key] : runs) {
        const int64_t label = row_of(key, job_.dtype, job_.rows);
        if (label < 0) continue;
        if (!values.empty()) tallies[label].add(&values[voxels.first], voxels.size());
        tallies[label].add(Extent::of_run(job_.source, d, h, voxels));
      }
    }
  }

  const StatisticsJob& job_;
  Operand labels_, image_;
  const int64_t parts_;
  std::vector<Tally> tallies_;
};

}  // namespace

void run(Context& context, const StatisticsJob& job) {
  for_each_volume(context, job.source, [&] { return Counter(job); });
}

}  // namespace volops::VOLOPS_ISA::regions::label_statistics
