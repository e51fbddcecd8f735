// Select forward for common windows in NCDHW. A band of rows is reduced a vector at a time: along
// W by loads, along H in registers, and along D with the two planes before, which stay in the
// cache.
#include <algorithm>
#include <atomic>
#include <vector>

#include "cpu/common/windows.h"
#include "cpu/select/keys.h"

namespace volops::VOLOPS_ISA::select {

VOLOPS_DECLARE_VARIANT(passes, SelectJob)

namespace direct {
namespace {

// One vector of an output row. Its taps read past the ends of the row, and `limit` cuts those off.
struct Column {
  Bytes limit[3], code[3];
  int64_t source, target;  // in elements
};

// A row of the band. Padding repeats the nearest real row under that row's code, which changes no
// choice. Codes count from the start of the volume, and wrap.
struct Row {
  int64_t distance;  // in bytes
  uint32_t code;     // repeated to fill the word
};

struct Pass {
  const Column *columns, *columns_end;
  const Row* rows;
  int64_t outputs, tap_distance;
  const char *source, *next_source, *next_values, *next_offsets;
  uint32_t plane_code, first_plane_code;
  char* kept;
  int earlier_planes;  // -1 to only keep this plane
  const char* earlier[2];
  Rows values, offsets;
};

template <class Keys, bool Minimum, bool Tracked, class Height, class Width>
bool reduce_band(const Ordering& ordering, const Pass& given) {
  using V = typename Keys::V;
  using Choice = Best<Keys, Minimum, Tracked>;
  using Codes = typename Choice::Codes;
  constexpr int kBytes = sizeof(typename Keys::Lane), kTaps = Width::kKernel;
  constexpr int kShared = Height::kKernel - Height::kStride, kSlot = (1 + Tracked) * sizeof(V);
  constexpr int kReadPerOutput = Height::kStride * Width::kStride * sizeof(V);
  const auto spread = [](uint32_t word) { return Codes(Vector<uint32_t>{} + word); };
  const auto ordered = [](auto v) { return Width::kStride == 2 ? in_order(v) : v; };
  const Pass pass = given;
  Keys keys(ordering);
  const auto reduce_row = [&](const Column& column, const Row& row) VOLOPS_INLINE_LAMBDA {
    const char* const from = pass.source + column.source * kBytes + row.distance;
    V taps[kTaps];
    VOLOPS_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      if constexpr (Width::kStride == 1) {
        taps[t] = load<V>(from + t * pass.tap_distance);
      } else {
        const V a = load<V>(from + t / 2 * kBytes), b = load<V>(from + t / 2 * kBytes + sizeof(V));
        taps[t] = t == 0 ? alternate_lanes<0>(a, b) : alternate_lanes<1>(a, b);
      }
    }
    keys.encode(taps);
    Choice best{};
    VOLOPS_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      const V limit = V(column.limit[t]);
      if (kTaps > 1)
        taps[t] = Minimum ? Keys::greater(limit, taps[t]) : Keys::lesser(limit, taps[t]);
      best = t == 0 ? Choice{taps[0], Codes{}} : best.then({taps[t], Codes(column.code[t])});
    }
    return Choice{best.key, best.code + spread(row.code)};
  };
  int64_t slot = -kSlot;
  // Keeps a window's best of this plane, and writes the output if the plane is its last.
  const auto finish = [&](Choice best, const Row& top, char* values,
                          char* offsets) VOLOPS_INLINE_LAMBDA {
    const auto recall = [&](int plane) VOLOPS_INLINE_LAMBDA {
      const char* const from = pass.earlier[plane] + slot;
      return Choice{load<V>(from), load<Codes>(from + Tracked * sizeof(V))};
    };
    slot += kSlot;
    best.code += spread(pass.plane_code) - spread(top.code);
    store(pass.kept + slot, best.key);
    if constexpr (Tracked) store(pass.kept + slot + sizeof(V), best.code);
    if (pass.earlier_planes < 0) return;
    if (pass.earlier_planes > 0) best = recall(0).then(best);
    if (pass.earlier_planes > 1) best = recall(1).then(best);
    store(values, Keys::decoded(ordered(best.key)));
    if constexpr (Tracked)
      store_low_bytes(offsets, ordered(best.code - spread(pass.first_plane_code)));
  };
  const Row* const end = pass.rows + pass.outputs * Height::kStride;
  if constexpr (kShared == 0) {
    // With no rows to share, go in the order of memory.
    constexpr int64_t kReadAhead = 4096, kWriteAhead = 1024;  // 25% faster than none
    char *values = pass.values.data, *offsets = pass.offsets.data;
    for (const Row* next = pass.rows; next != end; next += Height::kStride) {
      Row rows[Height::kKernel];
      int64_t fetched = next->distance + kReadAhead;
      std::copy_n(next, Height::kKernel, rows);
      for (const Column* column = pass.columns; column != pass.columns_end; ++column) {
        VOLOPS_UNROLL
        for (int i = 0; i < kReadPerOutput; i += 64) prefetch(pass.source, fetched + i);
        fetched += kReadPerOutput;
        if (pass.earlier_planes >= 0) prefetch(values, column->target * kBytes + kWriteAhead);
        Choice best = reduce_row(*column, rows[0]);
        VOLOPS_UNROLL
        for (int t = 1; t < Height::kKernel; ++t) best = best.then(reduce_row(*column, rows[t]));
        finish(best, rows[0], values + column->target * kBytes,
               Tracked ? offsets + column->target : nullptr);
      }
      values += pass.values.pitch;
      offsets += pass.offsets.pitch;
    }
    return keys.were_right();
  }
  int64_t fetched = 0, written = 0;
  for (const Column* next = pass.columns; next != pass.columns_end; ++next) {
    const Column column = *next;
    Choice window[Height::kKernel];
    VOLOPS_UNROLL
    for (int t = 0; t < kShared; ++t)
      window[t + Height::kStride] = reduce_row(column, pass.rows[t]);
    char* values = pass.values.data + column.target * kBytes;
    char* offsets = Tracked ? pass.offsets.data + column.target : nullptr;
    for (const Row* row = pass.rows; row != end; row += Height::kStride) {
      // The hardware cannot foresee a walk down columns, so fetch the next band in order.
      VOLOPS_UNROLL
      for (int i = 0; i < kReadPerOutput; i += 64) prefetch(pass.next_source, fetched + i);
      prefetch(pass.next_values, written);
      if constexpr (Tracked) prefetch(pass.next_offsets, written / kBytes);
      fetched += kReadPerOutput;
      written += sizeof(V);
      Choice best{};
      VOLOPS_UNROLL
      for (int t = 0; t < Height::kKernel; ++t) {
        window[t] = t < kShared ? window[t + Height::kStride] : reduce_row(column, row[t]);
        best = t == 0 ? window[0] : best.then(window[t]);
      }
      finish(best, *row, values, offsets);
      values += pass.values.pitch;
      offsets += pass.offsets.pitch;
    }
  }
  return keys.were_right();
}

using ReduceBand = bool (*)(const Ordering&, const Pass&);

template <class Keys>
std::vector<Column> columns_of(const SelectRule& rule) {
  using Lane = typename Keys::Lane;
  constexpr int kCount = kLanes<Lane>;
  const WindowAxis& axis = rule.axis[2];
  std::vector<Column> columns(ceil_div<int64_t>(axis.out, kCount));
  for (size_t i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    column.target = greater<int64_t>(lesser<int64_t>(i * kCount, axis.out - kCount), 0);
    column.source = column.target * axis.stride - axis.pad;
    for (int t = 0; t < axis.kernel; ++t) {
      typename Keys::V limit{};
      Vector<Unsigned<sizeof(Lane)>> code{};
      for (int lane = 0; lane < kCount; ++lane) {
        const int64_t at = column.source + lane * axis.stride + t * axis.dilation;
        limit[lane] = Keys::extreme((at >= 0 && at < axis.in) != rule.minimum);
        code[lane] = lesser<int64_t>(t, (at >= axis.dilation) + (at >= 2 * axis.dilation));
      }
      column.limit[t] = Bytes(axis.stride == 2 ? in_order(limit) : limit);
      column.code[t] = Bytes(axis.stride == 2 ? in_order(code) : code);
    }
  }
  return columns;
}

class Marcher {
 public:
  Marcher(const SelectJob& job, const std::vector<Column>& columns, ReduceBand reduce)
      : job_(job),
        bytes_(job.dtype.bytes),
        ordering_(job.dtype, job.rule.minimum),
        reduce_(reduce),
        source_end_(job.source.data + job.source.reach() * bytes_) {
    const WindowAxis& w = job.rule.axis[2];
    pass_.columns = columns.data();
    pass_.columns_end = columns.data() + columns.size();
    pass_.tap_distance = w.dilation * bytes_;
    read_ = {columns[0].source * bytes_,
             (columns.back().source + (w.extent() - w.stride)) * bytes_ + w.stride * kVectorBytes};
  }

