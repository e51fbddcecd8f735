// Remap forward: each output row is a shuffle of one input row.
#include "cpu/row_plan.h"
#include "cpu/tiling.h"

namespace volops::VOLOPS_ISA {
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

class Remapper {
 public:
  Remapper(const Volumes& source, const Volumes& target, const LinearRule& rule, int bytes)
      : source_(source), target_(target), rule_(rule), bytes_(bytes) {}

  void operator()(const Block& block) {
    if (!(block.w == w_)) {
      std::vector<int64_t> columns;
      input_w_ = find_sources(rule_.axis[2], w_ = block.w, columns);
      plan_.build(columns, 1, input_w_.size(), source_.lanes(), bytes_);
      copies_ = plan_.take_copies();
    }
    if (!(block.h == h_)) input_h_ = find_sources(rule_.axis[1], h_ = block.h, rows_);
    source_.seek(block.volume);
    target_.seek(block.volume);
    Rows input{};
    for (int64_t o = block.d.first, loaded = -1; o < block.d.end; ++o) {
      const int64_t d = rule_.axis[0].source(o);
      if (d != loaded) input = source_.read(loaded = d, input_h_, input_w_, packed_);
      const Rows output = target_.open(o, h_, w_, staged_);
      // Shuffled borders follow while the copied rows are still in the first-level cache.
      const int64_t strip = copies_.empty() ? h_.size() : 16;
      for (int64_t row = 0; row < h_.size(); row += strip) {
        const int64_t count = lesser(strip, h_.size() - row);
        if (!copies_.empty()) copy_rows(input, &rows_[row], output.from(row), count);
        if (!plan_.columns().empty()) shuffle_rows(input, &rows_[row], output.from(row), count);
      }
      target_.commit(o, h_, w_, output);
    }
  }

 private:
  void copy_rows(Rows input, const int64_t* order, Rows output, int64_t count) const {
    for (int64_t row = 0; row < count; ++row) {
      for (const RowPlan::Copy copy : copies_) {
        memcpy(output[row] + copy.to, input[order[row]] + copy.from, copy.bytes);
      }
    }
  }

  void shuffle_rows(Rows input, const int64_t* order, Rows output, int64_t count) const {
    const auto copy = [output, bytes = bytes_](auto rows, const auto&, auto, auto read, auto write)
                          VOLOPS_INLINE_LAMBDA {
                            Bytes vectors[rows];
                            read(0, vectors);
                            write(output, bytes, vectors);
                          };
    plan_.across_rows(input, count, copy, order);
  }

  Volumes source_, target_;
  const LinearRule& rule_;
  int bytes_;
  Range h_{}, w_{}, input_h_{}, input_w_{};
  std::vector<int64_t> rows_;
  RowPlan plan_;
  std::vector<RowPlan::Copy> copies_;
  Buffer packed_, staged_;
};

}  // namespace

void remap(Context& context, const Problem& problem, const LinearRule& rule) {
  const int bytes = problem.dtype.bytes;
  const Volumes source(problem.source, bytes, problem.channels_last),
      target(problem.target, bytes, problem.channels_last);
  for_each_block(context, source, target, target.voxel_bytes(), 0, 0,
                 [&] { return Remapper(source, target, rule, bytes); });
}

}  // namespace volops::VOLOPS_ISA
