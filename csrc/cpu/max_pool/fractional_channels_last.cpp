// Fractional pooling in channels-last, along W, then H, then D. Each channel has its own windows,
// but they start within a voxel of each other: a lane takes each tap from one of two neighbours.
#include <atomic>

#include "cpu/common/channels_last.h"
#include "cpu/common/prefetch.h"
#include "cpu/max_pool/axis_maxima.h"

namespace volops::VOLOPS_ISA::max_pool::fractional_channels_last {
namespace {

// For some outputs along an axis, where the earlier windows start, and which channels have the
// later.
struct Starts {
  int64_t n = -1;
  Range outputs{}, inputs{};
  std::vector<int64_t> firsts;  // relative to `inputs`
  std::vector<char> masks;      // a voxel for each output

  // Returns false if rounding has put two channels' windows further apart.
  bool update(const MaxPoolJob& job, int axis, int64_t new_n, Range new_outputs) {
    if (n == new_n && outputs == new_outputs) return true;
    n = new_n;
    outputs = new_outputs;
    const WindowAxis along = job.rule.axis[axis];
    const int64_t channels = job.source.size[C], bytes = job.dtype.bytes;
    std::vector<double> samples(channels);
    std::vector<int64_t> starts(channels);
    for (int64_t c = 0; c < channels; ++c) samples[c] = job.rule.samples.at(n, c, axis);
    firsts.resize(outputs.size());
    masks.resize(outputs.size() * channels * bytes);
    for (int64_t i = 0; i < outputs.size(); ++i) {
      int64_t first = greater<int64_t>(along.in - along.kernel - 1, 0), last = 0;
      for (int64_t c = 0; c < channels; ++c) {
        starts[c] = along.window(outputs.first + i, samples[c]).first;
        first = lesser(first, starts[c]);
        last = greater(last, starts[c]);
      }
      if (last > first + 1) return false;
      with_width(bytes, [&](auto word) {
        for (int64_t c = 0; c < channels; ++c)
          store(&masks[(i * channels + c) * bytes], decltype(word)(first - starts[c]));
      });
      inputs = {i == 0 ? first : inputs.first, lesser(first + along.kernel + 1, along.in)};
      firsts[i] = first - inputs.first;
    }
    return true;
  }
};

// A row of voxels to choose. Along W, voxel i takes its taps from the lines at firsts[i], under the
// masks of output i; otherwise at i under the one set of masks. Offsets are as wide as values.
struct Step {
  const Choices* lines;  // one more than the taps
  int taps, radix;
  const int64_t* firsts;
  const char* masks;
  int64_t voxels, channels;
  Choices target;
};

template <class T, bool Tracked, bool AlongW>
void select_voxels(const Ordering& ordering, const Step step) {
  using V = typename Comparer<T>::V;
  using Lane = typename Comparer<T>::Lane;
  const Comparer<T> compare(ordering);
  const int64_t voxel_bytes = step.channels * sizeof(T);
  with_count(step.taps, [&](auto taps) VOLOPS_INLINE_LAMBDA {
    Choices lines[kMostPlannedTaps];
    for (int t = 0; t <= taps; ++t) lines[t] = step.lines[t];
    for (int64_t i = 0; i < step.voxels; ++i) {
      const int64_t from = (AlongW ? step.firsts[i] : i) * voxel_bytes, to = i * voxel_bytes;
      for (int64_t next = 0; next < voxel_bytes; next += sizeof(V)) {
        const int64_t c = lesser<int64_t>(next, voxel_bytes - sizeof(V));
        if constexpr (AlongW) {
          fetch_ahead(lines[taps - 1].values.data + from + c);
          fetch_ahead(lines[taps].values.data + from + c);
        }
        const V is_later = load<V>(step.masks + AlongW * to + c);
        const auto tap = [&](Rows Choices::* part, int t) VOLOPS_INLINE_LAMBDA {
          return choose(is_later, load<V>((lines[t + 1].*part).data + from + c),
                        load<V>((lines[t].*part).data + from + c));
        };
        const auto offset = [&](int t) VOLOPS_INLINE_LAMBDA {
          return (Tracked && !AlongW ? tap(&Choices::offsets, t) : V{}) + Lane(t * step.radix);
        };
        V best = compare.flipped(tap(&Choices::values, 0)), best_offset = offset(0);
        for (int t = 1; t < taps; ++t)
          update<Tracked>(compare, best, best_offset, compare.flipped(tap(&Choices::values, t)),
                          offset(t));
        store(step.target.values.data + to + c, compare.flipped(best));
        if constexpr (Tracked) store(step.target.offsets.data + to + c, best_offset);
      }
    }
  });
}

class Selector {
 public:
  Selector(const MaxPoolJob& job, std::atomic<bool>& fits)
      : job_(job),
        source_(job.source, job.dtype.bytes, true),
        target_(job.target, job.dtype.bytes, true),
        offsets_(View::dense(job.offsets.data, job.target.size, true), 1, true),
        loops_(loops_for(job.dtype, job.rule.minimum, job.rule.taps(), job.offsets.data)),
        fits_(fits) {
    with_compared_type(job.dtype, [&](auto value) {
      using T = decltype(value);
      along_w_ = job.offsets.data ? select_voxels<T, true, true> : select_voxels<T, false, true>;
      across_ = job.offsets.data ? select_voxels<T, true, false> : select_voxels<T, false, false>;
    });
  }

