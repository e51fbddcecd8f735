// Zooms a label map as nnU-Net does, which interpolates each label's indicator with SciPy and takes
// the largest. A tie goes to the nearest voxel's label if that is among the tied, else to the
// lowest. Only cells whose corners differ are summed.
#include "cpu/common/as_float64.h"
#include "geometry/corner_vote.h"

namespace volops::VOLOPS_ISA::interpolate::label_zoom {
namespace {

// The two voxels that an output lies between.
struct Pair {
  int64_t offset[2];
  double weight[2];
  bool is_upper_nearest;
};

std::vector<Pair> pairs_along(const ZoomJob& job, int a) {
  const SplineAxis &axis = job.rule.axis[a], nearest = SplineAxis::skipped(axis.length);
  const int64_t step = job.source.stride[D + a];
  std::vector<Pair> pairs(job.target.size[D + a]);
  for (size_t o = 0; o < pairs.size(); ++o) {
    const double x = job.zoom[a].point(o);
    const SplineTaps taps = axis.taps(x);
    pairs[o] = {{taps.voxel[0] * step, taps.voxel[axis.order] * step},
                {taps.weight[0], taps.weight[1]},
                nearest.taps(x).voxel[0] != taps.voxel[0]};
  }
  return pairs;
}

template <class Bits>
[[gnu::noinline]] Bits winner(const Bits* from, const Pair& d, const Pair& h, const Pair& w,
                              LabelOrder order) {
  Bits corners[8];
  for (int k = 0; k < 8; ++k)
    corners[k] = order(from[d.offset[k / 4] + h.offset[k / 2 % 2] + w.offset[k % 2]]);
  const double along[3][2] = {
      {d.weight[0], d.weight[1]}, {h.weight[0], h.weight[1]}, {w.weight[0], w.weight[1]}};
  return order(
      vote(corners, along,
           corner_at(corners, d.is_upper_nearest, h.is_upper_nearest, w.is_upper_nearest)));
}

template <class Bits>
void zoom_labels(const Context& context, const ZoomJob& job) {
  const std::vector<Pair> pairs[] = {pairs_along(job, 0), pairs_along(job, 1), pairs_along(job, 2)};
  const Bits* const from = reinterpret_cast<const Bits*>(job.source.data);
  const LabelOrder order{job.dtype.kind};
  for_each_row(context, job.target, [&](int64_t, int64_t, int64_t plane, int64_t row) {
    const Pair d = pairs[0][plane], h = pairs[1][row];
    const Bits* rows[4];
    for (int k = 0; k < 4; ++k) rows[k] = from + d.offset[k / 2] + h.offset[k % 2];
    Bits* to =
        reinterpret_cast<Bits*>(job.target.data) + job.target.offset<int64_t>(0, 0, plane, row, 0);
    for (const Pair& w : pairs[2]) {
      Bits corners[8];
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) corners[k] = rows[k / 2][w.offset[k % 2]];
      *to++ = differences(corners) ? winner(from, d, h, w, order) : corners[0];
    }
  });
}

}  // namespace

void run(Context& context, const ZoomJob& job) {
  with_width(job.dtype.bytes, [&](auto word) { zoom_labels<Signed<sizeof(word)>>(context, job); });
}

}  // namespace volops::VOLOPS_ISA::interpolate::label_zoom
