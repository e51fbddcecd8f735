// The gradient of padding: a crop, whose border voxels also collect what was copied from them.
#include "cuda/common/tiles.h"

namespace volops::cuda::weighted_sum::padding_gradient {
namespace {

constexpr int kRows = 8;

// The outputs that copy one input: its own place, then those before and after the middle.
struct Copies {
  int own, first_before, before, first_after, extra;

  VOLOPS_HD Copies(const LinearAxis& axis, int i) {
    const int pad = int(axis.pad), last = int(axis.in) - 1, after = int(axis.out) - 1 - pad - last;
    own = i + pad;
    if (axis.kind == LinearAxis::kReflect) {
      first_before = pad - i;
      first_after = pad + 2 * last - i;
      before = i > 0 && i <= pad;
      extra = before + (i < last && last - i <= after);
    } else {
      first_before = 0;
      first_after = own + 1;
      before = i == 0 ? pad : 0;
      extra = before + (i == last ? after : 0);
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
  static constexpr int kMostRegisters = sizeof(T) == 8 ? 128 : 64;
  View source, target;
  LinearRule rule;
  Tiles tiles;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const TileRows<kRows> rows(tile, target);
    const LinearAxis& height = rule.axis[1];
    const Copies columns(rule.axis[2], tile.w);
    // The rows of padding that copy the tile's rows. Row p copies origin - p if it reflects.
    const bool reflects = height.kind == LinearAxis::kReflect;
    const int pad = int(height.pad), last = int(height.in) - 1, top = rows.row[0],
              bottom = rows.row[kRows - 1];
    const auto padding = [&](int edge, Span<int> all) {
      if (!reflects) return Span<int>{all.first, top <= edge && edge <= bottom ? all.end : 0};
      return Span<int>{greater(pad + 2 * edge - bottom, all.first),
                       lesser(pad + 2 * edge - top + 1, all.end)};
    };
    const Span<int> before = padding(0, {0, pad}),
                    after = padding(last, {pad + last + 1, int(height.out)});
    const T* const volume = tile.volume<T>(source);
    const Span<int> depths = tile.depths(target);
    T* results = tile.volume<T>(target) + depths.first * target.stride[D];
    VOLOPS_KEEP_LOOP
    for (int d = depths.first; d < depths.end; ++d, results += target.stride[D]) {
      Sum<T> sums[kRows] = {};
      Copies(rule.axis[0], d).for_each([&](int od) {
        columns.for_each([&](int ow) {
          const T* const column =
              element_at(volume + od * source.stride[D], ow * int(source.stride[W]));
          VOLOPS_UNROLL
          for (int r = 0; r < kRows; ++r)
            sums[r] += promote(fetch(column, (rows.row[r] + pad) * int(source.stride[H])));
          const auto add_rows = [&](Span<int> copies, int edge) {
            VOLOPS_KEEP_LOOP
            for (int p = copies.first; p < copies.end; ++p) {
              const Sum<T> value = promote(fetch(column, p * int(source.stride[H])));
              const int own = (reflects ? pad + 2 * edge - p : edge) - top;
              VOLOPS_UNROLL
              for (int r = 0; r < kRows; ++r) {
                if (own == r) sums[r] += value;
              }
            }
          };
          add_rows(before, 0);
          add_rows(after, last);
        });
      });
      // Rows beyond the end fall on the last, which goes last.
      VOLOPS_UNROLL
      for (int r = kRows - 1; r >= 0; --r) *element_at(results, rows.at[r]) = round_to<T>(sums[r]);
    }
  }
};

}  // namespace

Verdict supports(const LinearJob& job) {
  for (const LinearAxis& axis : job.rule.axis) {
    if (!axis.pads() || axis.pad < 0 || axis.out < axis.in + axis.pad)
      return {"padding that crops nothing"};
  }
  return needs(job.transposed && !job.rule.has_long_sums(true),
               "a gradient with sums of at most 64 terms") &
         fits_tiles(job, job.rule);
}

void run(Context& context, const LinearJob& job) {
  const Tiles tiles(job, kRows, 16);
  with_float(job.dtype, [&](auto value) {
    launch(context, tiles.threads(),
           Crop<decltype(value)>{job.source, job.target, job.rule, tiles});
  });
}

}  // namespace volops::cuda::weighted_sum::padding_gradient
