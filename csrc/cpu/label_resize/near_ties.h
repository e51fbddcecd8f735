// Settles a near tie between logits as nnU-Net's export does. That interpolates each class with
// SciPy, in float64, and rounds it to the logits' dtype before it compares.
#pragma once

#include "cpu/common/as_float64.h"

namespace volops::VOLOPS_ISA::label_resize {

// The logits of one output voxel.
class StoredLogits {
 public:
  StoredLogits(const ArgmaxJob& job, int64_t n, const int64_t (&output)[3]) : job_(job), n_(n) {
    for (int a = 0; a < 3; ++a) {
      const LinearAxis& axis = job.rule.axis[a];
      const double x = axis.copies() ? double(axis.source(output[a]))
                                     : ZoomAxis{axis.scale, 0, axis.centred}.point(output[a]);
      taps_[a] = SplineAxis{1, Border::kReplicate, false, axis.in, 0}.taps(x);
    }
  }

  double operator[](int64_t c) const {
    const SplineTaps &d = taps_[0], &h = taps_[1], &w = taps_[2];
    double sum = 0;
    with_float(job_.dtype, [&](auto value) {
      using T = decltype(value);
      const T* const from = reinterpret_cast<const T*>(job_.source.data);
      for (int corner = 0; corner < 8; ++corner) {
        const int i = corner / 4, j = corner / 2 % 2, k = corner % 2;
        sum += promote(from[job_.source.offset(n_, c, d.voxel[i], h.voxel[j], w.voxel[k])]) *
               d.weight[i] * h.weight[j] * w.weight[k];
      }
      sum = promote(narrowed<T>(sum));
    });
    return sum;
  }

 private:
  const ArgmaxJob& job_;
  int64_t n_;
  SplineTaps taps_[3];
};

}  // namespace volops::VOLOPS_ISA::label_resize
