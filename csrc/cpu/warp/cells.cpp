// What the trilinear kernels call once for a run, compiled once.
#include "cpu/warp/cells.h"

namespace volops::VOLOPS_ISA::warp {

template <class Real>
VOLOPS_FLATTEN bool Points<Real>::touches(Range planes) const {
  const WarpAxis<Real> along = axes_[0];
  for (int i = 0; i < count_; i += kCount) {
    const V base =
        any(!along.is_inside(at(0, i))) ? along.slots(at(0, i), kFloor).base : round_down(at(0, i));
    if (any(base >= Real(planes.first - 1) && base < Real(planes.end))) return true;
  }
  return false;
}

template <class Real>
VOLOPS_FLATTEN void Points<Real>::find_places() {
  const WarpAxis<Real> d = axes_[0], h = axes_[1], w = axes_[2];
  alignas(64) int32_t bases[3][kRun];
  for (int i = 0; i < count_; i += kCount) {
    const V x[] = {at(0, i), at(1, i), at(2, i)};
    V base[] = {round_down(x[0]), round_down(x[1]), round_down(x[2])};
    Place& place = places_[i / kCount] = kInside;
    if (any(~(d.is_inside(x[0]) & h.is_inside(x[1]) & w.is_inside(x[2])))) {
      const auto is_near = [&](int a) { return (x[a] >= -1) & (x[a] < axes_[a].length); };
      place = d.border == Border::kZeros && !any(is_near(0) & is_near(1) & is_near(2)) ? kOutside
                                                                                       : kMixed;
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a)
        base[a] =
            place == kOutside ? V{} : (mixed_[i / kCount][a] = axes_[a].slots(x[a], kFloor)).base;
    }
    VOLOPS_UNROLL
    for (int a = 0; a < 3; ++a)
      store(bases[a] + i, __builtin_convertvector(base[a], Vector<int32_t, kCount>));
  }
  const auto combine = [&](auto step_d, auto step_h, auto step_w) {
    for (int i = 0, end = count_ + (-count_ & (kCount - 1)); i < end; ++i)
      offsets_[i] = bases[0][i] * step_d + bases[1][i] * step_h + bases[2][i] * step_w;
  };
  const int64_t* step = steps_.step;
  if (double(rule_.in[0]) * step[0] + double(rule_.in[1]) * step[1] +
          double(rule_.in[2]) * step[2] <
      INT32_MAX)
    return combine(int32_t(step[0]), int32_t(step[1]), int32_t(step[2]));
  combine(step[0], step[1], step[2]);
}

template class Points<float>;
template class Points<double>;

}  // namespace volops::VOLOPS_ISA::warp
