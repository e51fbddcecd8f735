// The classes that may win somewhere in a segment.
//
// An interpolated logit lies between the lowest and the highest of its eight corners. So in each
// cell the winner scores at least the floor, which is the largest of all classes' lowest corners,
// and a class whose highest corner is under the floor cannot win. Each lane is one cell. That costs
// a few comparisons for each input and class, and spares most outputs their sums.
#pragma once

#include <limits>
#include <numeric>

#include "cpu/label_resize/cells.h"

namespace volops::VOLOPS_ISA::label_resize {

template <class Real>
class Candidates {
 public:
  explicit Candidates(const ArgmaxJob& job) : list_(job.source.size[C]), highest_(list_.size()) {
    if (!job.rounds) return;
    relative_margin_ = job.dtype == kFloat16 ? 0x1p-9 : 0x1p-6;
    absolute_margin_ = 0x1p-23;
  }

  // They ascend.
  int operator[](int k) const { return list_[k]; }
  int count() const { return count_; }
  // Anything under this cannot tie with `score`, however both round.
  Vector<Real> surely_below(Vector<Real> score) const {
    return score - (larger(score, -score) * relative_margin_ + absolute_margin_);
  }

  // `rows` are the four around the segment, with `pitch` bytes from one class to the next. Returns
  // whether all their logits are finite. If not, every class is a candidate.
  bool find(const typename Segments<Real>::Segment& segment, const char* const (&rows)[4],
            int64_t pitch) {
    V floor;
    if (!find_bounds(segment, rows, pitch, floor)) {
      std::iota(list_.begin(), list_.end(), 0);
      count_ = list_.size();
      return false;
    }
    keep_those_reaching(segment.used ? surely_below(floor) : Limits::infinity() - V{});
    return true;
  }

 private:
  using V = Vector<Real>;
  using Limits = std::numeric_limits<Real>;

  VOLOPS_INLINE bool find_bounds(const typename Segments<Real>::Segment& segment,
                                 const char* const (&given)[4], int64_t pitch, V& floor) {
    const auto next_along_w = [places = segment.next](V v) {
      return V(permute_words(Words(v), places));
    };
    const char* const rows[] = {given[0], given[1], given[2], given[3]};
    V* const highest = highest_.data();
    V total{};
    floor = V{} - Limits::infinity();
    for (int64_t c = 0, at = segment.input * sizeof(Real), classes = list_.size(); c < classes;
         ++c, at += pitch) {
      const V a = load<V>(rows[0] + at), b = load<V>(rows[1] + at), e = load<V>(rows[2] + at),
              f = load<V>(rows[3] + at);
      const V low = smaller(smaller(a, b), smaller(e, f)),
              high = larger(larger(a, b), larger(e, f));
      floor = larger(floor, smaller(low, next_along_w(low)));
      highest[c] = larger(high, next_along_w(high));
      total += (a + b) + (e + f);
    }
    return !any(total * 0 != 0);
  }

  VOLOPS_INLINE void keep_those_reaching(V floor) {
    const V* const highest = highest_.data();
    int count = 0;
    for (int c = 0, *const list = list_.data(), classes = list_.size(); c < classes; ++c) {
      list[count] = c;
      count += any(highest[c] >= floor);
    }
    count_ = count;
  }

  std::vector<int> list_;
  std::vector<V> highest_;
  int count_ = 0;
  // These cover rounding, so that the result does not depend on how rows are cut into segments.
  Real relative_margin_ = 32 * Limits::epsilon(), absolute_margin_ = Limits::min();
};

}  // namespace volops::VOLOPS_ISA::label_resize
