// The last steps of a weighted sum: divides the sums of a plane, rounds them and puts them in the
// target.
#pragma once

#include <vector>

#include "cpu/common/tiling.h"
#include "cpu/weighted_sum/dot_products.h"

namespace volops::VOLOPS_ISA::weighted_sum {

// The divisors of a rule's outputs over one block.
template <class Real>
class Divisors {
 public:
  void update(const LinearRule& rule, Range h, Range w, int64_t channels) {
    if (h == h_ && w == w_) return;
    h_ = h;
    w_ = w;
    length_ = w.size() * channels;
    rows_.resize(h.size());
    columns_.assign(length_ + kLanes<Real>, 1);
    for (int64_t i = 0; i < h.size(); ++i) rows_[i] = rule.axis[1].divisor<Real>(h.first + i);
    for (int64_t i = 0; i < w.size(); ++i)
      std::fill_n(&columns_[i * channels], channels, rule.axis[2].divisor<Real>(w.first + i));
  }

  void divide(Rows from, Real common, Rows to) const {
    for (int64_t row = 0; row < h_.size(); ++row)
      divide_row(from[row], columns_.data(), common * rows_[row], to[row], length_);
  }

 private:
  Range h_{}, w_{};
  int64_t length_ = 0;
  std::vector<Real> rows_, columns_;
};

template <class Real>
class PlaneWriter {
 public:
  PlaneWriter(const Volumes& target, const LinearJob& job)
      : target_(target),
        job_(job),
        divides_(!job.transposed && job.rule.averages()),
        narrows_(sizeof(Real) != job.dtype.sum_bytes()),
        rounds_(narrows_ || !is_summed_in_place(job.dtype)) {}

  void seek(const Block& block) {
    target_.seek(block.volume);
    h_ = block.h;
    w_ = block.w;
    if (divides_) divisors_.update(job_.rule, h_, w_, target_.channels());
  }

  // Where to put the sums of a plane, before commit().
  Rows open(int64_t d) {
    if (!divides_ && !rounds_) return target_.open(d, h_, w_, sums_);
    return sums_.rows(h_.size(), length() * sizeof(Real));
  }

  void commit(int64_t d, Rows sums) {
    const Rows output = divides_ || rounds_ ? target_.open(d, h_, w_, staged_) : sums;
    if (divides_) {
      const Rows means = rounds_ ? means_.rows(h_.size(), length() * sizeof(Real)) : output;
      divisors_.divide(sums, job_.rule.axis[0].divisor<Real>(d), means);
      sums = means;
    }
    if (narrows_) {
      const Rows floats = narrowed_.rows(h_.size(), length() * sizeof(float));
      convert_rows(std::exchange(sums, floats), floats, false, h_.size(), length());
    }
    const bool flat = sums.pitch == length() * job_.dtype.sum_bytes() &&
                      output.pitch == length() * job_.dtype.bytes;
    for (int64_t row = 0; rounds_ && row < (flat ? 1 : h_.size()); ++row)
      round_row(job_.dtype, sums[row], output[row], flat ? h_.size() * length() : length());
    target_.commit(d, h_, w_, output);
  }

 private:
  int64_t length() const { return w_.size() * target_.channels(); }

  Volumes target_;
  const LinearJob& job_;
  bool divides_, narrows_, rounds_;
  Range h_{}, w_{};
  Divisors<Real> divisors_;
  Buffer sums_, means_, narrowed_, staged_;
};

}  // namespace volops::VOLOPS_ISA::weighted_sum
