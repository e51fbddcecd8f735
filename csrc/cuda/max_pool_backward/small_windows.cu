// Max pooling's gradient for small windows that lie anywhere. A small kernel tabulates where
// windows start and which of them cover each input. A thread then goes through the outputs over a
// few rows of one column. Those that chose the same row and column in one plane of outputs chose
// the same voxel.
#include "cuda/max_pool_backward/dense_gradient.h"

namespace volops::cuda::max_pool_backward::small_windows {
namespace {

// For each axis: the start of each window and one more, then the first and the end of each input's
// readers. Volumes with windows of their own lie side by side, so that channels-last coalesces.
struct AxisTables {
  int* entries;
  int sets, first[4];

  VOLOPS_HD int start(const int* own, int axis, int o) const {
    return fetch(own, (first[axis] + o) * sets);
  }
  VOLOPS_HD int reader(const int* own, int axis, int i, bool end) const {
    return fetch(own, (first[axis + 1] - 2 - 2 * i + end) * sets);
  }
};

struct FillTables {
  MaxPoolRule rule;
  AxisTables tables;
  int channels, longest;

  VOLOPS_HD void operator()(int64_t thread) const {
    const int set = int(thread) % tables.sets, rest = int(thread) / tables.sets;
    const int along = rest / longest, i = rest % longest;
    const WindowAxis& axis = rule.axis[along];
    const double sample = rule.samples.at(set / channels, set % channels, along);
    const auto write = [&](int entry, int value) {
      tables.entries[entry * tables.sets + set] = value;
    };
    if (i <= int(axis.out))
      write(tables.first[along] + i, i == int(axis.out) ? INT32_MAX : axis.window(i, sample).first);
    if (i >= int(axis.in)) return;
    const Span<int> span = axis.readers(i, sample);
    write(tables.first[along + 1] - 2 - 2 * i, span.first);
    write(tables.first[along + 1] - 1 - 2 * i, span.end);
  }
};

template <class T, int Planes, int Rows>
struct GatherColumn {
  View grad, target;
  const uint8_t* offsets;
  AxisTables tables;
  Tiles tiles;
  // A number times the reciprocal of the taps has the quotient in its high half, and below that
  // less than the reciprocal if there is no remainder.
  uint32_t taps_h, reciprocal_h, reciprocal_w;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const TileRows<Rows> rows(tile, target);
    const int* const own =
        tables.entries + (tables.sets > 1 ? tile.n * int(target.size[C]) + tile.c : 0);
    const Span<int> depths = tile.depths(target),
                    over_w{tables.reader(own, 2, tile.w, false),
                           tables.reader(own, 2, tile.w, true)},
                    over_h{tables.reader(own, 1, rows.row[0], false),
                           tables.reader(own, 1, rows.row[Rows - 1], true)};
    int od = tables.reader(own, 0, depths.first, false), start = tables.start(own, 0, od);
    const T* grads = tile.volume<T>(grad) + od * grad.stride[D];
    const uint8_t* codes = offsets + (grads - reinterpret_cast<const T*>(grad.data));
    T* results = tile.volume<T>(target) + depths.first * target.stride[D];
    float pending[Planes][Rows] = {};
    VOLOPS_KEEP_LOOP
    for (int d = lesser(start, depths.first); d < depths.end; ++d) {
      VOLOPS_KEEP_LOOP
      for (; start <= d;
           start = tables.start(own, 0, ++od), grads += grad.stride[D], codes += grad.stride[D]) {
        float sums[Rows] = {};
        uint32_t planes[Rows] = {};
        VOLOPS_KEEP_LOOP
        for (int ow = over_w.first; ow < over_w.end; ow += 2) {
          const bool paired = ow + 1 < over_w.end;
          const uint32_t keys[] = {
              (tables.start(own, 2, ow) - tile.w) * reciprocal_w,
              paired ? (tables.start(own, 2, ow + 1) - tile.w) * reciprocal_w : 1u << 31};
          int at = over_h.first * int(grad.stride[H]) + ow * int(grad.stride[W]);
          VOLOPS_KEEP_LOOP
          for (int oh = over_h.first; oh < over_h.end; ++oh, at += int(grad.stride[H])) {
            float sum = 0;
            uint32_t rest = 0;
            VOLOPS_UNROLL
            for (int k = 0; k < 2; ++k) {
              const int place = at + (k && paired ? int(grad.stride[W]) : 0);
              const uint32_t product = fetch(codes, place) * reciprocal_w + keys[k];
              const float value = promote(fetch(grads, place));
              if ((product & 0x8000ffff) < reciprocal_w) {
                sum += value;
                rest = product >> 16 | 1 << 30;
              }
            }
            // Bit 30 says that an output chose this column.
            const uint32_t plane = (rest & 0xffff) * reciprocal_h >> 16,
                           row = rest - plane * (Planes > 1 ? taps_h : 1 << 16) +
                                 tables.start(own, 1, oh) - tile.h.index;
            VOLOPS_UNROLL
            for (int r = 0; r < Rows; ++r) {
              if (row == r + (1u << 30)) {
                sums[r] += sum;
                planes[r] = Planes > 1 ? plane : 0;
              }
            }
          }
        }
        VOLOPS_UNROLL
        for (int i = 0; i < Planes * Rows; ++i) {
          if (planes[i % Rows] == uint32_t(i / Rows)) pending[i / Rows][i % Rows] += sums[i % Rows];
        }
      }
      if (d >= depths.first) {
        // Rows beyond the end fall on the last, which goes last.
        VOLOPS_UNROLL
        for (int r = Rows - 1; r >= 0; --r)
          *element_at(results, rows.at[r]) = round_to<T>(pending[0][r]);
        results += target.stride[D];
      }
      VOLOPS_UNROLL
      for (int i = 0; i < Planes * Rows; ++i)
        pending[i / Rows][i % Rows] = i / Rows + 1 < Planes ? pending[i / Rows + 1][i % Rows] : 0;
    }
  }
};

constexpr int kMostTaps = 5;

int64_t window_sets(const MaxPoolJob& job) {
  return job.rule.samples.data ? job.target.size[N] * job.target.size[C] : 1;
}

int64_t table_entries(const WindowAxis& axis) { return axis.out + 1 + 2 * axis.in; }

}  // namespace

