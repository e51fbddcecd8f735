// The gradient of one input voxel, for any rule.
#pragma once

#include "cuda/common/windows.h"

namespace volops::cuda::select_backward {

struct Backward {
  View grad, target;
  View layout;  // of the offsets
  SelectRule rule;
  Offsets offsets;

  explicit Backward(const SelectJob& job)
      : grad(job.source),
        target(job.target),
        layout(View::dense(nullptr, job.source.size, job.channels_last)),
        rule(job.rule),
        offsets(job.offsets) {}

  // Counts in I, and finds elements in Wide.
  template <class T, class Wide, class I>
  VOLOPS_HD T gather(const Point<I>& p) const {
    Sum<T> sum = 0;
    const auto along = [&](int axis, auto f) {
      rule.axis[axis].for_each_reader(p.along(axis), rule.samples.at(p.n, p.c, axis), f);
    };
    along(0, [&](I od, I td) {
      along(1, [&](I oh, I th) {
        along(2, [&](I ow, I tw) {
          const Point<Wide> output{p.n, p.c, od, oh, ow};
          if (offsets.get(output.in(layout)) == td * I(rule.radix(0)) + th * I(rule.radix(1)) + tw)
            sum += promote(load_one<T>(grad.data, output.in(grad)));
        });
      });
    });
    return round_to<T>(sum);
  }
};

}  // namespace volops::cuda::select_backward
