// Gathering: each output row is a few copies from one input row, or else a shuffle of it.
#include <algorithm>

#include "cpu/common/prefetch.h"
#include "cpu/common/row_plan.h"
#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::gather::row_copies {
namespace {

// Fills `sources` for the outputs, relative to the range of inputs that it returns.
Range find_sources(const LinearAxis& axis, Range outputs, std::vector<int64_t>& sources) {
  Range inputs{axis.in, 0};
  sources.resize(outputs.size());
  for (int64_t i = 0; i < outputs.size(); ++i) {
    sources[i] = axis.source(outputs.first + i);
    inputs = {lesser(inputs.first, sources[i]), greater(inputs.end, sources[i] + 1)};
  }
  for (int64_t& source : sources) source -= inputs.first;
  return inputs;
}

// A row as copies of stretches of consecutive voxels.
class RowCopies {
 public:
  void build(const std::vector<int64_t>& sources, int64_t voxel_bytes) {
    stretches_.clear();
    for (size_t i = 0; i < sources.size(); ++i) {
      if (i == 0 || sources[i] != sources[i - 1] + 1)
        stretches_.push_back({sources[i] * voxel_bytes, int64_t(i) * voxel_bytes, 0});
      stretches_.back().bytes += voxel_bytes;
    }
    word_ = 8 % voxel_bytes == 0 ? voxel_bytes : 1;
    words_ = std::partition(stretches_.begin(), stretches_.end(),
                            [&](const Stretch& stretch) { return stretch.bytes == word_; }) -
             stretches_.begin();
  }

  // In vectors that a shuffle could write in the same time, beyond those that both must move.
  int64_t overhead() const { return words_ + 2 * (stretches_.size() - words_); }

  void run(Rows input, const std::vector<int64_t>& order, Rows output) const {
    const Stretch *const first = stretches_.data(), *const longer = first + words_,
                         *const end = first + stretches_.size();
    with_width(word_, [&, first, longer, end, input, output](auto word) {
      char* to = output.data;
      for (const int64_t row : order) {
        const char* from = input[row];
        for (const Stretch* next = longer; next != end; ++next)
          stream_bytes(to + next->to, from + next->from, next->bytes);
        for (const Stretch* next = first; next != longer; ++next)
          store(to + next->to, load<decltype(word)>(from + next->from));
        to += output.pitch;
      }
    });
  }

 private:
  struct Stretch {
    int64_t from, to, bytes;
  };

  std::vector<Stretch> stretches_;  // those of one word come first
  int64_t word_ = 1, words_ = 0;
};

class RowGather {
 public:
  RowGather(const Volumes& source, const Volumes& target, const LinearRule& rule, int bytes)
      : source_(source), target_(target), rule_(rule), bytes_(bytes) {}

  void operator()(const Block& block) {
    if (!(block.w == w_)) plan_w(w_ = block.w);
    if (!(block.h == h_)) input_h_ = find_sources(rule_.axis[1], h_ = block.h, rows_);
    source_.seek(block.volume);
    target_.seek(block.volume);
    Rows previous{};
    for (int64_t o = block.d.first, loaded = -1; o < block.d.end; ++o) {
      const int64_t d = rule_.axis[0].source(o), row_bytes = w_.size() * target_.voxel_bytes();
      const Rows output = target_.open(o, h_, w_, staged_);
      if (d == loaded && shuffles_ && output.pitch <= greater<int64_t>(row_bytes, kVectorBytes)) {
        // One long copy beats shuffling again. Staged rows are still there.
        if (output.data != previous.data)
          stream_bytes(output.data, previous.data, h_.size() * row_bytes);
      } else {
        const Rows input = source_.read(loaded = d, input_h_, input_w_, packed_);
        shuffles_ ? shuffle_rows(input, output) : copies_.run(input, rows_, output);
      }
      previous = output;
      target_.commit(o, h_, w_, output);
    }
  }

 private:
  void plan_w(Range w) {
    std::vector<int64_t> columns;
    input_w_ = find_sources(rule_.axis[2], w, columns);
    copies_.build(columns, source_.voxel_bytes());
    shuffles_ = source_.voxel_bytes() < kVectorBytes &&
                w.size() * source_.voxel_bytes() < copies_.overhead() * kVectorBytes;
    if (shuffles_) plan_.build(columns, 1, input_w_.size(), source_.channels(), bytes_);
  }

  void shuffle_rows(Rows input, Rows output) const {
    const char* next = output.data;
    const auto copy = [output, bytes = bytes_, &next](auto rows, const auto&, auto, auto read,
                                                      auto write) VOLOPS_INLINE_LAMBDA {
      for (int line = 0; line < rows * kVectorBytes; line += 64) prefetch(next, 4096 + line);
      next = beyond(next, rows * kVectorBytes);
      Bytes vectors[rows];
      read(0, vectors);
      write(output, bytes, vectors);
    };
    plan_.across_rows(input, rows_.size(), copy, rows_.data());
  }

  Volumes source_, target_;
  const LinearRule& rule_;
  int bytes_;
  Range h_{}, w_{}, input_h_{}, input_w_{};
  std::vector<int64_t> rows_;
  RowPlan plan_;
  RowCopies copies_;
  bool shuffles_ = false;
  Buffer packed_, staged_;
};

}  // namespace

void run(Context& context, const LinearJob& job) {
  const int bytes = job.dtype.bytes;
  const Volumes source(job.source, bytes, job.channels_last),
      target(job.target, bytes, job.channels_last);
  // Whole voxels are copied with no scratch, so their blocks can be whole planes. That fills a
  // fresh page while the zeros that the system wrote there are still in the cache.
  const bool copies_voxels = source.adjacent() && source.voxel_bytes() >= kVectorBytes;
  for_each_block(context, source, target, copies_voxels ? 1 : target.voxel_bytes(), {0, 0, 0},
                 [&] { return RowGather(source, target, job.rule, bytes); });
}

}  // namespace volops::VOLOPS_ISA::gather::row_copies
