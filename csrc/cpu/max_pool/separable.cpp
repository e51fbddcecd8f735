// Max pooling, one axis at a time.
//
// A box's maximum is the maximum of its rows' maxima, so a window of k^3 costs 3k comparisons. Long
// windows cost about three on each axis whatever their length, from running maxima on both sides of
// a pivot (van Herk, 1992; Gil and Werman, 1993). Reducing along W, then H, then D keeps torch's
// rules for ties and NaN.
#include "cpu/common/tiling.h"
#include "cpu/max_pool/axis_maxima.h"

namespace volops::VOLOPS_ISA::max_pool::separable {
namespace {

class Selector {
 public:
  Selector(const Volumes& source, const Volumes& target, const Volumes& offsets,
           const MaxPoolRule& rule, const MaxPoolLoops& exact, const MaxPoolLoops& nan_free)
      : source_(source),
        target_(target),
        offsets_(offsets),
        rule_(rule),
        exact_(exact),
        nan_free_(nan_free),
        loops_(exact) {
    const WindowAxis& w = rule.axis[2];
    transposes_ = w.taps > kMostPlannedTaps || w.taps >= 12 * w.stride;
    // Sliding along D overwrites its planes, and offsets have to start somewhere.
    skips_w_ = w.identity() && !exact.offset_bytes && !slides(rule.axis[0]);
    const WindowAxis &d = rule.axis[0], &h = rule.axis[1];
    size_t slots = 1;
    // Planes that no other window shares need not stay beyond one fold.
    const int64_t kept = d.barely_overlaps() ? lesser<int64_t>(d.taps, kMostPlannedTaps) : d.taps;
    while (int64_t(slots) < kept) slots *= 2;
    ring_.resize(slots);
    shrinks_first_ = nan_free.checked_fold && !skips_w_ && !slides(d) && !slides(h) &&
                     4 * d.in * h.in >= 5 * d.out * h.out;
  }

  void operator()(Block block) {
    for (Volumes* volumes : {&source_, &target_, &offsets_}) volumes->seek(block.volume);
    if (w_.update(rule_.axis[2], block.w, sample(2)) && !skips_w_)
      transposes_ ? w_.find_runs() : plan_w();
    if (h_.update(rule_.axis[1], block.h, sample(1))) h_.find_runs();
    length_ = block.w.size() * target_.channels();

    while (shrinks_first_ && block.d.size() > 0 && select_shrinking(block)) ++block.d.first;
    // Only the planned pass looks out for NaN.
    loops_ = skips_w_ || transposes_ ? exact_ : nan_free_;

    const auto emit = [&](int64_t o, auto compute) {
      const Choices output{target_.open(o, block.h, block.w, staged_),
                           staged_offsets_.rows(loops_, block.h.size(), length_).offsets};
      compute(output);
      target_.commit(o, block.h, block.w, output.values);
      if (loops_.offset_bytes)
        offsets_.commit_resized(o, block.h, block.w, output.offsets, loops_.offset_bytes,
                                separated_);
    };
    const WindowAxis& axis = rule_.axis[0];
    if (axis.identity() && !(skips_w_ && rule_.axis[1].identity())) {
      for (int64_t o = block.d.first; o < block.d.end; ++o)
        emit(o, [&](const Choices& output) { select_plane(o, output); });
      return;
    }
    // A ring keeps the planes of one window, already reduced along W and H.
    for (Slot& slot : ring_) slot.depth = -1;
    const auto plane = [&](int64_t d) -> Choices {
      Slot& slot = ring_[(axis.dilation == 1 ? d : d / axis.dilation) & (ring_.size() - 1)];
      if (slot.depth == d) return slot.plane;
      slot.depth = d;
      if (skips_w_ && rule_.axis[1].identity())
        return slot.plane = {source_.read(d, h_.inputs, w_.inputs, slot.packed), {}};
      slot.plane = slot.reduced.rows(loops_, block.h.size(), length_);
      select_plane(d, slot.plane);
      return slot.plane;
    };
    LineSelector(loops_, block.h.size(), length_)
        .select(axis, sample(0), block.d, rule_.radix(0), running_d_, plane, emit);
  }

