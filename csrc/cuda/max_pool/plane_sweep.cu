// Max pooling for common windows. Each plane is reduced once, along W and then H, and stays in
// registers for the windows that share it.
#include "cuda/max_pool/choice.h"

namespace volops::cuda::max_pool::plane_sweep {
namespace {

// The inputs that a tile reads along H or D, in steps of the dilation. Padding repeats the nearest
// real voxel under that voxel's own code, which changes no choice.
template <class Axis>
struct Steps {
  int gap, origin, low, high;

  VOLOPS_HD Steps(const WindowAxis& axis, TileStart start) : gap(Axis::gap(axis)) {
    origin = (start.residue + start.index * gap) * Axis::kStride - int(axis.pad);
    const int before = greater(-origin, 0), after = int(axis.in) - 1 - origin;
    low = gap == 1 ? before : ceil_div(before, gap);
    high = gap == 1 ? after : after / gap;
  }
  VOLOPS_HD int real(int step) const { return clamp(step, low, high); }
  VOLOPS_HD int position(int real_step) const { return origin + real_step * gap; }
};

template <class T, class G>
struct Sweep {
  using Depth = typename G::Depth;
  using Height = typename G::Height;
  using Bits = typename Choice<T>::Bits;
  // Overlapping rows are read twice at a tile's border. Networks' sizes are often multiples of 7.
  static constexpr int kRows = !G::kUnitStrides ? 2 : Height::kKernel == 3 ? 7 : 4;
  static constexpr int kMostRegisters = Height::kKernel <= 2 ? 64 : 256;
  static constexpr int kInputRows = (kRows - 1) * Height::kStride + Height::kKernel;

  View source, target;
  MaxPoolRule rule;
  char* offsets;
  Tiles tiles;
  int flip;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at<G::kUnitStrides>(thread);
    const int gap_d = Depth::gap(rule.axis[0]), gap_h = Height::gap(rule.axis[1]);
    const int od = tile.d.residue + tile.d.index * gap_d,
              oh = tile.h.residue + tile.h.index * gap_h;
    if (od >= int(target.size[D]) || oh >= int(target.size[H])) return;
    const Steps<Depth> d(rule.axis[0], tile.d);
    const Steps<Height> h(rule.axis[1], tile.h);
    const Taps<G::Width::kKernel> columns(
        rule.axis[2].pool_window(tile.w, G::Width::gap(rule.axis[2])), G::Width::gap(rule.axis[2]),
        int(source.stride[W]), 1);
    const Bits* const volume = tile.volume<Bits>(source);

    const auto reduce_plane = [&](int step, Choice<T>* result) {
      const Bits* const plane = volume + d.position(step) * source.stride[D];
      Choice<T> rows[kInputRows];
      VOLOPS_UNROLL
      for (int j = 0; j < kInputRows; ++j) {
        rows[j] = columns
                      .template best<T>(
                          element_at(plane, h.position(h.real(j)) * int(source.stride[H])), flip)
                      .plus(h.real(j) * G::kRadixH + step * G::kRadixD);
      }
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r) {
        result[r] = rows[r * Height::kStride];
        VOLOPS_UNROLL
        for (int t = 1; t < Height::kKernel; ++t)
          result[r] = result[r].then(rows[r * Height::kStride + t]);
      }
    };

    const int64_t column = target.offset<int64_t>(tile.n, tile.c, 0, oh, tile.w);
    const int row_step = gap_h * int(target.stride[H]), rows_left = int(target.size[H]) - oh;
    constexpr int kKept = Depth::kKernel - Depth::kStride;
    Choice<T> planes[Depth::kKernel][kRows] = {};
    VOLOPS_KEEP_LOOP
    for (int i = 1 - Depth::kReaders; i < tile.planes && od + i * gap_d < int(target.size[D]);
         ++i) {
      VOLOPS_UNROLL
      for (int t = 0; t < Depth::kKernel; ++t) {
        VOLOPS_UNROLL
        for (int r = 0; r < kRows && t < kKept; ++r) planes[t][r] = planes[t + Depth::kStride][r];
        if (t >= kKept) reduce_plane(d.real(i * Depth::kStride + t), planes[t]);
      }
      if (i < 0) continue;
      Choice<T> best[kRows];
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r) {
        best[r] = planes[0][r];
        VOLOPS_UNROLL
        for (int t = 1; t < Depth::kKernel; ++t) best[r] = best[r].then(planes[t][r]);
      }
      const int64_t first = column + (od + i * gap_d) * target.stride[D];
      const auto write_rows = [&](auto* to, auto value_of) {
        VOLOPS_UNROLL
        for (int r = 0; r < kRows; ++r, to = element_at(to, row_step)) {
          const auto value = value_of(r);
          if (r == 0 || r * gap_h < rows_left) *to = value;
        }
      };
      write_rows(reinterpret_cast<Bits*>(target.data) + first,
                 [&](int r) { return best[r].bits(flip); });
      if (!offsets) continue;
      write_rows(reinterpret_cast<typename G::Offset*>(offsets) + first, [&](int r) {
        return typename G::Offset(best[r].code() - h.real(r * Height::kStride) * G::kRadixH -
                                  d.real(i * Depth::kStride) * G::kRadixD);
      });
    }
  }
};

}  // namespace

Verdict supports(const MaxPoolJob& job) { return has_fixed_geometry(job); }

void run(Context& context, const MaxPoolJob& job) {
  with_choice_type(job.dtype, [&](auto value) {
    with_geometry(job.rule, [&](auto geometry) {
      using Body = Sweep<decltype(value), decltype(geometry)>;
      const Tiles tiles(job.target.numel(), job.target, job.channels_last, Body::kRows,
                        8 * Body::Depth::kReaders, job.rule.axis[0].dilation,
                        job.rule.axis[1].dilation);
      launch(context, tiles.threads(),
             Body{job.source, job.target, job.rule, job.offsets.data, tiles,
                  flip_of<decltype(value)>(job)});
    });
  });
}

}  // namespace volops::cuda::max_pool::plane_sweep
