// Interpolates at float32 coordinates. A thread marches along D with its part of the matrix in
// registers, and all offsets within a sample take 32 bits.
#include "cuda/common/tiles.h"
#include "cuda/warp/points.h"

namespace volops::cuda::warp::march {
namespace {

template <class T>
struct March {
  static constexpr int kMostRegisters = 64;
  Points<float> points;
  View target;
  Tiles tiles;
  float fill;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const WarpRule& rule = points.rule;
    const View &source = points.volume, &field = rule.field.view;
    const MatrixRow<float> rows[] = {{rule, 0, tile.n}, {rule, 1, tile.n}, {rule, 2, tile.n}};
    const T* const volume = tile.volume<T>(source);
    const Span<int> depths = tile.depths(target);
    const auto first_of = [&](const View& view, int c) {
      return view.offset<int64_t>(tile.n, c, depths.first, tile.h.index, tile.w);
    };
    const float* coordinates =
        field.data ? reinterpret_cast<const float*>(field.data) + first_of(field, 0) : nullptr;
    T* results = reinterpret_cast<T*>(target.data) + first_of(target, tile.c);
    const auto floor = [](float value) { return std::floor(value); };
    VOLOPS_KEEP_LOOP
    for (int d = depths.first; d < depths.end; ++d, results += target.stride[D]) {
      float x[3] = {};
      if (coordinates) {
        VOLOPS_UNROLL
        for (int a = 0; a < 3; ++a) x[a] = fetch(coordinates, a * int(field.stride[C]));
        coordinates += field.stride[D];
      }
      Slots<float> slots[3];
      int first = 0;
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a) {
        WarpAxis<float> axis = points.axes[a];
        axis.is_nearest = axis.differentiated = false;  // so that the compiler knows
        x[a] = axis.point(rows[a], float(d), float(tile.h.index), float(tile.w), x[a]);
        slots[a] = axis.is_inside(x[a]) ? axis.inner_slots(x[a], floor) : axis.slots(x[a], floor);
        first += int(slots[a].base) * int(source.stride[D + a]);
      }
      const float added = fill == 0 ? 0 : filling(slots[0], slots[1], slots[2], fill, 0);
      const T* from = element_at(volume, first);
      T* to = results;
      VOLOPS_KEEP_LOOP
      for (int c = tile.c; c < int(source.size[C]); c += points.lanes) {
        float corners[8];
        VOLOPS_UNROLL
        for (int k = 0; k < 8; ++k)
          corners[k] = is_real(slots, k) ? promote(fetch(from, int(points.steps[k]))) : 0;
        *to = round_to<T>(interpolate(corners, slots[0], slots[1], slots[2]) + added);
        from = element_at(from, points.lanes * int(source.stride[C]));
        to = element_at(to, points.lanes * int(target.stride[C]));
      }
    }
  }
};

// The most elements between two of one sample, and a step of channels beyond.
double sample_reach(const View& view) {
  double reach = 8 * double(view.stride[C]);
  for (Dim dim : {C, D, H, W})
    reach += double(view.size[dim]) * std::fabs(double(view.stride[dim]));
  return reach;
}

}  // namespace

Verdict supports(const WarpJob& job) {
  const WarpRule& rule = job.rule;
  const bool has_field = rule.field.view.data;
  const double reach = greater(greater(sample_reach(job.source), sample_reach(job.target)),
                               has_field ? sample_reach(rule.field.view) : 0);
  return rule.interpolates() & needs(!rule.differentiated, "no derivative") &
         needs(!rule.in_double && (!has_field || rule.field.dtype == kFloat32),
               "float32 coordinates") &
         fits_tiles(job) &
         needs(reach <= double(largest_int32_index), "32-bit offsets within a sample");
}

void run(Context& context, const WarpJob& job) {
  const Points<float> points(job.rule, job.source, job.channels_last);
  const Tiles tiles(points.shape(), true, 1, 16);
  with_model_float(job.dtype, [&](auto value) {
    launch(context, tiles.threads(),
           March<decltype(value)>{points, job.target, tiles, float(job.rule.fill)});
  });
}

}  // namespace volops::cuda::warp::march
