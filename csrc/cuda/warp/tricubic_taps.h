// The 64 taps of a thread's point, and their weighted sum.
#pragma once

#include "cuda/common/any_dtype.h"
#include "cuda/warp/points.h"
#include "geometry/tricubic.h"

namespace volops::cuda::warp {

template <class Real>
struct Tapped {
  CubicTaps<Real> d, h, w;

  VOLOPS_HD bool reads() const { return d.reads && h.reads && w.reads; }
  VOLOPS_HD int64_t first(const View& volume, const Point<int64_t>& p) const {
    return volume.offset<int64_t>(p.n, p.c, d.base, h.base, w.base);
  }

  // Calls f(element, weight) for the rows of four taps that have weight.
  template <class F>
  VOLOPS_HD void for_each_row(const View& volume, int64_t element, F f) const {
    VOLOPS_KEEP_LOOP
    for (int i = 0; i < 4; ++i, element += volume.stride[D]) {
      const Real share = i == 0   ? d.weight[0]
                         : i == 1 ? d.weight[1]
                         : i == 2 ? d.weight[2]
                                  : d.weight[3];
      VOLOPS_UNROLL
      for (int j = 0; j < 4; ++j) {
        if (share != 0 && h.weight[j] != 0) f(element + j * volume.stride[H], share * h.weight[j]);
      }
    }
  }

  // In the channel of p. A tap without weight reads nothing, which also keeps to a short axis.
  VOLOPS_HD Real sum(const Array& volume, const Point<int64_t>& p) const {
    if (!reads()) return 0;
    const View& view = volume.view;
    return with_summed_in<Real>(volume.dtype, [&](auto value) {
      const auto* const data = reinterpret_cast<const decltype(value)*>(view.data);
      Real total = 0;
      for_each_row(view, first(view, p), [&](int64_t row, Real weight) {
        Real along = 0;
        VOLOPS_UNROLL
        for (int k = 0; k < 4; ++k) {
          if (w.weight[k] != 0)
            along =
                multiply_add(w.weight[k], promote(fetch(data + row + k * view.stride[W])), along);
        }
        total = multiply_add(weight, along, total);
      });
      return total;
    });
  }
};

// Sums run in Real, and coordinates in X.
template <class Real, class X>
struct TapPoints : Points<X> {
  CubicAxis<Real> cubics[3];

  TapPoints(const WarpRule& rule, const View& volume, bool channels_last,
            bool shares_channels = true)
      : Points<X>(rule, volume, channels_last, shares_channels),
        cubics{{rule, 0}, {rule, 1}, {rule, 2}} {}

  VOLOPS_HD Tapped<Real> taps(const Point<int64_t>& p) const {
    X x[3] = {};
    this->find_coordinates(p, x);
    return {cubics[0].taps(x[0]), cubics[1].taps(x[1]), cubics[2].taps(x[2])};
  }
};

}  // namespace volops::cuda::warp
