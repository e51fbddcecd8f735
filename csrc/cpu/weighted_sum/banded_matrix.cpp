// Weighted sums of many neighbours, such as splines and Gaussians, as banded matrix products.
#include "cpu/weighted_sum/banded_matrix.h"

#include "cpu/weighted_sum/blocks.h"
#include "cpu/weighted_sum/plane_writer.h"

namespace volops::VOLOPS_ISA::weighted_sum::banded_matrix {
namespace {

template <class Real>
class BandedSum {
 public:
  BandedSum(const Volumes& source, const Volumes& target, const LinearJob& job)
      : source_(source),
        job_(job),
        writers_{{target, job}, {target, job}, {target, job}, {target, job}},
        depth_first_(target.size(0) <= source.size(0)),
        width_first_(target.size(1) >= source.size(1)) {}

  void operator()(const Block& block) {
    source_.seek(block.volume);
    for (auto& writer : writers_) writer.seek(block);
    d_.update(job_.rule.axis[0], job_.transposed, block.d);
    h_.update(job_.rule.axis[1], job_.transposed, block.h);
    w_.update(job_.rule.axis[2], job_.transposed, block.w, source_.channels() == 1);
    if (job_.rule.axis[0].identity()) {
      for (int64_t d = block.d.first; d < block.d.end; ++d)
        write_plane(d,
                    reader_.template read_as<Real>(source_, job_.dtype, d, h_.inputs, w_.inputs));
      return;
    }
    if (int64_t(ring_.size()) < d_.most_sources) ring_.resize(d_.most_sources);
    for (Plane& plane : ring_) plane.depth = -1;
    for (const auto& band : d_.list) sum_planes(band);
  }

 private:
  using Band = typename Bands<Real>::Band;

  struct Plane {
    int64_t depth;
    Rows rows;
    SumReader reader;
    Buffer summed;
  };

  int64_t length(Range w) const {
    return greater<int64_t>(w.size() * source_.channels(), kLanes<Real>);
  }
  Rows scratch(Buffer& buffer, Range h, Range w) const {
    return buffer.rows(h.size(), length(w) * sizeof(Real));
  }

  Rows plane(int64_t i) {
    Plane& plane = ring_[i % ring_.size()];
    if (plane.depth == i) return plane.rows;
    plane.depth = i;
    const Rows input =
        (depth_first_ ? plane.reader : reader_)
            .template read_as<Real>(source_, job_.dtype, d_.inputs.first + i, h_.inputs, w_.inputs);
    if (depth_first_) return plane.rows = input;
    sum_in_plane(input, plane.rows = scratch(plane.summed, h_.targets, w_.targets));
    return plane.rows;
  }

  void sum_planes(const Band& band) {
    const Range h = depth_first_ ? h_.inputs : h_.targets,
                w = depth_first_ ? w_.inputs : w_.targets;
    const int64_t first = d_.targets.first + band.target,
                  count = lesser<int64_t>(d_.targets.size(), kBandRows);
    planes_.resize(band.sources.size());
    lines_.resize(planes_.size());
    for (size_t k = 0; k < planes_.size(); ++k) planes_[k] = plane(band.sources.first + k);
    Rows sums[kBandRows];
    for (int t = 0; t < kBandRows; ++t)
      sums[t] = t > 0 && t >= count ? sums[t - 1]
                : depth_first_      ? scratch(summed_d_[t], h, w)
                                    : writers_[t].open(first + t);
    for (int64_t row = 0; row < h.size(); ++row) {
      for (size_t k = 0; k < planes_.size(); ++k) lines_[k] = planes_[k][row];
      multiply_lines(lines_.data(), d_.weights.data() + band.first_weight, lines_.size(),
                     {sums[0][row], sums[1][row], sums[2][row], sums[3][row]}, length(w));
    }
    for (int t = 0; t < count; ++t)
      depth_first_ ? write_plane(first + t, sums[t]) : writers_[t].commit(first + t, sums[t]);
  }

  void write_plane(int64_t d, Rows input) {
    const Rows sums = writers_[0].open(d);
    sum_in_plane(input, sums);
    writers_[0].commit(d, sums);
  }

  // The W pass is the dearer one, so it runs where there are fewer rows.
  void sum_in_plane(Rows input, Rows target) {
    if (job_.rule.axis[2].identity()) return sum_lines(h_, input, target, length(w_.targets));
    if (job_.rule.axis[1].identity()) return sum_w(input, target, h_.targets.size());
    if (width_first_) {
      const Rows between = scratch(between_, h_.inputs, w_.targets);
      sum_w(input, between, h_.inputs.size());
      sum_lines(h_, between, target, length(w_.targets));
    } else {
      const Rows between = scratch(between_, h_.targets, w_.inputs);
      sum_lines(h_, input, between, length(w_.inputs));
      sum_w(between, target, h_.targets.size());
    }
  }

  void sum_lines(const Bands<Real>& bands, Rows input, Rows target, int64_t length) {
    rows_.resize(bands.most_sources);
    for (const Band& band : bands.list) {
      for (int64_t k = 0; k < band.sources.size(); ++k) rows_[k] = input[band.sources.first + k];
      const RowGroup<kBandRows> to(target, band.target, bands.targets.size());
      multiply_lines(rows_.data(), bands.weights.data() + band.first_weight, band.sources.size(),
                     {to[0], to[1], to[2], to[3]}, length);
    }
  }

  void sum_w(Rows input, Rows target, int64_t rows) {
    const int64_t channels = source_.channels(), pitch = channels * sizeof(Real);
    if (channels == 1) return multiply_rows(w_, input, target, rows);
    for (int64_t row = 0; row < rows; ++row)
      sum_lines(w_, {input[row], pitch}, {target[row], pitch}, channels);
  }

  Volumes source_;
  const LinearJob& job_;
  PlaneWriter<Real> writers_[kBandRows];
  bool depth_first_, width_first_;
  Bands<Real> d_, h_, w_;
  SumReader reader_;
  std::vector<Plane> ring_;
  std::vector<Rows> planes_;
  std::vector<const char*> lines_, rows_;
  Buffer summed_d_[kBandRows], between_;
};

}  // namespace

Verdict supports(const LinearJob& job) {
  return needs(!job.rule.has(LinearAxis::kReflect), "a rule other than reflection padding");
}

void run(Context& context, const LinearJob& job) {
  constexpr int64_t kVectorChannels = 8;  // of any instruction set
  sum_blocks<BandedSum>(context, job, job.channels_last && job.source.size[C] >= kVectorChannels,
                        chains_need_double(job));
}

}  // namespace volops::VOLOPS_ISA::weighted_sum::banded_matrix
