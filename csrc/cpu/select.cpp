// Select forward. Reducing along W, then H, then D keeps torch's rules for ties and NaN.
#include "cpu/select_lines.h"
#include "cpu/tiling.h"

namespace volops::VOLOPS_ISA {

void select_per_lane(Context&, const Problem&, const SelectRule&, Offsets);

namespace {

SelectLoops loops_for(Dtype dtype, const SelectRule& rule, bool tracked) {
  SelectLoops loops{Ordering(dtype, rule.minimum), dtype.bytes};
  with_compared_type(dtype, [&](auto value) {
    using T = decltype(value);
    const auto use = [&](auto offset, auto is_tracked) {
      loops.offset_bytes = is_tracked ? sizeof(offset) : 0;
      loops.fold = fold_choices<T, decltype(offset), is_tracked>;
      loops.planned = select_planned<T, decltype(offset), is_tracked>;
    };
    using Narrow = Unsigned<sizeof(T)>;
    if (!tracked) return use(Narrow{}, std::false_type{});
    if (uint64_t(rule.taps() - 1) <= Narrow(-1)) return use(Narrow{}, std::true_type{});
    if (sizeof(T) == 1 && rule.taps() <= 65536)
      return use(std::conditional_t<sizeof(T) == 1, uint16_t, Narrow>{}, std::true_type{});
    use(uint64_t{}, std::true_type{});
  });
  return loops;
}

// The windows of a range of outputs.
struct Windows {
  Range outputs{}, inputs{};
  double sample = 0;
  std::vector<Window<int64_t>> list;  // relative to `inputs`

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
};

class Selector {
 public:
  Selector(const Volumes& source, const Volumes& target, const Volumes& offsets,
           const SelectRule& rule, const SelectLoops& loops)
      : source_(source), target_(target), offsets_(offsets), rule_(rule), loops_(loops) {
    const WindowAxis& w = rule.axis[2];
    transposes_ = w.taps > kMostPlannedTaps || w.taps >= 12 * w.stride;
    // Sliding overwrites its lines, and offsets have to start somewhere.
    skips_w_ =
        w.identity() && !loops.offset_bytes && !slides(rule.axis[0]) && !slides(rule.axis[1]);
  }

  void operator()(const Block& block) {
    for (Volumes* volumes : {&source_, &target_, &offsets_}) volumes->seek(block.volume);
    if (w_.update(rule_.axis[2], block.w, sample(2)) && !transposes_ && !skips_w_) plan_w();
    if (h_.update(rule_.axis[1], block.h, sample(1))) find_runs();
    length_ = block.w.size() * target_.lanes();

    const auto emit = [&](int64_t o, auto compute) {
      const Choices output{target_.open(o, block.h, block.w, staged_),
                           staged_offsets_.rows(loops_, block.h.size(), length_).offsets};
      compute(output);
      target_.commit(o, block.h, block.w, output.values);
      if (loops_.offset_bytes)
        offsets_.commit_resized(o, block.h, block.w, output.offsets, loops_.offset_bytes);
    };
    const WindowAxis& axis = rule_.axis[0];
    if (axis.identity() && !(skips_w_ && rule_.axis[1].identity())) {
      for (int64_t o = block.d.first; o < block.d.end; ++o)
        emit(o, [&](const Choices& output) { select_plane(o, output); });
      return;
    }
    // A ring keeps the planes of one window, already reduced along W and H.
    int64_t slots = 1;
    while (slots < axis.taps) slots *= 2;
    if (int64_t(ring_.size()) < slots) ring_.resize(slots);
    for (Slot& slot : ring_) slot.depth = -1;
    const auto plane = [&](int64_t d) -> Choices {
      Slot& slot = ring_[(axis.dilation == 1 ? d : d / axis.dilation) & (slots - 1)];
      if (slot.depth == d) return slot.plane;
      slot.depth = d;
      if (skips_w_ && rule_.axis[1].identity())
        return slot.plane = {source_.read(d, h_.inputs, w_.inputs, slot.packed), {}};
      slot.plane = slot.reduced.rows(loops_, block.h.size(), length_);
      select_plane(d, slot.plane);
      return slot.plane;
    };
    LineSelector(loops_, block.h.size(), length_)
        .select(axis, sample(0), block.d, rule_.axis[1].taps * rule_.axis[2].taps, running_d_,
                plane, emit);
  }

 private:
  struct Slot {
    int64_t depth;
    Choices plane;
    Buffer packed;
    ChoiceBuffer reduced;
  };
  // Output rows whose windows have one size and advance by one step.
  struct Run {
    int64_t first, rows, step;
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
    plan_.build(sources_, taps, w_.inputs.size(), source_.lanes(), loops_.bytes);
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

