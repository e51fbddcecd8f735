// Turns saved offsets into positions in the input, as window start plus distance.
#pragma once

#include <limits>
#include <vector>

#include "cpu/common/prefetch.h"
#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

// Calls f with the narrowest type in which Positions can work.
template <class F>
void with_position_type(const MaxPoolRule& rule, Offsets offsets, int64_t channels, F f) {
  const double elements = double(rule.axis[0].in) * rule.axis[1].in * rule.axis[2].in * channels;
  elements < 0x1p29 && offsets.bytes <= 2 ? f(uint32_t{}) : f(uint64_t{});
}

// An output that refers to no voxel gets a position beyond the volume.
template <class I>
class Positions {
 public:
  // A position is voxel * channels + channel, or just the voxel if not `interleaved`.
  Positions(const MaxPoolRule& rule, Offsets offsets, int64_t channels, bool interleaved)
      : rule_(rule),
        offsets_(offsets),
        channels_(channels),
        window_sets_(rule.samples.data ? channels : 1),
        length_(rule.axis[2].out * channels),
        interleaved_(interleaved) {
    step_[2] = interleaved ? channels : 1;
    step_[1] = step_[2] * rule.axis[2].in;
    step_[0] = step_[1] * rule.axis[1].in;
  }

  // Counts as if planes had only this many rows.
  void set_height(int64_t rows) { step_[0] = step_[1] * rows; }

  void seek(int64_t n, int64_t c) {
    if (!starts_w_.empty() && !rule_.samples.data) return;
    const auto first_of = [&](int axis, int64_t o, int64_t channel) {
      const auto window = rule_.axis[axis].window(o, rule_.samples.at(n, c + channel, axis));
      return window.count ? window.first : -1;
    };
    for (int axis = 0; axis < 2; ++axis) {
      firsts_[axis].clear();
      for (int64_t o = 0; o < rule_.axis[axis].out; ++o) {
        for (int64_t set = 0; set < window_sets_; ++set)
          firsts_[axis].push_back(first_of(axis, o, set));
      }
    }
    starts_w_.resize(length_ + kLanes<I>);
    starts_dh_.resize(window_sets_ + kLanes<I>);
    for (int64_t o = 0, first = 0; o < rule_.axis[2].out; ++o) {
      for (int64_t channel = 0; channel < channels_; ++channel) {
        if (channel < window_sets_) first = first_of(2, o, channel);
        starts_w_[o * channels_ + channel] = start(2, first) + I(interleaved_ ? channel : 0);
      }
    }
  }

  // The inputs along D or H that an output may refer to.
  Range inputs(int axis, int64_t o) const {
    const WindowAxis& along = rule_.axis[axis];
    Range range{along.in, 0};
    for (int64_t set = 0; set < window_sets_; ++set) {
      if (const int64_t first = firsts_[axis][o * window_sets_ + set]; first >= 0)
        range = {lesser(range.first, first),
                 greater(range.end, lesser(first + along.extent(), along.in))};
    }
    return range;
  }

  // Calls f(rows, positions - origin) for parts of these rows of an output plane.
  template <class F>
  void for_each_part(int64_t volume, int64_t od, Range rows, int64_t origin, F f) {
    constexpr int64_t kPartLength = 1024;  // stays in L1
    const int64_t count = greater<int64_t>(kPartLength / length_, 1);
    I* const positions =
        reinterpret_cast<I*>(buffer_.rows(1, (count * length_ + kLanes<I>)*sizeof(I)).data);
    for (int64_t oh = rows.first; oh < rows.end; oh += count) {
      const Range part{oh, lesser(oh + count, rows.end)};
      for (int64_t i = 0; i < part.size(); ++i)
        write_starts(od, oh + i, I(origin), positions + i * length_);
      const int64_t first = ((volume * rule_.axis[0].out + od) * rule_.axis[1].out + oh) * length_;
      for (int64_t i = 0; i < part.size() * length_; i += kLineBytes)
        fetch_ahead(offsets_.data + (first + i) * offsets_.bytes);
      with_width(offsets_.bytes, [&](auto word) {
        using Offset = Unsigned<sizeof(word)>;
        if constexpr (sizeof(I) == 8 || sizeof(Offset) <= 2)
          add_distances(reinterpret_cast<const Offset*>(offsets_.data) + first, positions,
                        part.size() * length_);
      });
      f(part, positions);
    }
  }

 private:
  // Three of these, a position and an origin add up without wrapping.
  static constexpr I kNowhere = std::numeric_limits<I>::max() / 4;

  I start(int axis, int64_t first) const { return first < 0 ? kNowhere : I(first * step_[axis]); }

  // Writes whole vectors.
  VOLOPS_INLINE void write_starts(int64_t od, int64_t oh, I origin, I* to) {
    using V = Vector<I>;
    const int64_t sets = window_sets_, length = length_;
    const I* const columns = starts_w_.data();
    const auto row_start = [&](int64_t set) {
      return start(0, firsts_[0][od * sets + set]) + start(1, firsts_[1][oh * sets + set]) - origin;
    };
    if (sets == 1) {
      const I row = row_start(0);
      for (int64_t i = 0; i < length; i += kLanes<I>) store(to + i, row + load<V>(columns + i));
      return;
    }
    I* const rows = starts_dh_.data();
    for (int64_t set = 0; set < sets; ++set) rows[set] = row_start(set);
    for (int64_t voxel = 0; voxel < length; voxel += sets) {
      for (int64_t c = 0; c < sets; c += kLanes<I>)
        store(to + voxel + c, load<V>(rows + c) + load<V>(columns + voxel + c));
    }
  }

  template <class Offset>
  void add_distances(const Offset* __restrict offsets, I* __restrict to, int64_t count) const {
    const WindowAxis* const axis = rule_.axis;
    const I taps = I(rule_.taps()), in_row = I(rule_.radix(1)), in_plane = I(rule_.radix(0));
    const auto gap = [&](int a) { return I(axis[a].dilation) * I(step_[a]); };
    // Each whole row or plane of taps corrects the distance that the offset would go along W.
    const I per_tap = gap(2), per_row = gap(1) - in_row * gap(2),
            per_plane = gap(0) - I(axis[1].taps) * gap(1);
    const auto divider = [](I divisor) {
      return [=, inverse = 1 / float(divisor)](I offset) {
        // Floats are exact for 16 bits, and have vector instructions.
        if constexpr (sizeof(Offset) > 2) return offset / divisor;
        return I(int32_t((float(int32_t(offset)) + 0.5f) * inverse));
      };
    };
    const auto rows_in = divider(in_row), planes_in = divider(in_plane);
    for (int64_t i = 0; i < count; ++i) {
      const I offset = offsets[i];
      to[i] =
          (to[i] + offset * per_tap + rows_in(offset) * per_row + planes_in(offset) * per_plane) |
          -I(offset >= taps);
    }
  }

  const MaxPoolRule& rule_;
  Offsets offsets_;
  int64_t channels_, window_sets_, length_;
  bool interleaved_;
  int64_t step_[3];
  std::vector<int64_t> firsts_[2];  // of the windows along D and H, or -1 for an empty one
  std::vector<I> starts_w_, starts_dh_;
  Buffer buffer_;
};

}  // namespace volops::VOLOPS_ISA
