// What every kernel of warping calls once for a run, compiled once.
#include "cpu/warp/coordinates.h"

namespace volops::VOLOPS_ISA::warp {

template <class Real>
VOLOPS_FLATTEN void Coordinates<Real>::find_coordinates(int axis) {
  const WarpAxis<Real> along = axes_[axis];
  const bool has_field = rule_.field.view.data;
  Real* const x = x_[axis];
  if (has_field)
    with_float(rule_.field.dtype,
               [&](auto value) { read<decltype(value)>(rule_.field.view, axis, x); });
  if (rule_.is_grid) {
    // Torch measures a point from the mirror and back, even one that lies inside.
    const Real mirror = rule_.as_torch && rule_.border == Border::kSymmetric ? -0.5 : 0;
    for (int i = 0; i < count_; i += kCount)
      store(x + i, along.from_grid(at(axis, i)) - mirror + mirror);
    return;
  }
  const MatrixRow<Real> row(rule_, axis, n_);
  for_each_row([&](int i, int64_t d, int64_t h, int64_t w, int length) {
    const Real start = row.start(Real(d), Real(h)), first = Real(w);
    for (int k = 0; k < length; ++k)
      x[i + k] = row.at(start, first + Real(k)) + (has_field ? x[i + k] : 0);
  });
  std::fill_n(x + count_, -count_ & (kCount - 1), x[count_ - 1]);
}

template class Coordinates<float>;
template class Coordinates<double>;

}  // namespace volops::VOLOPS_ISA::warp