Verdict supports(const MaxPoolJob& given) {
  MaxPoolJob job = given;
  const WindowAxis* axis = job.rule.axis;
  job.source = View::dense(nullptr, job.source.size, job.channels_last);
  const double entries =
      double(window_sets(job)) *
      double(table_entries(axis[0]) + table_entries(axis[1]) + table_entries(axis[2]));
  return needs(axis[0].taps <= kMostTaps && axis[2].taps <= 128 && job.offsets.bytes == 1,
               "smaller windows") &
         is_undilated(job.rule) & fits_tiles(job, job.rule) &
         needs(3 * entries <= double(largest_int32_index), "tables with 32-bit indices");
}

void run(Context& context, const MaxPoolJob& given) {
  const MaxPoolJob job = with_dense_gradient(context, given);
  const WindowAxis* axis = job.rule.axis;
  AxisTables tables{nullptr, int(window_sets(job))};
  for (int a = 0; a < 3; ++a) tables.first[a + 1] = tables.first[a] + int(table_entries(axis[a]));
  tables.entries = scratch_array<int>(context, tables.first[3] * tables.sets);
  int64_t longest = 0;
  for (int a = 0; a < 3; ++a) longest = greater(longest, greater(axis[a].in, axis[a].out + 1));
  launch(context, 3 * longest * tables.sets,
         FillTables{job.rule, tables, int(job.target.size[C]), int(longest)});
  const auto reciprocal = [&](int a) { return uint32_t(ceil_div<int64_t>(1 << 16, axis[a].taps)); };
  with_model_float(job.dtype, [&](auto value) {
    const auto gather = [&](auto planes, auto rows) {
      const Tiles tiles(job, rows, 32);
      launch(context, tiles.threads(),
             GatherColumn<decltype(value), planes.value, rows.value>{
                 job.source, job.target, reinterpret_cast<const uint8_t*>(job.offsets.data), tables,
                 tiles, uint32_t(axis[1].taps), reciprocal(1), reciprocal(2)});
    };
    axis[0].taps == 1   ? gather(Constant<1>{}, Constant<8>{})
    : axis[0].taps == 2 ? gather(Constant<2>{}, Constant<6>{})
    : axis[0].taps == 3 ? gather(Constant<3>{}, Constant<6>{})
                        : gather(Constant<kMostTaps>{}, Constant<6>{});
  });
}

}  // namespace volops::cuda::max_pool_backward::small_windows
