// Max pooling of vector voxels by windows of up to 3, in the order of memory.
//
// Each input row is reduced along W once. The last two such rows are kept, and the row that ends a
// window merges them in. The last two planes of those results are kept and merged in the same way.
// Codes are as in direct_loops.h.
#include <atomic>

#include "cpu/common/channels_last.h"
#include "cpu/common/prefetch.h"
#include "cpu/max_pool/keys.h"

namespace volops::VOLOPS_ISA::max_pool::voxel_sweep {
namespace {

constexpr int kMostTaps = 3;

// An input row or plane.
struct Step {
  int64_t input, output;
  int earlier;  // inputs before this one in the output's window, or -1 if no window ends here
};

template <class F>
void for_each_step(const WindowAxis& axis, Range outputs, F f) {
  for (int64_t o = outputs.first, next = 0; o < outputs.end; ++o) {
    const auto [first, count] = axis.window(o);
    for (next = greater(next, first); next < first + count - 1; ++next) f(Step{next, o, -1});
    f(Step{first + count - 1, o, int(count - 1)});
    next = first + count;
  }
}

// A step's slots: its own, which until now has the step two before it, and the previous step's.
struct Ring {
  char *own, *previous;
  int earlier;
  int64_t code, first_code;
};

struct RowPass {
  Ring rows, planes;
  const char* source;
  char *values, *offsets;
};

template <class Keys, bool Minimum, bool Tracked>
bool reduce_row(const MaxPoolJob& job, const Ordering& ordering, const RowPass& given) {
  using V = typename Keys::V;
  using Choice = Best<Keys, Minimum, Tracked>;
  using Codes = typename Choice::Codes;
  constexpr int kBytes = sizeof(typename Keys::Lane);
  const auto spread = [](int64_t code) { return Codes{} + Unsigned<kBytes>(code); };
  const RowPass pass = given;  // a copy, which no store can alias
  const WindowAxis axis = job.rule.axis[2];
  const int64_t channels = job.source.size[C], pitch = job.source.stride[W] * kBytes;
  const Codes row_code = spread(pass.rows.code),
              plane_code = spread(pass.planes.code - pass.rows.first_code),
              first_code = spread(pass.planes.first_code);
  const bool keeps_planes = job.rule.axis[0].kernel > 1;
  Keys keys(ordering);
  int64_t slot = 0;
  const auto recall = [&](const char* ring) VOLOPS_INLINE_LAMBDA {
    return Choice{load<V>(ring + slot), load<Codes>(ring + slot + Tracked * sizeof(V))};
  };
  const auto merged = [&](const Ring& ring, Choice own, bool keeps) VOLOPS_INLINE_LAMBDA {
    Choice best = own;
    if (ring.earlier > 0) best = recall(ring.previous).then(best);
    if (ring.earlier > 1) best = recall(ring.own).then(best);
    if (keeps) store(ring.own + slot, own.key);
    if (keeps && Tracked) store(ring.own + slot + sizeof(V), own.code);
    return best;
  };
  for (int64_t w = 0; w < axis.out; ++w) {
    // A short window repeats its last tap, which cannot win.
    const auto [first, count] = axis.pool_window<int64_t>(w, 1);
    const char* const from = pass.source + first * pitch;
    const int64_t second = (count > 1) * pitch, third = (count - 1) * pitch;
    for_each_vector<kLanes<typename Keys::Lane>>(channels, [&](int64_t c) VOLOPS_INLINE_LAMBDA {
      const char* const at = from + c * kBytes;
      V taps[] = {load<V>(at), load<V>(at + second), load<V>(at + third)};
      fetch_ahead(at + third);
      if (axis.stride > 1) fetch_ahead(at + second);
      keys.encode(taps);
      Choice best = Choice{taps[0], Codes{}}.then({taps[1], spread(1)}).then({taps[2], spread(2)});
      best = merged(pass.rows, {best.key, best.code + row_code}, true);
      if (pass.rows.earlier >= 0) {
        best = merged(pass.planes, {best.key, best.code + plane_code}, keeps_planes);
        if (pass.planes.earlier >= 0) {
          const int64_t element = w * channels + c;
          fetch_ahead(pass.values + element * kBytes);
          store(pass.values + element * kBytes, Keys::decoded(best.key));
          if constexpr (Tracked) store_low_bytes(pass.offsets + element, best.code - first_code);
        }
      }
      slot += (1 + Tracked) * sizeof(V);
    });
  }
  return keys.were_right();
}

template <class Keys>
auto row_reducer(const MaxPoolJob& job) {
  if (job.offsets.data)
    return job.rule.minimum ? reduce_row<Keys, true, true> : reduce_row<Keys, false, true>;
  return job.rule.minimum ? reduce_row<Keys, true, false> : reduce_row<Keys, false, false>;
}

Ring ring_for(Step step, Rows slots, int64_t at, int64_t radix) {
  return {slots[step.input % 2] + at, slots[1 - step.input % 2] + at, step.earlier,
          step.input * radix, (step.input - step.earlier) * radix};
}

}  // namespace

Verdict supports(const MaxPoolJob& job) {
  constexpr int64_t kLongestRow = 1 << 16;  // a few rows are kept
  const auto is_small = [](const WindowAxis& axis) {
    return axis.kind == WindowAxis::kPool && axis.kernel <= kMostTaps && axis.dilation == 1;
  };
  const WindowAxis* const axis = job.rule.axis;
  return has_vector_voxels(job, kVectorBytes / job.dtype.bytes) &
         needs(job.target.stride[H] <= kLongestRow, "output rows of at most 65,536 elements") &
         needs(is_small(axis[0]) && is_small(axis[1]) && is_small(axis[2]),
               "windows of up to 3, without dilation");
}

void run(Context& context, const MaxPoolJob& job) {
  constexpr int64_t kBandBytes = 256 << 10, kLeastRows = 4;
  const View &source = job.source, &target = job.target;
  const int64_t bytes = job.dtype.bytes, depth = target.size[D], height = target.size[H];
  const auto reduce = bytes == 4 ? row_reducer<FloatKeys>(job) : row_reducer<HalfKeys>(job);
  const int64_t vectors = target.size[W] * ceil_div<int64_t>(target.size[C] * bytes, kVectorBytes),
                row = vectors * kVectorBytes * (job.offsets.data ? 2 : 1),
                bands = ceil_div(height, greater(kBandBytes / row, kLeastRows));
  const Ordering ordering(job.dtype, job.rule.minimum);
  std::atomic<bool> right{true};
  parallel(context, target.size[N] * bands * depth, source.numel(),
           [&](int64_t first, int64_t end) {
             Buffer row_buffer, plane_buffer;
             const Rows rows = row_buffer.rows(2, row),
                        planes = plane_buffer.rows(2, ceil_div(height, bands) * row);
             for_each_group(first, end, depth, [&](int64_t group, Range depths) {
               const int64_t n = group / bands, part = group % bands;
               const Range band{height * part / bands, height * (part + 1) / bands};
               for_each_step(job.rule.axis[0], depths, [&](Step d) {
                 for_each_step(job.rule.axis[1], band, [&](Step h) {
                   const int64_t from = source.offset<int64_t>(n, 0, d.input, h.input, 0),
                                 to = target.offset<int64_t>(n, 0, d.output, h.output, 0);
                   const RowPass pass{
                       ring_for(h, rows, 0, job.rule.radix(1)),
                       ring_for(d, planes, (h.output - band.first) * row, job.rule.radix(0)),
                       source.data + from * bytes, target.data + to * bytes,
                       job.offsets.data ? job.offsets.data + to : nullptr};
                   if (right && !reduce(job, ordering, pass)) right = false;
                 });
               });
             });
           });
  if (!right) context.decline("an input without NaN, and without -0 in a half type");
}

}  // namespace volops::VOLOPS_ISA::max_pool::voxel_sweep
