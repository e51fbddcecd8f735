// Max pooling for small windows that lie anywhere: fractional, adaptive, or at an uncommon
// stride. A thread finds its rows and columns once, and scans them in every plane.
#include "cuda/max_pool/choice.h"

namespace volops::cuda::max_pool::small_windows {
namespace {

template <class T, int Rows, int Columns>
struct Windows {
  using Bits = typename Choice<T>::Bits;
  View source, target;
  MaxPoolRule rule;
  char* offsets;
  Tiles tiles;
  int flip;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const auto sample = [&](int axis) { return rule.samples.at(tile.n, tile.c, axis); };
    const Taps<Rows> rows(rule.axis[1].window(tile.h.index, sample(1)), 1, int(source.stride[H]),
                          int(rule.radix(1)));
    const Taps<Columns> columns(rule.axis[2].window(tile.w, sample(2)), 1, int(source.stride[W]),
                                1);
    const Bits* const volume = tile.volume<Bits>(source);
    const double depth_sample = sample(0);
    const Span<int> depths = tile.depths(target);
    int64_t at = target.offset<int64_t>(tile.n, tile.c, depths.first, tile.h.index, tile.w);
    for (int od = depths.first; od < depths.end; ++od, at += target.stride[D]) {
      const Window<int> window = rule.axis[0].window(od, depth_sample);
      const Bits* plane = volume + window.first * source.stride[D];
      Choice<T> best{};
      VOLOPS_KEEP_LOOP
      for (int t = 0; t < window.count; ++t, plane += source.stride[D]) {
        Choice<T> own = columns.template best<T>(element_at(plane, rows.at[0]), flip);
        VOLOPS_UNROLL
        for (int r = 1; r < Rows; ++r)
          own = own.then(
              columns.template best<T>(element_at(plane, rows.at[r]), flip).plus(rows.code[r]));
        best = t == 0 ? own : best.then(own.plus(t * int(rule.radix(0))));
      }
      store_one(target.data, at, best.bits(flip));
      if (offsets) offsets[at] = char(best.code());
    }
  }
};

// Images have no depth to sweep along, so H takes the place of D. Offsets keep their meaning.
MaxPoolJob with_depth(MaxPoolJob job) {
  if (job.source.size[D] > 1 || job.target.size[D] > 1) return job;
  for (View* view : {&job.source, &job.target}) {
    view->size[D] = view->size[H];
    view->stride[D] = view->stride[H];
    view->size[H] = 1;
    view->stride[H] = 0;
  }
  std::swap(job.rule.axis[0], job.rule.axis[1]);
  job.rule.samples.depth_column = 1;
  return job;
}

// Calls f with the smallest bounds on the taps along H and W that hold, if any do.
template <class F>
bool with_bounds(const MaxPoolRule& rule, F f) {
  const auto attempt = [&](auto rows, auto columns) {
    const bool holds = rule.axis[1].taps <= rows && rule.axis[2].taps <= columns;
    if (holds) f(rows, columns);
    return holds;
  };
  return attempt(Constant<1>{}, Constant<2>{}) || attempt(Constant<2>{}, Constant<2>{}) ||
         attempt(Constant<3>{}, Constant<3>{}) || attempt(Constant<5>{}, Constant<5>{});
}

}  // namespace

Verdict supports(const MaxPoolJob& given) {
  const MaxPoolJob job = with_depth(given);
  return needs(with_bounds(job.rule, [](auto, auto) {}), "at most 5 taps along H and W") &
         is_undilated(job.rule) &
         needs(job.offsets.bytes <= 1 && job.rule.taps() <= 256, "windows of at most 256 taps") &
         fits_tiles(job, job.rule);
}

void run(Context& context, const MaxPoolJob& given) {
  const MaxPoolJob job = with_depth(given);
  const Tiles tiles(job, 1, 16);
  with_choice_type(job.dtype, [&](auto value) {
    using T = decltype(value);
    with_bounds(job.rule, [&](auto rows, auto columns) {
      launch(context, tiles.threads(),
             Windows<T, rows.value, columns.value>{job.source, job.target, job.rule,
                                                   job.offsets.data, tiles, flip_of<T>(job)});
    });
  });
}

}  // namespace volops::cuda::max_pool::small_windows
