// Takes maxima along one axis whose items are whole sets of rows: planes, or one tap of a run of
// windows.
#pragma once

#include <algorithm>
#include <numeric>

#include "cpu/common/regular_runs.h"
#include "cpu/max_pool/running_maximum.h"

namespace volops::VOLOPS_ISA {

// Scratch rows of values and offsets.
class ChoiceBuffer {
 public:
  Choices rows(const MaxPoolLoops& loops, int64_t count, int64_t length) {
    length = greater<int64_t>(length, kVectorBytes / loops.bytes);
    return {values_.rows(count, length * loops.bytes),
            loops.offset_bytes ? offsets_.rows(count, length * loops.offset_bytes) : Rows{}};
  }

 private:
  Buffer values_, offsets_;
};

// The windows of a range of outputs.
struct Windows {
  Range outputs{}, inputs{};
  double sample = 0;
  std::vector<Window<int64_t>> list;  // relative to `inputs`
  std::vector<Run> runs;

  // Returns whether anything changed.
  bool update(const WindowAxis& axis, Range new_outputs, double new_sample) {
    if (outputs == new_outputs && sample == new_sample) return false;
    outputs = new_outputs;
    sample = new_sample;
    inputs = {axis.in, 0};
    list.resize(outputs.size());
    for (int64_t i = 0; i < outputs.size(); ++i) {
      const auto [first, count] = list[i] = axis.window(outputs.first + i, sample);
      if (count)
        inputs = {lesser(inputs.first, first),
                  greater(inputs.end, first + (count - 1) * axis.dilation + 1)};
    }
    if (inputs.end == 0) inputs = {0, 1};
    for (auto& window : list) window.first = window.count ? window.first - inputs.first : 0;
    return true;
  }

  void find_runs() {
    runs.clear();
    for (size_t o = 0; o < list.size(); ++o)
      extend(runs, o, o && list[o].count == list[o - 1].count,
             o ? list[o].first - list[o - 1].first : 0);
  }
};

// Whether windows overlap enough for the sliding algorithm to beat a plain fold.
inline bool slides(const WindowAxis& axis) { return axis.taps >= 6 * axis.stride; }

// Windows this many outputs apart draw on the same class of dilated positions.
inline int64_t period(const WindowAxis& axis) {
  return axis.dilation / std::gcd(axis.dilation, axis.stride);
}

// Works on lines of `rows` rows of `length` elements.
class LineSelector {
 public:
  LineSelector(const MaxPoolLoops& loops, int64_t rows, int64_t length)
      : loops_(loops), rows_(rows), length_(greater<int64_t>(length, kVectorBytes / loops.bytes)) {}

  // Folds line(0), ..., line(count - 1) into the target. Returns what the inner loop does.
  template <class Line>
  bool fold(int64_t count, uint64_t radix, Line line, const Choices& target) const {
    if (count == 0) {
      fill_empty(target, 0, length_);
      return true;
    }
    Choices sources[kMostPlannedTaps];
    bool ordered = true;
    // Each further fold continues from the target.
    for (int64_t next = 0; next < count;) {
      const int64_t skipped = greater<int64_t>(next - 1, 0);
      int used = 0;
      if (next > 0) sources[used++] = target;
      while (used < kMostPlannedTaps && next < count) sources[used++] = line(next++);
      ordered &= run(sources, used, radix, target, skipped * radix);
    }
    return ordered;
  }

  // Calls emit(o, compute) for each output, where compute(target) writes it. line(i) gives input
  // line i, and is asked for ascending lines of one dilation class at a time. Sliding overwrites
  // the lines.
  template <class Line, class Emit>
  void select(const WindowAxis& axis, double sample, Range outputs, uint64_t radix,
              ChoiceBuffer& scratch, Line line, Emit emit) const {
    const int64_t gap = axis.dilation, step = period(axis);
    const bool sliding = slides(axis);
    const Choices running = sliding ? scratch.rows(loops_, rows_, length_) : Choices{};
    for (int64_t start = outputs.first; start < lesser(outputs.first + step, outputs.end);
         ++start) {
      // As in slide_rows(), but in place and on lines that are made on demand: those before `pivot`
      // hold suffix maxima, and `prefix` covers [pivot, reached).
      int64_t pivot = -1, reached = -1;
      Choices prefix{};
      for (int64_t o = start; o < outputs.end; o += step) {
        const Window<int64_t> window = axis.window(o, sample);
        const int64_t first = window.first, end = first + window.count * gap;
        if (!sliding || window.count == 0) {
          emit(o, [&](const Choices& target) {
            fold(window.count, radix, [&](int64_t t) { return line(first + t * gap); }, target);
          });
          continue;
        }
        if (first >= pivot) {
          pivot = reached = end;
          for (int64_t i = end - 2 * gap; i >= first; i -= gap)
            pair(line(i), line(i + gap), radix, line(i));
        }
        for (; reached < end; reached += gap) {
          if (reached > pivot)
            pair(prefix, line(reached), (reached - pivot) / gap * radix, running);
          prefix = reached > pivot ? running : line(reached);
        }
        const Choices parts[] = {line(first), prefix};
        emit(o, [&](const Choices& target) {
          run(parts, reached > pivot ? 2 : 1, (pivot - first) / gap * radix, target);
        });
      }
    }
  }

  void fill_empty(const Choices& target, int64_t first, int64_t length) const {
    for (int64_t row = 0; row < rows_; ++row) {
      with_width(loops_.bytes, [&](auto word) {
        using Word = decltype(word);
        std::fill_n(reinterpret_cast<Word*>(target.values[row]) + first, length,
                    Word(loops_.ordering.empty));
      });
      if (loops_.offset_bytes)
        memset(target.offsets[row] + first * loops_.offset_bytes, 0, length * loops_.offset_bytes);
    }
  }

 private:
  void pair(const Choices& earlier, const Choices& later, uint64_t step,
            const Choices& target) const {
    const Choices sources[] = {earlier, later};
    run(sources, 2, step, target);
  }

  bool run(const Choices* sources, int count, uint64_t step, const Choices& target,
           uint64_t shift = 0) const {
    const auto dense = [&](const Choices& line) {
      return line.values.pitch == length_ * loops_.bytes &&
             line.offsets.pitch == length_ * loops_.offset_bytes;
    };
    bool flat = rows_ > 1 && dense(target);
    for (int t = 0; flat && t < count; ++t) flat = dense(sources[t]);
    return loops_.fold(loops_.ordering, sources, count, step, shift, target, flat ? 1 : rows_,
                       flat ? rows_ * length_ : length_);
  }

  const MaxPoolLoops& loops_;
  int64_t rows_, length_;
};

}  // namespace volops::VOLOPS_ISA
