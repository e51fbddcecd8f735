// Max pooling for common windows, in one trip over the input.
//
// A thread takes a band of output rows and sweeps through its planes. direct_loops.h reduces each
// input plane along W and H, once, into a ring of three planes that stays in the cache. The plane
// that ends a window along D also merges in the one or two before it, and writes the output.
#include <atomic>

#include "cpu/max_pool/direct_loops.h"

namespace volops::VOLOPS_ISA::max_pool::direct {
namespace {

class PlaneSweep {
 public:
  PlaneSweep(const MaxPoolJob& job, const std::vector<Column>& columns, ReduceBand reduce)
      : job_(job),
        bytes_(job.dtype.bytes),
        channels_(job.channels_last ? job.source.size[C] : 1),
        ordering_(job.dtype, job.rule.minimum),
        reduce_(reduce),
        source_end_(job.source.data + job.source.reach() * bytes_) {
    const WindowAxis& w = job.rule.axis[2];
    pass_.columns = columns.data();
    pass_.columns_end = columns.data() + columns.size();
    pass_.tap_distance = w.dilation * channels_ * bytes_;
    const int vectors = takes_pairs(job) ? 2 : 1;
    read_ = {columns[0].source * bytes_,
             (columns.back().source + (w.extent() - vectors) * channels_) * bytes_ +
                 vectors * kVectorBytes};
  }

  // Writes output rows first, first + dilation, ... of these planes. Returns whether keys sufficed.
  bool operator()(int64_t volume, int64_t first, int64_t count, Range depths) {
    const WindowAxis& axis = job_.rule.axis[0];
    const int64_t gap = axis.dilation;
    n_ = volume * channels_ / job_.source.size[C];
    c_ = volume * channels_ % job_.source.size[C];
    find_rows(first, count);
    ring_ = kept_.rows(3, (pass_.columns_end - pass_.columns) * count * 2 * kVectorBytes);
    // A dilated axis is `gap` plain ones, interleaved. Steps count the planes of one of those.
    for (int64_t start = depths.first; start < lesser(depths.first + gap, depths.end); ++start) {
      for (int64_t od = start, kept = 0; od < depths.end; od += gap) {
        const auto [d, planes] = axis.pool_window(od, gap);
        const int64_t step = gap == 1 ? d : d / gap, last = step + planes - 1;
        pass_.earlier_planes = -1;
        for (int64_t i = greater(step, kept); i < last; ++i) {
          if (!reduce_plane(d + (i - step) * gap, i)) return false;
        }
        if (!write_plane(od, d + (planes - 1) * gap, {step, last + 1})) return false;
        kept = last + 1;
      }
    }
    return true;
  }

 private:
  bool reduce_plane(int64_t d, int64_t step) {
    const View& source = job_.source;
    const char* const band =
        source.data + source.offset<int64_t>(n_, c_, d, first_row_, 0) * bytes_;
    pass_.source = readable(band);
    pass_.next_source = beyond(band, source.stride[D] * job_.rule.axis[0].dilation * bytes_);
    pass_.plane_code = code(step * job_.rule.radix(0));
    pass_.kept = ring_[step % 3];
    return reduce_(ordering_, pass_);
  }

  // Reduces input plane d, the last of the window's steps, into output plane od.
  bool write_plane(int64_t od, int64_t d, Range steps) {
    const View& target = job_.target;
    const int64_t last = steps.end - 1, at = target.offset<int64_t>(n_, c_, od, first_output_, 0),
                  next = at + target.stride[D] * job_.rule.axis[0].dilation;
    pass_.earlier_planes = steps.size() - 1;
    pass_.earlier[0] = ring_[(last + 2) % 3];
    pass_.earlier[1] = ring_[(last + 1) % 3];
    pass_.first_plane_code = code(steps.first * job_.rule.radix(0));
    pass_.values = open(target.data, at, bytes_, values_);
    if (job_.offsets.data) pass_.offsets = open(job_.offsets.data, at, 1, offsets_);
    pass_.next_values = beyond(target.data, next * bytes_);
    pass_.next_offsets = beyond(job_.offsets.data, next);
    if (!reduce_plane(d, last)) return false;
    commit(target.data, at, bytes_, pass_.values);
    if (job_.offsets.data) commit(job_.offsets.data, at, 1, pass_.offsets);
    return true;
  }