  // Writes output rows first, first + dilation, ... of these planes. Returns whether keys sufficed.
  bool operator()(int64_t volume, int64_t first, int64_t count, Range depths) {
    const View &source = job_.source, &target = job_.target;
    const WindowAxis& axis = job_.rule.axis[0];
    const int64_t n = volume / source.size[C], c = volume % source.size[C], gap = axis.dilation;
    find_rows(first, count);
    const Rows ring = ring_.rows(3, (pass_.columns_end - pass_.columns) * count * 2 * kVectorBytes);
    const auto reduce_plane = [&](int64_t d, int64_t step) {
      const char* const band =
          source.data + source.offset<int64_t>(n, c, d, first_row_, 0) * bytes_;
      pass_.source = readable(band);
      pass_.next_source = beyond(band, source.stride[D] * gap * bytes_);
      pass_.plane_code = code(step * job_.rule.radix(0));
      pass_.kept = ring[step % 3];
      return reduce_(ordering_, pass_);
    };
    for (int64_t start = depths.first; start < lesser(depths.first + gap, depths.end); ++start) {
      for (int64_t od = start, reduced = 0; od < depths.end; od += gap) {
        const auto [d, planes] = axis.pool_window(od, gap);
        const int64_t step = gap == 1 ? d : d / gap, last = step + planes - 1;
        pass_.earlier_planes = -1;
        for (int64_t i = greater(step, reduced); i < last; ++i) {
          if (!reduce_plane(d + (i - step) * gap, i)) return false;
        }
        reduced = last + 1;
        pass_.earlier_planes = planes - 1;
        pass_.first_plane_code = code(step * job_.rule.radix(0));
        pass_.earlier[0] = ring[(last + 2) % 3];
        pass_.earlier[1] = ring[(last + 1) % 3];
        const int64_t at = target.offset<int64_t>(n, c, od, first, 0);
        pass_.values = open(job_.target.data, at, bytes_, values_);
        if (job_.offsets.data) pass_.offsets = open(job_.offsets.data, at, 1, offsets_);
        const int64_t next = at + target.stride[D] * gap;
        pass_.next_values = beyond(target.data, next * bytes_);
        pass_.next_offsets = beyond(job_.offsets.data, next);
        if (!reduce_plane(d + (planes - 1) * gap, last)) return false;
        commit(job_.target.data, at, bytes_, pass_.values);
        if (job_.offsets.data) commit(job_.offsets.data, at, 1, pass_.offsets);
      }
    }
    return true;
  }

