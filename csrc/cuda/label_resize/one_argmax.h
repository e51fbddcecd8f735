// The class of one output, for logits of any value.
#pragma once

#include "cuda/common/grid.h"

namespace volops::cuda::label_resize {

// Torch's rule: the first maximum, or else the first NaN.
template <class T>
VOLOPS_HD int class_at(const ArgmaxJob& job, const Point<int64_t>& p) {
  using Real = Sum<T>;
  const auto d = job.rule.axis[0].between<Real>(p.d), h = job.rule.axis[1].between<Real>(p.h),
             w = job.rule.axis[2].between<Real>(p.w);
  const View& source = job.source;
  const T* from =
      reinterpret_cast<const T*>(source.data) + source.offset<int64_t>(p.n, 0, d.low, h.low, w.low);
  const int64_t next_d = (d.high - d.low) * source.stride[D],
                next_h = (h.high - h.low) * source.stride[H],
                next_w = (w.high - w.low) * source.stride[W];
  const auto mix = [](Real a, Real b, Real fraction) {
    return multiply_add(fraction, b, (1 - fraction) * a);
  };
  const auto in_row = [&](const T* at) {
    return mix(promote(fetch(at)), promote(fetch(at + next_w)), w.fraction);
  };
  const auto in_plane = [&](const T* at) {
    return mix(in_row(at), in_row(at + next_h), h.fraction);
  };
  Real best = -INFINITY;
  int label = 0;
  VOLOPS_KEEP_LOOP
  for (int c = 0; c < int(source.size[C]); ++c, from += source.stride[C]) {
    Real score = mix(in_plane(from), in_plane(from + next_d), d.fraction);
    if (sizeof(T) == 2 && job.rounds) score = promote(round_to<T>(score));
    if (!(score <= best) && best == best) {
      best = score;
      label = c;
    }
  }
  return label;
}

}  // namespace volops::cuda::label_resize
