// The 64 taps of each point of a run, and their weighted sum: rows of four voxels are vectors.
#pragma once

#include <new>

#include "cpu/warp/coordinates.h"
#include "geometry/tricubic.h"

namespace volops::VOLOPS_ISA::warp {

// Sums run in Real, and coordinates in X.
template <class Real, class X>
class TapPoints : public Coordinates<X> {
 public:
  TapPoints(const WarpRule& rule, const View&)
      : Coordinates<X>(rule), cubics_{{rule, 0}, {rule, 1}, {rule, 2}} {}

  const CubicTaps<Real>* taps(int axis) const { return taps_[axis]; }

  // Returns false, with the rest not prepared, if no point can touch these planes of the input.
  bool seek(int64_t run, Range planes) {
    this->move_to(run);
    prepare(0);
    if (std::none_of(taps_[0], taps_[0] + this->count_, [&](const CubicTaps<Real>& d) {
          return d.base + 4 > planes.first && d.base < planes.end;
        }))
      return false;
    prepare(1);
    prepare(2);
    return true;
  }

  void seek(int64_t run) { seek(run, {0, this->rule_.in[0]}); }

  // The same points' taps by another rule, such as that of a derivative.
  void find_taps(int axis, CubicAxis<Real> cubic, CubicTaps<Real>* taps) const;

 private:
  void prepare(int axis) {
    this->find_coordinates(axis);
    find_taps(axis, cubics_[axis], taps_[axis]);
  }

  CubicAxis<Real> cubics_[3];
  CubicTaps<Real> taps_[3][kRun];
};

// Reads one channel of a volume of T.
template <class T>
class TapSummer {
  using Real = Sum<T>;
  using Row = Vector<Real, 4>;

 public:
  TapSummer(const View& view, int64_t n, int64_t c)
      : data_(reinterpret_cast<const T*>(view.data) + view.offset<int64_t>(n, c, 0, 0, 0)),
        stride_{view.stride[D], view.stride[H], view.stride[W]},
        planes_(int(lesser<int64_t>(view.size[D], 4))),
        has_whole_rows_(view.size[H] >= 4 && view.size[W] >= 4 && view.stride[W] == 1) {}

  // A tap without weight reads nothing, so a sum that met a NaN is made again with care.
  VOLOPS_INLINE Real operator()(const CubicTaps<Real>& d, const CubicTaps<Real>& h,
                                const CubicTaps<Real>& w) const {
    if (!(d.reads && h.reads && w.reads)) return 0;
    const T* const first = data_ + d.base * stride_[0] + h.base * stride_[1] + w.base * stride_[2];
    const Real sum = has_whole_rows_ ? sum_rows(first, d, h, w) : NAN;
    return sum == sum ? sum : sum_with_care(first, d, h, w);
  }

 private:
  VOLOPS_INLINE Real sum_rows(const T* plane, const CubicTaps<Real>& d, const CubicTaps<Real>& h,
                              const CubicTaps<Real>& w) const {
    // The next plane of outputs reads on from the far corner.
    prefetch(reinterpret_cast<const char*>(plane), (4 * stride_[0] + 3 * stride_[1]) * sizeof(T));
    Row columns{};
    VOLOPS_UNROLL
    for (int i = 0; i < 4; ++i, plane += stride_[0]) {
      const auto row = [&](int j) VOLOPS_INLINE_LAMBDA {
        const T* const from = plane + j * stride_[1];
        if constexpr (std::is_same_v<T, Real>) return h.weight[j] * load<Row>(from);
        return h.weight[j] *
               Row{promote(from[0]), promote(from[1]), promote(from[2]), promote(from[3])};
      };
      columns += d.weight[i] * ((row(0) + row(1)) + (row(2) + row(3)));
      if (i + 1 == planes_) break;
    }
    columns *= load<Row>(w.weight);
    return (columns[0] + columns[2]) + (columns[1] + columns[3]);
  }

  // In the same order. Taps beyond a short axis have no weight.
  [[gnu::noinline]] Real sum_with_care(const T* first, const CubicTaps<Real>& d,
                                       const CubicTaps<Real>& h, const CubicTaps<Real>& w) const {
    Real columns[4] = {};
    for (int k = 0; k < 4; ++k) {
      for (int i = 0; i < 4 && w.weight[k] != 0; ++i) {
        const auto tap = [&](int j) {
          return h.weight[j] != 0
                     ? h.weight[j] *
                           promote(first[i * stride_[0] + j * stride_[1] + k * stride_[2]])
                     : 0;
        };
        if (d.weight[i] != 0) columns[k] += d.weight[i] * ((tap(0) + tap(1)) + (tap(2) + tap(3)));
      }
      columns[k] *= w.weight[k];
    }
    return (columns[0] + columns[2]) + (columns[1] + columns[3]);
  }

  const T* data_;
  int64_t stride_[3];
  int planes_;
  bool has_whole_rows_;
};

}  // namespace volops::VOLOPS_ISA::warp
