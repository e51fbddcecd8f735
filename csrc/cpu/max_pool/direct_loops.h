// The inner loops of max_pool/direct: one input plane of a band of rows, a vector at a time. W is
// reduced by shifted loads, H in registers, and D with the planes that were kept before.
//
// Each candidate carries a code, the sum of its steps along the three axes times their radixes.
// Taking away the code of a window's first voxel leaves the offset.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/common/direct_windows.h"
#include "cpu/max_pool/keys.h"

namespace volops::VOLOPS_ISA::max_pool::direct {

// One vector of an output row. Its taps read past the ends of the row, and `limit` cuts those off.
struct Column {
  Bytes limit[3], code[3];
  int64_t source, target;  // in elements
};

// Whether the lanes of a vector come from every other element of a row.
inline bool takes_pairs(const MaxPoolJob& job) {
  return !job.channels_last && job.rule.axis[2].stride == 2;
}

template <class Keys>
std::vector<Column> columns_of(const MaxPoolJob& job) {
  using Lane = typename Keys::Lane;
  constexpr int kCount = kLanes<Lane>;
  const WindowAxis& axis = job.rule.axis[2];
  const int64_t channels = job.channels_last ? job.source.size[C] : 1;
  // A vector may span voxels only where their windows follow each other evenly.
  const int64_t stretch = axis.stride == 1 || channels == 1 ? axis.out * channels : channels;
  std::vector<Column> columns;
  columns.reserve(axis.out * channels / stretch * ceil_div<int64_t>(stretch, kCount));
  const auto add = [&](int64_t target) {
    const int64_t first = target / channels * axis.stride - axis.pad, channel = target % channels;
    const int64_t last = first + (channel + kCount - 1) / channels * axis.stride + axis.extent();
    const bool inner = first >= 0 && last <= axis.in;
    Column& column = columns.emplace_back();
    column.target = target;
    column.source = first * channels + channel;
    for (int t = 0; t < axis.kernel; ++t) {
      auto limit = typename Keys::V{} + Keys::extreme(!job.rule.minimum);
      auto code = Vector<Unsigned<sizeof(Lane)>>{} + Unsigned<sizeof(Lane)>(t);
      for (int lane = 0, at = first + t * axis.dilation, c = channel; !inner && lane < kCount;
           ++lane) {
        limit[lane] = Keys::extreme((at >= 0 && at < axis.in) != job.rule.minimum);
        code[lane] = lesser<int64_t>(t, (at >= axis.dilation) + (at >= 2 * axis.dilation));
        if (++c == channels) at += axis.stride, c = 0;
      }
      column.limit[t] = Bytes(takes_pairs(job) ? in_order(limit) : limit);
      column.code[t] = Bytes(takes_pairs(job) ? in_order(code) : code);
    }
  };
  for (int64_t start = 0; start < axis.out * channels; start += stretch)
    for_each_vector<kCount>(greater<int64_t>(stretch, kCount), [&](int64_t i) { add(start + i); });
  return columns;
}

// An input row of the band. Padding repeats the nearest real row under that row's code, which
// changes no choice. Codes count from the start of the volume, and wrap.
struct Row {
  int64_t distance;  // in bytes
  uint32_t code;     // repeated to fill the word
};

// One input plane of a band, and where its results go.
struct Pass {
  const Column *columns, *columns_end;
  const Row* rows;
  int64_t outputs, tap_distance;
  const char* source;
  const char *next_source, *next_values, *next_offsets;  // to prefetch
  uint32_t plane_code, first_plane_code;                 // of this plane, and of its window's first
  char* kept;                                            // this plane's slot in the ring
  int earlier_planes;                                    // in the window, or -1 if it goes on
  const char* earlier[2];                                // their slots, latest first
  Rows values, offsets;
};

template <class Keys, bool Minimum, bool Tracked, class Height, class Width>
class BandReducer {
 public:
  // Returns whether the keys sufficed.
  static bool reduce(const Ordering& ordering, const Pass& pass) {
    BandReducer reducer(ordering, pass);
    if constexpr (kSharedRows == 0) {
      reducer.go_along_rows();
    } else {
      reducer.go_down_columns();
    }
    return reducer.keys_.were_right();
  }

 private:
  using V = typename Keys::V;
  using Choice = Best<Keys, Minimum, Tracked>;
  using Codes = typename Choice::Codes;
  static constexpr int kBytes = sizeof(typename Keys::Lane);
  static constexpr int kSharedRows = Height::kKernel - Height::kStride;
  static constexpr int kReadPerOutput = Height::kStride * Width::kStride * sizeof(V);

  VOLOPS_INLINE BandReducer(const Ordering& ordering, const Pass& pass)
      : pass_(pass), keys_(ordering) {}

  // For windows that share no rows. This is the order of memory.
  VOLOPS_INLINE void go_along_rows() {
    constexpr int64_t kReadAhead = 4096, kWriteAhead = 1024;  // 25% faster than none
    char *values = pass_.values.data, *offsets = pass_.offsets.data;
    for (const Row* next = pass_.rows; next != rows_end(); next += Height::kStride) {
      Row rows[Height::kKernel];
      int64_t fetched = next->distance + kReadAhead;
      std::copy_n(next, Height::kKernel, rows);
      for (const Column* column = pass_.columns; column != pass_.columns_end; ++column) {
        prefetch_input(pass_.source, fetched);
        if (pass_.earlier_planes >= 0) prefetch(values, column->target * kBytes + kWriteAhead);
        Choice best = best_in_row(*column, rows[0]);
        VOLOPS_UNROLL
        for (int t = 1; t < Height::kKernel; ++t) best = best.then(best_in_row(*column, rows[t]));
        finish(best, rows[0], values + column->target * kBytes,
               Tracked ? offsets + column->target : nullptr);
      }
      values += pass_.values.pitch;
      offsets += pass_.offsets.pitch;
    }
  }