 private:
  struct Slot {
    int64_t depth;
    Choices plane;
    Buffer packed;
    ChoiceBuffer reduced;
  };

  double sample(int axis) const { return rule_.samples.at(source_.n(), source_.c(), axis); }

  void plan_w() {
    const WindowAxis& axis = rule_.axis[2];
    const int taps = axis.taps, lanes = kVectorBytes / loops_.bytes;
    sources_.resize(w_.list.size() * taps);
    empty_w_.clear();
    for (size_t o = 0; o < w_.list.size(); ++o) {
      const auto [first, count] = w_.list[o];
      if (count == 0) empty_w_.push_back(o);
      for (int t = 0; t < taps; ++t)
        sources_[o * taps + t] = first + clamp<int64_t>(count - 1, 0, t) * axis.dilation;
    }
    plan_.build(sources_, taps, w_.inputs.size(), source_.channels(), loops_.bytes);
    if (!loops_.offset_bytes) return;
    last_taps_.assign(plan_.columns().size() * kVectorBytes, 0);
    char* last_tap = last_taps_.data();
    for (const RowPlan::Column& column : plan_.columns()) {
      plan_.for_each_lane(column, lanes, [&](int lane, int64_t o) {
        last_tap[lane * loops_.bytes] = greater<int64_t>(w_.list[o].count - 1, 0);
      });
      last_tap += kVectorBytes;
    }
  }

  // Writes the block's first plane by reducing D, H and then W, so that the dear pass sees the
  // fewest rows. Gives up if the order of the axes would show in the result.
  bool select_shrinking(const Block& block) {
    const WindowAxis& axis = rule_.axis[0];
    const Window<int64_t> window = axis.window(block.d.first, sample(0));
    const int64_t rows = h_.inputs.size(), length = w_.inputs.size() * source_.channels();
    const auto plane = [&](int64_t t) {
      return Choices{source_.read(window.first + t * axis.dilation, h_.inputs, w_.inputs,
                                  ring_[t & (ring_.size() - 1)].packed),
                     {}};
    };
    const Choices reduced = reduced_.rows(nan_free_, block.h.size(), length);
    loops_ = nan_free_;
    loops_.fold = nan_free_.checked_fold;
    const Choices folded_d =
        window.count == 1 ? plane(0) : ring_[0].reduced.rows(loops_, rows, length);
    if (window.count != 1) {
      if (!LineSelector(loops_, rows, length).fold(window.count, 0, plane, folded_d)) return false;
      loops_ = nan_free_;
    }
    if (!select_rows(1, folded_d, reduced, length)) return false;
    const Rows output = target_.open(block.d.first, block.h, block.w, staged_);
    select_w(reduced.values, {output, {}}, block.h.size());
    target_.commit(block.d.first, block.h, block.w, output);
    return true;
  }

  void select_plane(int64_t d, const Choices& target) {
    const Rows input = source_.read(d, h_.inputs, w_.inputs, packed_);
    if (rule_.axis[1].identity()) return select_w(input, target, h_.inputs.size());
    if (skips_w_) return void(select_rows(1, {input, {}}, target, length_));
    const Choices reduced = reduced_.rows(loops_, h_.inputs.size(), length_);
    select_w(input, reduced, h_.inputs.size());
    select_rows(1, reduced, target, length_);
  }

