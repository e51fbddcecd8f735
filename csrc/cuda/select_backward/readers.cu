// Select backward for small windows that lie anywhere. A thread finds the outputs over its row and
// column once. In each plane of outputs, those that chose its column chose the same voxel in it.
#include "cuda/select_backward/gather.h"

namespace volops::cuda::select_backward::readers {
namespace {

template <int Count>
struct Readers {
  int output[Count], tap[Count];  // the tap is -1 where there is no output
  bool complete;

  VOLOPS_HD Readers(const WindowAxis& axis, int i, double sample) {
    const Span<int> span = axis.readers(i, sample);
    complete = span.size() <= Count;
    VOLOPS_UNROLL
    for (int k = 0; k < Count; ++k) {
      output[k] = lesser(span.first + k, int(axis.out) - 1);
      tap[k] = k < span.size() ? i - axis.window(output[k], sample).first : -1;
    }
  }
};

template <class T, int Planes, int Rows, int Columns>
struct GatherColumn {
  Backward job;
  Tiles tiles;
  // (offset - code) * reciprocal has the tap along D in its high half, and below that the fraction.
  uint32_t reciprocal;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const SelectRule& rule = job.rule;
    const View &grad = job.grad, &layout = job.layout;
    const auto sample = [&](int axis) { return rule.samples.at(tile.n, tile.c, axis); };
    const Readers<Rows> rows(rule.axis[1], tile.h.index, sample(1));
    const Readers<Columns> columns(rule.axis[2], tile.w, sample(2));
    const Span<int> depths = tile.depths(job.target);
    T* result = reinterpret_cast<T*>(job.target.data) +
                job.target.offset<int64_t>(tile.n, tile.c, depths.first, tile.h.index, tile.w);
    // Rounding may put one more fractional window over a voxel than their spacing suggests.
    if (!rows.complete || !columns.complete) {
      VOLOPS_KEEP_LOOP
      for (int d = depths.first; d < depths.end; ++d, result += job.target.stride[D])
        *result = job.gather<T, int64_t>(Point<int>{tile.n, tile.c, d, tile.h.index, tile.w});
      return;
    }

    const WindowAxis& axis = rule.axis[0];
    const double depth_sample = sample(0);
    const auto start_of = [&](int o) {
      return o < int(axis.out) ? axis.window(o, depth_sample).first : INT32_MAX;
    };
    int od = axis.readers(depths.first, depth_sample).first, start = start_of(od);
    const T* grads = tile.volume<T>(grad) + od * grad.stride[D];
    const uint8_t* offsets = tile.volume<uint8_t>(layout, job.offsets.data) + od * layout.stride[D];
    float pending[Planes] = {};
    VOLOPS_KEEP_LOOP
    for (int d = lesser(start, depths.first); d < depths.end; ++d) {
      for (; start <= d;
           start = start_of(++od), grads += grad.stride[D], offsets += layout.stride[D]) {
        float sum = 0;
        uint32_t chosen = 0;
        VOLOPS_UNROLL
        for (int k = 0; k < Rows * Columns; ++k) {
          const int r = k / Columns, c = k % Columns;
          const auto at = [&](const View& view) {
            return rows.output[r] * int(view.stride[H]) + columns.output[c] * int(view.stride[W]);
          };
          const uint32_t code = rows.tap[r] * int(rule.radix(1)) + columns.tap[c];
          const uint32_t product = (fetch(offsets, at(layout)) - code) * reciprocal;
          const float value = promote(fetch(grads, at(grad)));
          if (rows.tap[r] >= 0 && columns.tap[c] >= 0 && (product & 0x8000ffff) < reciprocal)
            sum += value, chosen = product;
        }
        VOLOPS_UNROLL
        for (int t = 0; t < Planes; ++t) {
          if (chosen >> 16 == uint32_t(t)) pending[t] += sum;
        }
      }
      if (d >= depths.first) *result = round_to<T>(pending[0]), result += job.target.stride[D];
      VOLOPS_UNROLL
      for (int t = 0; t < Planes; ++t) pending[t] = t + 1 < Planes ? pending[t + 1] : 0;
    }
  }
};

// Calls f with the smallest bounds on the taps along D and the readers along H and W, if any hold.
template <class F>
bool with_bounds(const SelectRule& rule, F f) {
  const auto attempt = [&](auto planes, auto rows, auto columns) {
    return rule.axis[0].taps <= planes &&
           lesser(rule.axis[1].overlap(), rule.axis[1].out) <= rows &&
           rule.axis[2].overlap() <= columns && (f(planes, rows, columns), true);
  };
  const Constant<2> two;
  const Constant<3> three;
  return attempt(three, Constant<1>{}, two) || attempt(three, two, two) ||
         attempt(Constant<5>{}, two, two) || attempt(Constant<5>{}, three, three);
}

}  // namespace

bool supports(const SelectJob& given) {
  SelectJob job = with_depth(given), dense = job;
  dense.source = View::dense(nullptr, job.source.size, job.channels_last);
  return with_bounds(job.rule, [](auto, auto, auto) {}) && is_undilated(job.rule) &&
         job.offsets.bytes == 1 && fits_tiles(job, job.rule) && fits_tiles(dense);
}

void run(Context& context, const SelectJob& given) {
  const SelectJob job = with_depth(given);
  const Tiles tiles(job.target, job.channels_last, 1, 32);
  const auto reciprocal = uint32_t(ceil_div<int64_t>(1 << 16, job.rule.radix(0)));
  with_model_float(job.dtype, [&](auto value) {
    with_bounds(job.rule, [&](auto planes, auto rows, auto columns) {
      launch(context, tiles.threads(),
             GatherColumn<decltype(value), planes.value, rows.value, columns.value>{
                 Backward(job), tiles, reciprocal});
    });
  });
}

}  // namespace volops::cuda::select_backward::readers
