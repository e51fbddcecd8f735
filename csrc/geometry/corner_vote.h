// How a label is chosen between voxels. The functions take scalars or whole vectors.
#pragma once

#include "core/view.h"
#include "geometry/linear_axis.h"

namespace volops {

// Labels of any dtype as signed integers in the same order. Applying it twice undoes it.
struct LabelOrder {
  Dtype::Kind kind;

  template <class Bits>
  VOLOPS_HD Bits operator()(Bits bits) const {
    constexpr Bits kSign = Bits(uint64_t(1) << (8 * sizeof(Bits) - 1));
    if (kind == Dtype::kFloat || kind == Dtype::kBFloat)
      return bits < 0 ? Bits(kSign - bits) : bits;
    return kind == Dtype::kUnsigned ? Bits(bits ^ kSign) : bits;
  }
};

// Corner k lies at (k / 4, k / 2 % 2, k % 2) along D, H and W.
template <class Real>
VOLOPS_HD void corner_weights(const Real (&along)[3][2], Real (&weights)[8]) {
  VOLOPS_UNROLL
  for (int k = 0; k < 8; ++k) weights[k] = along[0][k / 4] * along[1][k / 2 % 2] * along[2][k % 2];
}

template <class Label, class Real>
VOLOPS_HD Real score_of(Label label, const Label (&corners)[8], const Real (&weights)[8]) {
  Real score{};
  VOLOPS_UNROLL
  for (int k = 0; k < 8; ++k) score += corners[k] == label ? weights[k] : Real{};
  return score;
}

// A label with this score cannot be beaten, however the others round.
constexpr float kMajority = 0.501f;

// The label with the largest score. A tie goes to `nearest` if that is tied, or else to the lowest.
template <class Label, class Real>
VOLOPS_HD Label elect(const Label (&corners)[8], const Real (&weights)[8], Label nearest,
                      Real nearest_score) {
  Label best = nearest;
  Real best_score = nearest_score;
  VOLOPS_UNROLL
  for (int k = 0; k < 8; ++k) {
    const Real score = score_of(corners[k], corners, weights);
    const auto wins = (score > best_score) | ((score == best_score) & (corners[k] < best));
    best = wins ? corners[k] : best;
    best_score = wins ? score : best_score;
  }
  return best_score == nearest_score ? nearest : best;
}

template <class Label, class Real>
VOLOPS_HD Label vote(const Label (&corners)[8], const Real (&along)[3][2], Label nearest) {
  Real weights[8];
  corner_weights(along, weights);
  const Real score = score_of(nearest, corners, weights);
  return score > kMajority ? nearest : elect(corners, weights, nearest, score);
}

// The corner on the upper side of each axis where `upper` says so.
template <class Label, class Mask>
VOLOPS_HD Label corner_at(const Label (&corners)[8], Mask upper_d, Mask upper_h, Mask upper_w) {
  const auto in_row = [&](int k) { return upper_w ? corners[k + 1] : corners[k]; };
  const auto in_plane = [&](int k) { return upper_h ? in_row(k + 2) : in_row(k); };
  return upper_d ? in_plane(4) : in_plane(0);
}

template <class Label>
VOLOPS_HD Label differences(const Label (&corners)[8]) {
  Label bits{};
  VOLOPS_UNROLL
  for (int k = 1; k < 8; ++k) bits |= corners[k] ^ corners[0];
  return bits;
}

template <class Label>
VOLOPS_HD Label vote_between(const Label (&corners)[8], float d, float h, float w) {
  const float along[3][2] = {{1 - d, d}, {1 - h, h}, {1 - w, w}};
  return vote(corners, along, corner_at(corners, d >= 0.5f, h >= 0.5f, w >= 0.5f));
}

// One resized label, for any job.
template <class Bits>
VOLOPS_HD Bits resized_label(const View& source, const LinearAxis* axis, LabelOrder order,
                             int64_t n, int64_t c, int64_t od, int64_t oh, int64_t ow) {
  const auto d = axis[0].between<float>(od), h = axis[1].between<float>(oh),
             w = axis[2].between<float>(ow);
  Bits corners[8];
  VOLOPS_UNROLL
  for (int k = 0; k < 8; ++k) {
    corners[k] = order(reinterpret_cast<const Bits*>(source.data)[source.offset(
        n, c, k & 4 ? d.high : d.low, k & 2 ? h.high : h.low, k & 1 ? w.high : w.low)]);
  }
  return order(differences(corners) ? vote_between(corners, d.fraction, h.fraction, w.fraction)
                                    : corners[0]);
}

}  // namespace volops