 private:
  uint32_t code(int64_t value) const {
    return bytes_ == 4   ? value
           : bytes_ == 2 ? uint16_t(value) * 0x10001u
                         : uint8_t(value) * 0x1010101u;
  }

  void find_rows(int64_t first, int64_t count) {
    if (first == first_output_) return;
    const WindowAxis& axis = job_.rule.axis[1];
    const int64_t gap = axis.dilation, origin = first * axis.stride - axis.pad;
    const int64_t low = ceil_div(greater<int64_t>(-origin, 0), gap),
                  high = (axis.in - 1 - origin) / gap;
    first_output_ = first;
    first_row_ = origin + low * gap;
    rows_.resize((count - 1) * axis.stride + axis.kernel);
    for (size_t i = 0; i < rows_.size(); ++i) {
      const int64_t step = clamp<int64_t>(i, low, high) - low;
      rows_[i] = {step * gap * job_.source.stride[H] * bytes_, code(step * job_.rule.radix(1))};
    }
    pass_.rows = rows_.data();
    pass_.outputs = count;
  }

  // Bands at either end of the tensor are copied, because columns read a little beyond their rows.
  const char* readable(const char* band) {
    const int64_t last = rows_.back().distance;
    if (band - job_.source.data >= -read_.first && source_end_ - band >= last + read_.end)
      return band;
    const int64_t length = job_.source.size[W] * bytes_,
                  size = last + greater(read_.end, length) - read_.first;
    char* const copy =
        static_cast<char*>(memset(padded_.rows(1, size).data, 0, size)) - read_.first;
    for (const Row& row : rows_) memcpy(copy + row.distance, band + row.distance, length);
    return copy;
  }

