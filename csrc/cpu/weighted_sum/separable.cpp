// Weighted sums, one axis at a time: forward, and as the gradient of a sum or a gather.
#include <algorithm>

#include "cpu/weighted_sum/blocks.h"
#include "cpu/weighted_sum/plane_writer.h"
#include "cpu/weighted_sum/weight_table.h"

namespace volops::VOLOPS_ISA::weighted_sum::separable {
namespace {

template <class Real>
class SeparableSum {
 public:
  SeparableSum(const Volumes& source, const Volumes& target, const LinearJob& job)
      : source_(source),
        target_(target),
        dtype_(job.dtype),
        rule_(job.rule),
        transposed_(job.transposed),
        writer_(target, job) {}

  void operator()(const Block& block) {
    source_.seek(block.volume);
    target_.seek(block.volume);
    writer_.seek(block);
    d_.update(rule_.axis[0], transposed_, block.d);
    h_.update(rule_.axis[1], transposed_, block.h);
    if (w_.update(rule_.axis[2], transposed_, block.w)) plan_w();
    for (Plane& plane : planes_) plane.depth = -1;
    const int64_t rows = block.h.size(), length = block.w.size() * channels();

    for (int64_t i = 0; i < block.d.size(); ++i) {
      const int64_t d = block.d.first + i;
      if (!target_.adjacent() || (d_.terms(i) > 0 && !repeats_previous(i))) {
        const Rows sums = writer_.open(d);
        sum_plane(sum_d(i), sums);
        writer_.commit(d, sums);
        continue;
      }
      const Rows output = target_.at(d, block.h.first, block.w.first);
      const int64_t together = target_.dense(block.w) ? rows : 1,
                    bytes = together * length * dtype_.bytes;
      for (int64_t row = 0; row < rows; row += together) {
        d_.terms(i) == 0
            ? memset(output[row], 0, bytes)
            : memcpy(output[row], target_.at(d - 1, block.h.first + row, block.w.first).data,
                     bytes);
      }
    }
  }

 private:
  // An input plane, kept in case it had to be packed or promoted.
  struct Plane {
    int64_t depth;
    Rows rows;
    SumReader reader;
  };

  int64_t channels() const { return source_.channels(); }
  static Rows scratch(Buffer& buffer, int64_t rows, int64_t length) {
    return buffer.rows(rows, length * sizeof(Real));
  }

  // As in the gradient of an average over windows that do not overlap.
  bool repeats_previous(int64_t i) const {
    const int64_t at = d_.starts[i];
    return transposed_ && i > 0 && d_.terms(i) == 1 && d_.terms(i - 1) == 1 &&
           d_.sources[at] == d_.sources[at - 1] && d_.weights[at] == d_.weights[at - 1];
  }

  void plan_w() {
    const int64_t outputs = w_.targets.size(), taps = w_.most_terms;
    if (taps > kMostPlannedTaps) return;
    std::vector<int64_t> sources(outputs * taps, -1);
    for (int64_t o = 0; o < outputs; ++o)
      std::copy_n(w_.sources.begin() + w_.starts[o], w_.terms(o), &sources[o * taps]);
    plan_.build(sources, taps, w_.inputs.size(), channels(), sizeof(Real));
    tap_weights_.assign((plan_.columns().back().first_tap + taps) * kLanes<Real>, 0);
    for (const RowPlan::Column& column : plan_.columns()) {
      plan_.for_each_lane(column, kLanes<Real>, [&](int lane, int64_t o) {
        for (int64_t t = 0; t < w_.terms(o); ++t)
          tap_weights_[(column.first_tap + t) * kLanes<Real> + lane] = w_.weights[w_.starts[o] + t];
      });
    }
  }

  // Writes the sum of weights[t] * line(t) over some lines. Long sums go by halves, to round less.
  template <class Line>
  void sum_lines(Range terms, const Real* weights, Line line, Rows target, int64_t rows,
                 int64_t length, int level = 0) {
    if (terms.size() > kLongestChain) {
      const int64_t middle = terms.first + terms.size() / 2;
      const Rows halves[] = {scratch(halves_[level][0], rows, length),
                             scratch(halves_[level][1], rows, length)};
      const Real ones[] = {1, 1};
      sum_lines({terms.first, middle}, weights, line, halves[0], rows, length, level + 1);
      sum_lines({middle, terms.end}, weights, line, halves[1], rows, length, level + 1);
      return fold_sums(halves, ones, 2, target, rows, length);
    }
    Rows sources[kFoldedAtOnce];
    Real factors[kFoldedAtOnce];
    int used = 0, spare = 0;
    for (int64_t t = terms.first; t < terms.end; ++t) {
      if (used == kFoldedAtOnce) {
        const Rows partial = scratch(partial_[spare ^= 1], rows, length);
        fold_sums(sources, factors, used, partial, rows, length);
        sources[0] = partial;
        factors[0] = 1;
        used = 1;
      }
      sources[used] = line(t, used);
      factors[used++] = weights[t];
    }
    fold_sums(sources, factors, used, target, rows, length);
  }

