// A spline's prefilter, one axis at a time. A thread solves a piece of a line: it eliminates
// towards each voxel from both sides, starting where the rest of the line has no effect any more.
// That effect decays by 0.268 a voxel (Unser, 1999), so a piece reads only a fixed number of voxels
// beyond its ends.
#include "cuda/common/any_dtype.h"
#include "geometry/spline_prefilter.h"

namespace volops::cuda::warp::spline_prefilter {
namespace {

constexpr int kPiece = 16;

template <class Real>
struct SolvePiece {
  Prefilter<Real> filter;
  Array source, target;
  AnyGrid grid;
  Real level;
  int axis;
  bool transposed;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int64_t> p = grid(thread), start = p.moved(axis, 0);
    const int64_t first = p.along(axis) * kPiece, last = filter.length - 1,
                  from = start.in(source.view), to = start.in(target.view);
    const auto share = [&](int64_t i) { return filter.is_end(i) ? filter.end_share : 1; };
    const auto right_side = [&](int64_t i) {
      const Real value = load_number<Real>(source, from + i * source.view.stride[D + axis]) - level;
      return 6 * (transposed ? value : share(i) * value);
    };
    Real before = 0, after = 0, values[kPiece], forwards[kPiece];
    VOLOPS_KEEP_LOOP
    for (int64_t i = greater<int64_t>(first - filter.kReach, 0); i < first; ++i)
      before = right_side(i) - filter.factor(i) * before;
    VOLOPS_KEEP_LOOP
    for (int64_t i = lesser(first + kPiece + filter.kReach - 1, last); i >= first + kPiece; --i)
      after = right_side(i) - filter.factor(last - i) * after;
    VOLOPS_UNROLL
    for (int k = 0; k < kPiece; ++k) {
      values[k] = first + k <= last ? right_side(first + k) : 0;
      forwards[k] = before = values[k] - filter.factor(first + k) * before;
    }
    VOLOPS_UNROLL
    for (int k = kPiece - 1; k >= 0; --k) {
      const int64_t i = first + k;
      if (i > last) continue;
      const Real later = filter.factor(last - i),
                 diagonal = (filter.is_end(i) ? filter.end_diagonal : 4) - filter.factor(i) - later,
                 solution = (forwards[k] - later * after) / diagonal;
      store_number(target, to + i * target.view.stride[D + axis],
                   transposed ? share(i) * solution : solution);
      after = values[k] - later * after;
    }
  }
};

template <class Real>
void solve(Context& context, const PrefilterJob& job) {
  const Dtype real{Dtype::kFloat, sizeof(Real)};
  const Array source{job.source, job.dtype}, target{job.target, job.target_dtype},
      scratch{scratch_like(context, job.target, 0, job.target.size[D], sizeof(Real), false), real};
  // The coefficients serve as a second scratch.
  const Array stages[] = {source, job.transposed ? scratch : target,
                          job.transposed ? source : scratch, target};
  for (int axis = 0; axis < 3; ++axis) {
    View pieces = job.target;
    pieces.size[D + axis] = ceil_div<int64_t>(pieces.size[D + axis], kPiece);
    launch(context, pieces.numel(),
           SolvePiece<Real>{{job.border, job.target.size[D + axis]},
                            stages[axis],
                            stages[axis + 1],
                            {pieces, false},
                            Real(axis == 0 ? job.level : 0),
                            axis,
                            job.transposed});
  }
}

}  // namespace

void run(Context& context, const PrefilterJob& job) {
  (job.dtype.sum_bytes() == 8 ? solve<double> : solve<float>)(context, job);
}

}  // namespace volops::cuda::warp::spline_prefilter
