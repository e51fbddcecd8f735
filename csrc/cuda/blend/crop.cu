// The gradient of padding: a crop, whose border voxels also collect what was copied from them.
#include "cuda/common/tiles.h"

namespace volops::cuda::blend::crop {
namespace {

constexpr int kRows = 8;

// The outputs that copy one input: its own place, then those before and after the middle.
struct Copies {
  int own, first_before, before, first_after, extra;

  VOLOPS_HD Copies(const LinearAxis& axis, int i) {
    const int pad = int(axis.pad), last = int(axis.in) - 1, after = int(axis.out) - 1 - pad - last;
    own = i + pad;
    if (axis.kind == LinearAxis::kReflect) {
      first_before = pad - i, first_after = pad + 2 * last - i;
      before = i > 0 && i <= pad, extra = before + (i < last && last - i <= after);
    } else {
      first_before = 0, first_after = own + 1;
      before = i == 0 ? pad : 0, extra = before + (i == last ? after : 0);
    }
  }
  VOLOPS_HD int other(int t) const {
    return t < before ? first_before + t : first_after + t - before;
  }

  template <class F>
  VOLOPS_HD void for_each(F f) const {
    VOLOPS_KEEP_LOOP
    for (int t = 0, at = own;; at = other(t++)) {
      f(at);
      if (t == extra) break;
    }
  }
};

template <class T>
struct Crop {
  View source, target;
  LinearRule rule;
  Tiles tiles;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const TileRows<kRows> rows(tile, target);
    const LinearAxis& height = rule.axis[1];
    const Copies columns(rule.axis[2], tile.w);
    // Only rows this near a border can have copies.
    const int reflects = height.kind == LinearAxis::kReflect, pad = int(height.pad),
              after = int(height.out - height.in) - pad;
    const bool border = (pad > 0 && rows.row[0] <= reflects * pad) ||
                        (after > 0 && rows.row[kRows - 1] >= int(height.in) - 1 - reflects * after);
    const T* const volume = tile.volume<T>(source);
    const Span<int> depths = tile.depths(target);
    T* results = tile.volume<T>(target) + depths.first * target.stride[D];
    VOLOPS_KEEP_LOOP
    for (int d = depths.first; d < depths.end; ++d, results += target.stride[D]) {
      Sum<T> sums[kRows] = {};
      Copies(rule.axis[0], d).for_each([&](int od) {
        columns.for_each([&](int ow) {
          const T* const column = volume + od * source.stride[D] + ow * int(source.stride[W]);
          VOLOPS_UNROLL
          for (int r = 0; r < kRows; ++r)
            sums[r] += promote(fetch(column, (rows.row[r] + pad) * int(source.stride[H])));
          if (!border) return;
          VOLOPS_UNROLL
          for (int r = 0; r < kRows; ++r) {
            const Copies copies(height, rows.row[r]);
            VOLOPS_KEEP_LOOP
            for (int t = 0; t < copies.extra; ++t)
              sums[r] += promote(fetch(column, copies.other(t) * int(source.stride[H])));
          }
        });
      });
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r) results[rows.at[r]] = round_to<T>(sums[r]);
    }
  }
};

}  // namespace

bool supports(const LinearJob& job) {
  for (const LinearAxis& axis : job.rule.axis) {
    if (!axis.pads() || axis.pad < 0 || axis.out < axis.in + axis.pad) return false;
  }
  return job.transposed && !job.rule.has_long_sums(true) && fits_tiles(job, job.rule);
}

void run(Context& context, const LinearJob& job) {
  const Tiles tiles(job.target, job.channels_last, kRows, 16);
  with_float(job.dtype, [&](auto value) {
    launch(context, tiles.threads(),
           Crop<decltype(value)>{job.source, job.target, job.rule, tiles});
  });
}

}  // namespace volops::cuda::blend::crop