  // Rows that two windows share stay in registers.
  VOLOPS_INLINE void go_down_columns() {
    int64_t fetched = 0, written = 0;
    for (const Column* next = pass_.columns; next != pass_.columns_end; ++next) {
      const Column column = *next;
      Choice window[Height::kKernel];
      VOLOPS_UNROLL
      for (int t = 0; t < kSharedRows; ++t)
        window[t + Height::kStride] = best_in_row(column, pass_.rows[t]);
      char* values = pass_.values.data + column.target * kBytes;
      char* offsets = Tracked ? pass_.offsets.data + column.target : nullptr;
      for (const Row* row = pass_.rows; row != rows_end(); row += Height::kStride) {
        // The hardware cannot foresee a walk down columns, so fetch the next band in order.
        prefetch_input(pass_.next_source, fetched);
        prefetch(pass_.next_values, written);
        if constexpr (Tracked) prefetch(pass_.next_offsets, written / kBytes);
        written += sizeof(V);
        Choice best{};
        VOLOPS_UNROLL
        for (int t = 0; t < Height::kKernel; ++t) {
          window[t] = t < kSharedRows ? window[t + Height::kStride] : best_in_row(column, row[t]);
          best = t == 0 ? window[0] : best.then(window[t]);
        }
        finish(best, *row, values, offsets);
        values += pass_.values.pitch;
        offsets += pass_.offsets.pitch;
      }
    }
  }

  VOLOPS_INLINE Choice best_in_row(const Column& column, const Row& row) {
    const char* const from = pass_.source + column.source * kBytes + row.distance;
    V taps[Width::kKernel];
    VOLOPS_UNROLL
    for (int t = 0; t < Width::kKernel; ++t) taps[t] = load_tap(from, t);
    keys_.encode(taps);
    Choice best{};
    VOLOPS_UNROLL
    for (int t = 0; t < Width::kKernel; ++t) {
      const V limit = V(column.limit[t]);
      if (Width::kKernel > 1)
        taps[t] = Minimum ? Keys::greater(limit, taps[t]) : Keys::lesser(limit, taps[t]);
      best = t == 0 ? Choice{taps[0], Codes{}} : best.then({taps[t], Codes(column.code[t])});
    }
    return {best.key, best.code + spread(row.code)};
  }

  // At stride 2 the lanes come shuffled, which in_output_order() undoes once, at the end.
  VOLOPS_INLINE V load_tap(const char* from, int tap) const {
    if constexpr (Width::kStride == 1) return load<V>(from + tap * pass_.tap_distance);
    const char* const pairs = from + tap / 2 * kBytes;
    const V a = load<V>(pairs), b = load<V>(pairs + sizeof(V));
    return tap == 0 ? alternate_lanes<0>(a, b) : alternate_lanes<1>(a, b);
  }

  template <class Lanes>
  VOLOPS_INLINE static Lanes in_output_order(Lanes v) {
    return Width::kStride == 2 ? in_order(v) : v;
  }

  // Keeps a window's best of this plane, and writes the output if the plane is its last.
  VOLOPS_INLINE void finish(Choice best, const Row& top, char* values, char* offsets) {
    slot_ += kSlotBytes;
    best.code += spread(pass_.plane_code) - spread(top.code);
    store(pass_.kept + slot_, best.key);
    if constexpr (Tracked) store(pass_.kept + slot_ + sizeof(V), best.code);
    if (pass_.earlier_planes < 0) return;
    if (pass_.earlier_planes > 0) best = recall(0).then(best);
    if (pass_.earlier_planes > 1) best = recall(1).then(best);
    store(values, Keys::decoded(in_output_order(best.key)));
    if constexpr (Tracked)
      store_low_bytes(offsets, in_output_order(best.code - spread(pass_.first_plane_code)));
  }

  VOLOPS_INLINE Choice recall(int plane) const {
    const char* const from = pass_.earlier[plane] + slot_;
    return {load<V>(from), load<Codes>(from + Tracked * sizeof(V))};
  }

  // As many bytes as one vector of outputs reads.
  VOLOPS_INLINE static void prefetch_input(const char* base, int64_t& at) {
    VOLOPS_UNROLL
    for (int i = 0; i < kReadPerOutput; i += 64) prefetch(base, at + i);
    at += kReadPerOutput;
  }

  VOLOPS_INLINE static Codes spread(uint32_t word) { return Codes(Vector<uint32_t>{} + word); }
  VOLOPS_INLINE const Row* rows_end() const { return pass_.rows + pass_.outputs * Height::kStride; }

  static constexpr int kSlotBytes = (1 + Tracked) * sizeof(V);
  const Pass pass_;  // a copy, which no store can alias
  Keys keys_;
  int64_t slot_ = -kSlotBytes;
};

using ReduceBand = bool (*)(const Ordering&, const Pass&);

template <class Keys>
ReduceBand reducer_for(const MaxPoolJob& job) {
  ReduceBand reduce = nullptr;
  with_fixed_plane(job, [&](auto h, auto w) {
    const auto with_order = [&](auto minimum) {
      reduce = job.offsets.data
                   ? BandReducer<Keys, minimum(), true, decltype(h), decltype(w)>::reduce
                   : BandReducer<Keys, minimum(), false, decltype(h), decltype(w)>::reduce;
    };
    job.rule.minimum ? with_order(std::true_type{}) : with_order(std::false_type{});
  });
  return reduce;
}

}  // namespace volops::VOLOPS_ISA::max_pool::direct