  Rows sum_d(int64_t i) {
    const int64_t first = d_.starts[i], count = d_.terms(i);
    const int64_t* depths = d_.sources.data() + first;
    // Neighbouring planes keep their slots from one target to the next.
    const bool neighbours = count > 0 && count <= kFoldedAtOnce &&
                            depths[count - 1] - depths[0] == count - 1 &&
                            rule_.axis[0].kind != LinearAxis::kReflect;
    const auto line = [&](int64_t t, int position) {
      Plane& plane = planes_[neighbours ? depths[t] % lesser<int64_t>(d_.most_terms, kFoldedAtOnce)
                                        : position];
      if (plane.depth != depths[t])
        plane.rows =
            plane.reader.read(source_, dtype_, d_.inputs.first + depths[t], h_.inputs, w_.inputs);
      plane.depth = depths[t];
      return plane.rows;
    };
    if (count == 1 && d_.weights[first] == 1) return line(0, 0);
    const int64_t rows = h_.inputs.size(), length = w_.inputs.size() * channels();
    const Rows sum = scratch(folded_d_, rows, length);
    sum_lines({0, count}, d_.weights.data() + first, line, sum, rows, length);
    return sum;
  }

  // The W pass is the dearer one, so it runs where there are fewer rows.
  void sum_plane(Rows input, Rows target) {
    const int64_t input_length = w_.inputs.size() * channels(),
                  length = w_.targets.size() * channels();
    if (rule_.axis[2].identity()) return sum_rows(h_, input, target, length);
    if (rule_.axis[1].identity()) return sum_w(input, target, h_.targets.size());
    if (target_.size(1) > source_.size(1)) {
      const Rows between = scratch(between_, h_.inputs.size(), length);
      sum_w(input, between, h_.inputs.size());
      sum_rows(h_, between, target, length);
    } else {
      const Rows between = scratch(between_, h_.targets.size(), input_length);
      sum_rows(h_, input, between, input_length);
      sum_w(between, target, h_.targets.size());
    }
  }

  void sum_rows(const Sums<Real>& sums, Rows input, Rows target, int64_t length) {
    for (const auto& run : sums.runs) {
      const int64_t first = sums.starts[run.first];
      const int64_t count = sums.terms(run.first);
      const Real* weights = sums.weights.data() + first;
      if (run.rows <= 2 && count <= kFoldedAtOnce) {  // not worth a fold's set-up
        const char* terms[kFoldedAtOnce];
        for (int t = 0; t < count; ++t) terms[t] = input[sums.sources[first + t]];
        for (int64_t i = 0; i < run.rows; ++i)
          sum_line<Real>(terms, i * run.step * input.pitch, weights, count, target[run.first + i],
                         greater<int64_t>(length, kLanes<Real>));
        continue;
      }
      const auto line = [&](int64_t t, int) {
        return Rows{input[sums.sources[first + t]], input.pitch * run.step};
      };
      sum_lines({0, count}, weights, line, target.from(run.first), run.rows, length);
    }
  }

  void sum_w(Rows input, Rows target, int64_t rows) {
    if (w_.most_terms <= kMostPlannedTaps)
      return sum_planned(plan_, tap_weights_.data(), input, target, rows);
    const Rows columns = scratch(columns_, w_.inputs.size(), rows * channels());
    const Rows summed = scratch(summed_columns_, w_.targets.size(), rows * channels());
    transpose(input, columns, rows, w_.inputs.size(), channels() * sizeof(Real));
    sum_rows(w_, columns, summed, rows * channels());
    transpose(summed, target, w_.targets.size(), rows, channels() * sizeof(Real));
  }

  Volumes source_, target_;
  Dtype dtype_;
  const LinearRule& rule_;
  bool transposed_;
  PlaneWriter<Real> writer_;
  Sums<Real> d_, h_, w_;
  RowPlan plan_;
  std::vector<Real> tap_weights_;
  Plane planes_[kFoldedAtOnce];
  Buffer folded_d_, between_, partial_[2], columns_, summed_columns_;
  Buffer halves_[40][2];  // enough for the longest axis
};

}  // namespace

void run(Context& context, const LinearJob& job) {
  sum_blocks<SeparableSum>(context, job, job.channels_last, false);
}

}  // namespace volops::VOLOPS_ISA::weighted_sum::separable