  void find_runs() {
    runs_.clear();
    for (size_t o = 0; o < h_.list.size(); ++o) {
      const int64_t step = o ? h_.list[o].first - h_.list[o - 1].first : 0;
      if (o && h_.list[o].count == h_.list[o - 1].count &&
          (runs_.back().rows == 1 || runs_.back().step == step)) {
        runs_.back().step = step;
        ++runs_.back().rows;
      } else {
        runs_.push_back({int64_t(o), 1, 0});
      }
    }
  }

  void select_plane(int64_t d, const Choices& target) {
    const Rows input = source_.read(d, h_.inputs, w_.inputs, packed_);
    if (rule_.axis[1].identity()) return select_w(input, target);
    if (skips_w_) return select_h({input, {}}, target);
    const Choices narrowed = narrowed_.rows(loops_, h_.inputs.size(), length_);
    select_w(input, narrowed);
    select_h(narrowed, target);
  }

  void select_w(Rows input, const Choices& target) {
    const int64_t rows = h_.inputs.size(), lanes = source_.lanes();
    if (!transposes_) {
      loops_.planned(loops_.ordering, plan_, last_taps_.data(), input, target, rows);
      for (int64_t o : empty_w_)
        LineSelector(loops_, rows, length_).fill_empty(target, o * lanes, lanes);
      return;
    }
    const Choices columns = columns_.rows(loops_, w_.inputs.size(), rows * lanes);
    const Choices selected = selected_columns_.rows(loops_, w_.outputs.size(), rows * lanes);
    transpose(input, columns.values, rows, w_.inputs.size(), source_.voxel_bytes());
    if (loops_.offset_bytes)
      memset(columns.offsets.data, 0, w_.inputs.size() * columns.offsets.pitch);
    select_rows(2, w_, 1, columns, selected, rows * lanes);
    transpose(selected.values, target.values, w_.outputs.size(), rows, source_.voxel_bytes());
    if (loops_.offset_bytes)
      transpose(selected.offsets, target.offsets, w_.outputs.size(), rows,
                lanes * loops_.offset_bytes);
  }

  void select_h(const Choices& input, const Choices& target) {
    const WindowAxis& axis = rule_.axis[1];
    const uint64_t radix = rule_.axis[2].taps;
    if (slides(axis)) return select_rows(1, h_, radix, input, target, length_);
    for (const Run& run : runs_) {
      const Window<int64_t> window = h_.list[run.first];
      const auto tap = [&](int64_t t) {
        return input.from(window.first + t * axis.dilation).every(run.step);
      };
      LineSelector(loops_, run.rows, length_)
          .fold(window.count, radix, tap, target.from(run.first));
    }
  }

  void select_rows(int axis, const Windows& windows, uint64_t radix, const Choices& input,
                   const Choices& target, int64_t length) {
    LineSelector(loops_, 1, length)
        .select(
            rule_.axis[axis], windows.sample, windows.outputs, radix, running_row_,
            [&](int64_t i) { return input.from(i - windows.inputs.first); },
            [&](int64_t o, auto compute) { compute(target.from(o - windows.outputs.first)); });
  }

  Volumes source_, target_, offsets_;
  const SelectRule& rule_;
  const SelectLoops& loops_;
  bool transposes_, skips_w_;
  Windows h_, w_;
  int64_t length_ = 0;
  RowPlan plan_;
  std::vector<int64_t> sources_, empty_w_;
  std::vector<char> last_taps_;
  std::vector<Run> runs_;
  std::vector<Slot> ring_;
  Buffer packed_, staged_;
  ChoiceBuffer narrowed_, staged_offsets_, columns_, selected_columns_, running_row_, running_d_;
};

}  // namespace

void select(Context& context, const Problem& problem, const SelectRule& rule, Offsets offsets) {
  const int bytes = problem.dtype.bytes;
  // Fractional windows differ between channels, which then cannot share a row.
  const bool interleaved = problem.channels_last && !rule.samples.data;
  const bool fills_vector =
      problem.source.stride[C] == 1 && problem.source.size[C] * bytes >= kVectorBytes;
  if (problem.channels_last && !interleaved && fills_vector && rule.taps() <= 128)
    return select_per_lane(context, problem, rule, offsets);

  View offsets_view = problem.target;
  if (offsets.data) offsets_view.data = offsets.data;
  const Volumes source(problem.source, bytes, interleaved),
      target(problem.target, bytes, interleaved);
  const Volumes target_offsets(offsets_view, offsets.bytes, interleaved);
  const SelectLoops loops = loops_for(problem.dtype, rule, offsets.data);
  const auto shared = [&](int axis) {
    return (lesser(rule.axis[axis].extent(), rule.axis[axis].in) - 1) / rule.axis[axis].stride;
  };
  for_each_block(context, source, target, target.voxel_bytes(), shared(1), shared(2),
                 [&] { return Selector(source, target, target_offsets, rule, loops); });
}

}  // namespace volops::VOLOPS_ISA
