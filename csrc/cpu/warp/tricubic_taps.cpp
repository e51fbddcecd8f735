// What the tricubic kernels call once for a run, compiled once.
#include "cpu/warp/tricubic_taps.h"

namespace volops::VOLOPS_ISA::warp {

template <class Real, class X>
void TapPoints<Real, X>::find_taps(int axis, const CubicAxis<Real> cubic,
                                   CubicTaps<Real>* taps) const {
  const auto term = [&](int power) { return load<Vector<Real, 4>>(cubic.terms(power)); };
  const X* const x = this->x_[axis];
  const int count = this->count_;
  alignas(64) Real fractions[kRun];
  for (int i = 0; i < count; i += kLanes<X>) {
    const Vector<X> places = this->at(axis, i);
    store(fractions + i,
          __builtin_convertvector(places - round_down(places), Vector<Real, kLanes<X>>));
  }
  for (int i = 0; i < count; ++i) {
    if (!cubic.is_clear_of_border(x[i])) {
      new (taps + i) auto(cubic.taps(x[i]));  // a copy would stall on the fields just written
      continue;
    }
    // The same sums as the rule's, in a vector and in place, which is twice as fast.
    const Real t = fractions[i];
    store(taps[i].weight, ((term(3) * t + term(2)) * t + term(1)) * t + term(0));
    taps[i].inside = cubic.whole();
    taps[i].base = int(x[i]) - 1;
    taps[i].reads = true;
  }
}

template class TapPoints<float, float>;
template class TapPoints<float, double>;
template class TapPoints<double, double>;

}  // namespace volops::VOLOPS_ISA::warp
