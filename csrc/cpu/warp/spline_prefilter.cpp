// A spline's prefilter, in place. Each line is a tridiagonal system (geometry/spline_prefilter.h),
// so it eliminates forwards and substitutes backwards, at a few operations a voxel (Thomas, 1949).
#include <limits>

#include "cpu/common/tiling.h"
#include "geometry/spline_prefilter.h"

namespace volops::VOLOPS_ISA::warp::spline_prefilter {
namespace {

// Coefficients decay into a background of zeros, and subnormal numbers would be 100 times as slow.
template <class Real>
VOLOPS_INLINE Real flushed(Real x) {
  return std::fabs(x) < std::numeric_limits<Real>::min() * 1024 ? 0 : x;
}

// Solves `count` adjacent lines, a vector at a time.
template <class Real>
void solve(const Prefilter<Real>& filter, bool transposed, Real* lines, int64_t step,
           int64_t count) {
  const int64_t last = filter.length - 1;
  const auto scale = [&](int64_t i, Real by) {
    for (int64_t k = 0; k < count; ++k) lines[i * step + k] *= by;
  };
  const auto combine = [&](int64_t i, Real own, int64_t j, Real others) {
    Real* __restrict const to = lines + i * step;
    const Real* __restrict const from = lines + j * step;
    for (int64_t k = 0; k < count; ++k) to[k] = flushed(own * to[k] - others * from[k]);
  };
  const auto share_ends = [&] {
    scale(0, filter.end_share);
    if (last) scale(last, filter.end_share);
  };
  if (!transposed) share_ends();
  scale(0, 6);
  for (int64_t i = 1; i <= last; ++i) combine(i, 6, i - 1, filter.factor(i));
  scale(last, 1 / (filter.end_diagonal - filter.factor(last)));
  for (int64_t i = last - 1; i >= 0; --i)
    combine(i, filter.factor(i + 1), i + 1, filter.factor(i + 1));
  if (transposed) share_ends();
}

// Calls f(element of the volume, coefficient) throughout one plane of all N * C * D.
template <class T, class Real, class F>
void for_each_voxel(const View& volume, int64_t plane, Real* coefficients, F f) {
  const int64_t channel = plane / volume.size[D], width = volume.size[W];
  for (int64_t h = 0; h < volume.size[H]; ++h, coefficients += width) {
    T* const row = reinterpret_cast<T*>(volume.data) +
                   volume.offset<int64_t>(channel / volume.size[C], channel % volume.size[C],
                                          plane % volume.size[D], h, 0);
    const auto walk = [&](auto step) {
      for (int64_t w = 0; w < width; ++w) f(row[w * step], coefficients[w]);
    };
    volume.stride[W] == 1 ? walk(Constant<1>{}) : walk(volume.stride[W]);
  }
}

template <class Real>
class VolumePrefilter {
 public:
  VolumePrefilter(const Context& context, const PrefilterJob& job)
      : context_(context),
        job_(job),
        dense_(job.transposed ? job.source : job.target),
        data_(reinterpret_cast<Real*>(dense_.data)),
        area_(dense_.stride[D]) {}

  // Each plane is solved while its conversion has it in the cache.
  void run() const {
    if (job_.transposed) solve_depth();
    const Prefilter<Real> along_h(job_.border, dense_.size[H]),
        along_w(job_.border, dense_.size[W]);
    parallel(context_, dense_.numel() / area_, 4 * dense_.numel(), [&](int64_t first, int64_t end) {
      for (int64_t plane = first; plane < end; ++plane) {
        if (!job_.transposed) read(plane);
        solve_plane(along_h, along_w, data_ + plane * area_);
        if (job_.transposed) write(plane);
      }
    });
    if (!job_.transposed) solve_depth();
  }

 private:
  void read(int64_t plane) const {
    with_number(job_.dtype, [&](auto value) {
      using T = decltype(value);
      for_each_voxel<T>(
          job_.source, plane, data_ + plane * area_,
          [level = Real(job_.level)](T voxel, Real& to) { to = Real(promote(voxel)) - level; });
    });
  }

  void write(int64_t plane) const {
    with_float(job_.target_dtype, [&](auto value) {
      using T = decltype(value);
      for_each_voxel<T>(job_.target, plane, data_ + plane * area_,
                        [](T& voxel, Real from) { voxel = round_to<T>(Sum<T>(from)); });
    });
  }

  // Rows are turned into lanes, a few at a time.
  void solve_plane(const Prefilter<Real>& along_h, const Prefilter<Real>& along_w,
                   Real* plane) const {
    constexpr int64_t kRows = 32;
    const int64_t height = dense_.size[H], width = dense_.size[W], pitch = width * sizeof(Real);
    Buffer buffer;
    for (int64_t h = 0; h < height; h += kRows) {
      const int64_t count = lesser(kRows, height - h);
      const Rows rows{reinterpret_cast<char*>(plane + h * width), pitch},
          lanes{buffer.rows(1, count * pitch).data, int64_t(count * sizeof(Real))};
      transpose(rows, lanes, count, width, sizeof(Real));
      solve(along_w, job_.transposed, reinterpret_cast<Real*>(lanes.data), count, count);
      transpose(lanes, rows, width, count, sizeof(Real));
    }
    solve(along_h, job_.transposed, plane, width, width);
  }

  void solve_depth() const {
    constexpr int64_t kLines = 256;
    const Prefilter<Real> along_d(job_.border, dense_.size[D]);
    const int64_t pieces = ceil_div(area_, kLines);
    parallel(context_, dense_.size[N] * dense_.size[C] * pieces, dense_.numel(),
             [&](int64_t first, int64_t end) {
               for (int64_t task = first; task < end; ++task) {
                 const int64_t start = task % pieces * kLines;
                 solve(along_d, job_.transposed, data_ + task / pieces * dense_.voxels() + start,
                       area_, lesser(kLines, area_ - start));
               }
             });
  }

  const Context& context_;
  const PrefilterJob& job_;
  const View& dense_;
  Real* data_;
  int64_t area_;
};

}  // namespace

void run(Context& context, const PrefilterJob& job) {
  if (job.dtype.sum_bytes() == 8) return VolumePrefilter<double>(context, job).run();
  VolumePrefilter<float>(context, job).run();
}

}  // namespace volops::VOLOPS_ISA::warp::spline_prefilter