  void select_w(Rows input, const Choices& target, int64_t rows) {
    const int64_t channels = source_.channels();
    if (!transposes_) {
      // After one NaN more are likely, so the exact loops keep the rest of the block.
      while (!loops_.planned(loops_.ordering, plan_, last_taps_.data(), input, target, rows))
        loops_ = exact_;
      for (int64_t o : empty_w_)
        LineSelector(loops_, rows, length_).fill_empty(target, o * channels, channels);
      return;
    }
    const Choices columns = columns_.rows(loops_, w_.inputs.size(), rows * channels);
    const Choices selected = selected_columns_.rows(loops_, w_.outputs.size(), rows * channels);
    transpose(input, columns.values, rows, w_.inputs.size(), source_.voxel_bytes());
    if (loops_.offset_bytes)
      memset(columns.offsets.data, 0, w_.inputs.size() * columns.offsets.pitch);
    select_rows(2, columns, selected, rows * channels);
    transpose(selected.values, target.values, w_.outputs.size(), rows, source_.voxel_bytes());
    if (loops_.offset_bytes)
      transpose(selected.offsets, target.offsets, w_.outputs.size(), rows,
                channels * loops_.offset_bytes);
  }

  // Selects among rows, along H or along a transposed W. Returns what the inner loop does.
  bool select_rows(int axis, const Choices& input, const Choices& target, int64_t length) {
    const WindowAxis& along = rule_.axis[axis];
    const Windows& windows = axis == 1 ? h_ : w_;
    const uint64_t radix = rule_.radix(axis);
    if (slides(along)) {
      const SlidingWindows sliding{windows.list.data(), windows.outputs.size(), period(along),
                                   along.dilation, radix};
      loops_.slide(loops_.ordering, sliding, input, target,
                   greater<int64_t>(length, kVectorBytes / loops_.bytes),
                   suffixes_.rows(along.taps, kSlidingBytes).data);
      return true;
    }
    bool ordered = true;
    for (const Run& run : windows.runs) {
      const Window<int64_t> window = windows.list[run.first];
      const auto tap = [&](int64_t t) {
        return input.from(window.first + t * along.dilation).every(run.step);
      };
      ordered &= LineSelector(loops_, run.rows, length)
                     .fold(window.count, radix, tap, target.from(run.first));
    }
    return ordered;
  }

  Volumes source_, target_, offsets_;
  const MaxPoolRule& rule_;
  const MaxPoolLoops &exact_, &nan_free_;
  MaxPoolLoops loops_;
  bool transposes_, skips_w_, shrinks_first_;
  Windows h_, w_;
  int64_t length_ = 0;
  RowPlan plan_;
  std::vector<int64_t> sources_, empty_w_;
  std::vector<char> last_taps_;

  std::vector<Slot> ring_;
  Buffer packed_, staged_, separated_, suffixes_;
  ChoiceBuffer reduced_, staged_offsets_, columns_, selected_columns_, running_d_;
};

}  // namespace

void run(Context& context, const MaxPoolJob& problem) {
  const MaxPoolRule& rule = problem.rule;
  const Offsets offsets = problem.offsets;
  const MaxPoolLoops exact = loops_for(problem.dtype, rule.minimum, rule.taps(), offsets.data),
                     nan_free = nan_free_loops(exact, problem.dtype, rule.minimum);
  // Fractional windows differ between channels, which then cannot share a row.
  const bool interleaved = problem.channels_last && !rule.samples.data;
  View offsets_view = problem.target;
  if (offsets.data) offsets_view.data = offsets.data;
  const Volumes source(problem.source, exact.bytes, interleaved),
      target(problem.target, exact.bytes, interleaved),
      target_offsets(offsets_view, offsets.bytes, interleaved);
  const auto shared = [&](int axis) {
    return (lesser(rule.axis[axis].extent(), rule.axis[axis].in) - 1) / rule.axis[axis].stride;
  };
  for_each_block(context, source, target, target.voxel_bytes(), {shared(0), shared(1), shared(2)},
                 [&] { return Selector(source, target, target_offsets, rule, exact, nan_free); });
}

}  // namespace volops::VOLOPS_ISA::max_pool::separable