  // Fills each lane of a word.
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
    const int64_t length = job_.source.size[W] * channels_ * bytes_,
                  size = last + greater(read_.end, length) - read_.first;
    char* const copy =
        static_cast<char*>(memset(padded_.rows(1, size).data, 0, size)) - read_.first;
    for (const Row& row : rows_) memcpy(copy + row.distance, band + row.distance, length);
    return copy;
  }

  // Rows shorter than a vector are staged, since each store runs over into the next.
  Rows open(char* data, int64_t at, int bytes, Buffer& buffer) const {
    const int64_t width = job_.target.size[W] * channels_;
    if (width * bytes_ >= kVectorBytes)
      return {data + at * bytes, width * bytes * job_.rule.axis[1].dilation};
    return {buffer.rows(pass_.outputs, kVectorBytes).data, width * bytes};
  }

  void commit(char* data, int64_t at, int bytes, Rows rows) const {
    const int64_t gap = job_.rule.axis[1].dilation, together = gap == 1 ? pass_.outputs : 1;
    for (int64_t row = 0; rows.data != data + at * bytes && row < pass_.outputs; row += together)
      copy_bytes(data + at * bytes + row * gap * rows.pitch, rows[row], together * rows.pitch);
  }

  const MaxPoolJob& job_;
  int bytes_;
  int64_t channels_;
  Ordering ordering_;
  ReduceBand reduce_;
  const char* source_end_;
  Range read_;  // the bytes around the start of a row that its columns read
  Pass pass_{};
  std::vector<Row> rows_;
  int64_t n_ = 0, c_ = 0, first_output_ = -1, first_row_ = 0;
  Rows ring_{};
  Buffer kept_, padded_, values_, offsets_;
};

// Returns whether keys sufficed.
template <class Keys>
bool select_all(Context& context, const MaxPoolJob& job) {
  constexpr int64_t kBandBytes = 64 << 10, kLeastRows = 4;
  const ReduceBand reduce = reducer_for<Keys>(job);
  const std::vector<Column> columns = columns_of<Keys>(job);
  const WindowAxis& h = job.rule.axis[1];
  const int64_t depth = job.target.size[D], channels = job.channels_last ? job.target.size[C] : 1,
                volumes = job.target.size[N] * job.target.size[C] / channels;
  const int64_t gap = lesser(h.dilation, h.out), height = ceil_div(h.out, h.dilation);
  const int64_t wanted = kBandBytes / (job.source.size[W] * channels * job.dtype.bytes * h.stride);
  const int64_t rows = ceil_div(height, ceil_div(height, greater(wanted, kLeastRows)));
  const int64_t bands = ceil_div(height, rows) * gap;
  std::atomic<bool> right{true};
  parallel(context, volumes * bands * depth, job.source.numel(), [&](int64_t first, int64_t end) {
    PlaneSweep sweep(job, columns, reduce);
    for_each_group(first, end, depth, [&](int64_t group, Range depths) {
      const int64_t band = group % bands, start = band / gap * rows * h.dilation + band % gap;
      if (right && start < h.out &&
          !sweep(group / bands, start, lesser(rows, ceil_div(h.out - start, h.dilation)), depths))
        right = false;
    });
  });
  return right;
}

}  // namespace

Verdict supports(const MaxPoolJob& job) {
  constexpr int64_t kLongestRow = 1 << 14;  // each vector of a row has a Column
  const View& source = job.source;
  const int64_t channels = job.channels_last ? source.size[C] : 1;
  return needs(Volumes(source, job.dtype.bytes, job.channels_last).adjacent(), "dense rows") &
         has_small_windows(job) &
         needs(channels == 1 || job.rule.axis[2].stride == 1 ||
                   channels * job.dtype.bytes >= kVectorBytes,
               "a vector of channels, or stride 1 along W") &
         needs(source.size[W] * channels <= kLongestRow && source.stride[H] <= 8 * kLongestRow,
               "rows of at most 16,384 elements");
}

void run(Context& context, const MaxPoolJob& job) {
  const int bytes = job.dtype.bytes;
  if (!(bytes == 4   ? select_all<FloatKeys>
        : bytes == 2 ? select_all<HalfKeys>
                     : select_all<ByteKeys>)(context, job))
    context.decline("an input without NaN, and without -0 in a half type");
}

}  // namespace volops::VOLOPS_ISA::max_pool::direct