  void operator()(const Block& block) {
    const Range outputs[] = {block.d, block.h, block.w};
    for (int axis = 0; axis < 3; ++axis) {
      if (!fits_ || !starts_[axis].update(job_, axis, block.volume, outputs[axis]))
        return void(fits_ = false);
    }
    for (Volumes* volumes : {&source_, &target_, &offsets_}) volumes->seek(block.volume);
    const int64_t rows = block.h.size(), slots = job_.rule.axis[0].kernel + 1;
    const Choices ring = ring_.rows(loops_, slots * rows, length()),
                  staged = staged_.rows(loops_, 1, length());
    for (int64_t i = 0, reduced = 0; i < block.d.size(); ++i) {
      const int64_t od = block.d.first + i, first = starts_[0].firsts[i];
      for (reduced = greater(reduced, first);
           reduced < lesser(first + slots, starts_[0].inputs.size()); ++reduced)
        select_plane(starts_[0].inputs.first + reduced, ring.from(reduced % slots * rows));
      Choices planes[kMostPlannedTaps];
      find_lines(0, first, planes, [&](int64_t d) { return ring.from(d % slots * rows); });
      for (int64_t oh = block.h.first; oh < block.h.end; ++oh) {
        select_row(0, i, planes, {target_.at(od, oh, block.w.first), staged.offsets});
        if (job_.offsets.data)
          offsets_.commit_resized(od, {oh, oh + 1}, block.w, staged.offsets, loops_.bytes, packed_);
        for (int t = 0; t < slots; ++t) planes[t] = planes[t].from(1);
      }
    }
  }

 private:
  int64_t length() const { return starts_[2].outputs.size() * source_.channels(); }

  // A window as long as its axis has no later one.
  template <class Line>
  void find_lines(int axis, int64_t first, Choices* lines, Line line) const {
    for (int t = 0; t <= job_.rule.axis[axis].kernel; ++t)
      lines[t] = line(lesser(first + t, starts_[axis].inputs.size() - 1));
  }

  void select_row(int axis, int64_t i, const Choices* lines, const Choices& target) const {
    const Starts& starts = starts_[axis];
    (axis == 2 ? along_w_ : across_)(
        loops_.ordering, {lines, int(job_.rule.axis[axis].kernel), int(job_.rule.radix(axis)),
                          starts.firsts.data(), &starts.masks[i * source_.voxel_bytes()],
                          starts_[2].outputs.size(), source_.channels(), target});
  }

  // Rows go through a small ring, so that reading the input overlaps with the rest.
  void select_plane(int64_t d, const Choices& target) {
    const Starts& h = starts_[1];
    const int64_t slots = job_.rule.axis[1].kernel + 1;
    const Rows input = source_.read(d, h.inputs, starts_[2].inputs, packed_);
    const Choices ring = rows_.rows(loops_, slots, length());
    Choices lines[kMostPlannedTaps];
    for (int64_t i = 0, reduced = 0; i < h.outputs.size(); ++i) {
      for (reduced = greater(reduced, h.firsts[i]);
           reduced < lesser(h.firsts[i] + slots, h.inputs.size()); ++reduced) {
        find_lines(2, 0, lines, [&](int64_t w) {
          return Choices{{input[reduced] + w * source_.voxel_bytes(), 0}, {}};
        });
        select_row(2, 0, lines, ring.from(reduced % slots));
      }
      find_lines(1, h.firsts[i], lines, [&](int64_t row) { return ring.from(row % slots); });
      select_row(1, i, lines, target.from(i));
    }
  }

  const MaxPoolJob& job_;
  Volumes source_, target_, offsets_;
  MaxPoolLoops loops_;
  std::atomic<bool>& fits_;
  void (*along_w_)(const Ordering&, Step), (*across_)(const Ordering&, Step);
  Starts starts_[3];
  ChoiceBuffer ring_, rows_, staged_;
  Buffer packed_;
};

}  // namespace

Verdict supports(const MaxPoolJob& job) {
  const WindowAxis* const axis = job.rule.axis;
  const int64_t longest = greater(axis[0].kernel, greater(axis[1].kernel, axis[2].kernel));
  return needs(job.rule.all_axes_are(WindowAxis::kFractional), "fractional pooling") &
         has_vector_voxels(job, kVectorBytes / job.dtype.bytes) &
         needs(longest < kMostPlannedTaps && job.rule.taps() <= 128,
               "windows of at most 128 taps, and 15 along an axis");
}

void run(Context& context, const MaxPoolJob& job) {
  const Volumes source(job.source, job.dtype.bytes, true),
      target(job.target, job.dtype.bytes, true);
  const auto shared = [&](int axis) {
    return ceil_div<int64_t>(job.rule.axis[axis].kernel, 2 * job.rule.axis[axis].stride);
  };
  std::atomic<bool> fits{true};
  for_each_block(context, source, target, target.voxel_bytes(), {shared(0), shared(1), shared(2)},
                 [&] { return Selector(job, fits); });
  if (!fits) context.decline("windows that start within a voxel of each other in all channels");
}

}  // namespace volops::VOLOPS_ISA::max_pool::fractional_channels_last