  // Rows shorter than a vector are staged, since each store runs over into the next.
  Rows open(char* data, int64_t at, int bytes, Buffer& buffer) const {
    const int64_t width = job_.target.size[W];
    if (width * bytes_ >= kVectorBytes)
      return {data + at * bytes, width * bytes * job_.rule.axis[1].dilation};
    return {buffer.rows(pass_.outputs, kVectorBytes).data, width * bytes};
  }

  void commit(char* data, int64_t at, int bytes, Rows rows) const {
    const int64_t gap = job_.rule.axis[1].dilation, together = gap == 1 ? pass_.outputs : 1;
    for (int64_t row = 0; rows.data != data + at * bytes && row < pass_.outputs; row += together)
      copy_bytes(data + at * bytes + row * gap * rows.pitch, rows[row], together * rows.pitch);
  }

  const SelectJob& job_;
  int bytes_;
  Ordering ordering_;
  ReduceBand reduce_;
  const char* source_end_;
  Range read_;  // the bytes around the start of a row that its columns read
  Pass pass_{};
  std::vector<Row> rows_;
  int64_t first_output_ = -1, first_row_ = 0;
  Buffer ring_, padded_, values_, offsets_;
};

template <class Keys>
bool select_all(Context& context, const SelectJob& job) {
  constexpr int64_t kBandBytes = 64 << 10, kLeastRows = 4;
  ReduceBand reduce = nullptr;
  with_fixed_plane(job.rule, [&](auto h, auto w) {
    const auto with_order = [&](auto minimum) {
      reduce = job.offsets.data ? reduce_band<Keys, minimum(), true, decltype(h), decltype(w)>
                                : reduce_band<Keys, minimum(), false, decltype(h), decltype(w)>;
    };
    job.rule.minimum ? with_order(std::true_type{}) : with_order(std::false_type{});
  });
  const std::vector<Column> columns = columns_of<Keys>(job.rule);
  const WindowAxis& h = job.rule.axis[1];
  const int64_t depth = job.target.size[D], volumes = job.target.size[N] * job.target.size[C];
  const int64_t gap = lesser(h.dilation, h.out), height = ceil_div(h.out, h.dilation);
  const int64_t wanted = kBandBytes / (job.source.size[W] * job.dtype.bytes * h.stride);
  const int64_t rows = ceil_div(height, ceil_div(height, greater(wanted, kLeastRows)));
  const int64_t bands = ceil_div(height, rows) * gap;
  std::atomic<bool> right{true};
  parallel(context, volumes * bands * depth, job.source.numel(), [&](int64_t first, int64_t end) {
    Marcher march(job, columns, reduce);
    for_each_group(first, end, depth, [&](int64_t group, Range depths) {
      const int64_t band = group % bands, start = band / gap * rows * h.dilation + band % gap;
      if (right && start < h.out &&
          !march(group / bands, start, lesser(rows, ceil_div(h.out - start, h.dilation)), depths))
        right = false;
    });
  });
  return right;
}

}  // namespace

bool supports(const SelectJob& job) {
  constexpr int64_t kLongestRow = 1 << 14;  // each vector of a row has a Column
  const View& source = job.source;
  return !job.channels_last && source.stride[W] == 1 && source.size[W] <= kLongestRow &&
         source.stride[H] <= 8 * kLongestRow && has_small_windows(job.rule);
}

void run(Context& context, const SelectJob& job) {
  const int bytes = job.dtype.bytes;
  if (!(bytes == 4   ? select_all<FloatKeys>
        : bytes == 2 ? select_all<HalfKeys>
                     : select_all<ByteKeys>)(context, job))
    passes::run(context, job);
}

}  // namespace direct
}  // namespace volops::VOLOPS_ISA::select
