// Turns saved offsets into positions in the input.
#pragma once

#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA {

// Stays negative after adding any position, and three of them do not overflow.
constexpr int64_t kNowhere = -(int64_t(1) << 61);

// Calls use(i, find(i)) over a range. Finding several first keeps loads from waiting on stores
// whose address is not yet known.
template <class Find, class Use>
VOLOPS_INLINE void in_batches(int64_t first, int64_t end, Find find, Use use) {
  constexpr int kBatch = 7;  // what the registers hold
  for (; first + kBatch <= end; first += kBatch) {
    int64_t found[kBatch];
    VOLOPS_UNROLL
    for (int i = 0; i < kBatch; ++i) found[i] = find(first + i);
    asm volatile("" ::: "memory");
    VOLOPS_UNROLL
    for (int i = 0; i < kBatch; ++i) use(first + i, found[i]);
  }
  for (; first < end; ++first) use(first, find(first));
}

// Turns offsets into positions in one input volume, as window start plus distance.
class Positions {
 public:
  // A position is voxel * channels + channel, or just the voxel if not `interleaved`.
  Positions(const SelectRule& rule, int64_t channels, bool interleaved, int64_t outputs)
      : rule_(rule),
        channels_(channels),
        window_sets_(rule.samples.data ? channels : 1),
        interleaved_(interleaved) {
    step_[2] = interleaved ? channels : 1;
    step_[1] = step_[2] * rule.axis[2].in;
    step_[0] = step_[1] * rule.axis[1].in;
    // A table pays only if there are more outputs than entries.
    const bool tabled = rule.taps() <= greater<int64_t>(256, lesser<int64_t>(outputs, 1 << 15));
    distances_.assign(tabled ? greater<int64_t>(rule.taps(), 255) + 1 : 0, kNowhere / 2);
    for (int64_t offset = 0; tabled && offset < rule.taps(); ++offset)
      distances_[offset] = distance(offset);
  }

  void seek(int64_t n, int64_t c) {
    if (!starts_[0].empty() && !rule_.samples.data) return;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t count = axis == 2 ? channels_ : window_sets_;
      starts_[axis].resize(rule_.axis[axis].out * count);
      for (int64_t o = 0; o < rule_.axis[axis].out; ++o) {
        Window<int64_t> window{};
        for (int64_t channel = 0; channel < count; ++channel) {
          if (channel < window_sets_)
            window = rule_.axis[axis].window(o, rule_.samples.at(n, c + channel, axis));
          starts_[axis][o * count + channel] =
              window.count ? window.first * step_[axis] + (axis == 2 && interleaved_ ? channel : 0)
                           : kNowhere;
        }
      }
    }
  }

  // The input planes that an output plane may refer to.
  Range planes(int64_t od) const {
    const WindowAxis& axis = rule_.axis[0];
    Range range{axis.in, 0};
    for (int64_t channel = 0; channel < window_sets_; ++channel) {
      const int64_t start = starts_[0][od * window_sets_ + channel], first = start / step_[0];
      if (start >= 0)
        range = {lesser(range.first, first),
                 greater(range.end, lesser(first + axis.extent(), axis.in))};
    }
    return range;
  }

  // Calls f(i, position - origin) for each element i of an output row, whose offsets start at
  // `first`.
  template <class F>
  VOLOPS_INLINE void for_each_in_row(Offsets offsets, int64_t first, int64_t od, int64_t oh,
                                     int64_t origin, F f) const {
    const int64_t length = starts_[2].size(), window_sets = window_sets_;
    const int64_t *start_d = &starts_[0][od * window_sets],
                  *start_h = &starts_[1][oh * window_sets], *start_w = starts_[2].data();
    const auto run = [&](auto distance_of) VOLOPS_INLINE_LAMBDA {
      if (window_sets == 1) {
        const int64_t row = *start_d + *start_h - origin;
        return in_batches(
            0, length, [=](int64_t i) { return row + start_w[i] + distance_of(i); }, f);
      }
      for (int64_t voxel = 0; voxel < length; voxel += window_sets) {
        in_batches(
            voxel, voxel + window_sets,
            [=](int64_t i) {
              return start_d[i - voxel] + start_h[i - voxel] - origin + start_w[i] + distance_of(i);
            },
            f);
      }
    };
    const int64_t* table = distances_.data();
    if (offsets.bytes == 1) {
      const uint8_t* bytes = reinterpret_cast<const uint8_t*>(offsets.data) + first;
      return run([=](int64_t i) { return table[bytes[i]]; });
    }
    if (offsets.bytes == 2 && !distances_.empty()) {
      const uint16_t* words = reinterpret_cast<const uint16_t*>(offsets.data) + first;
      return run([=, last = distances_.size() - 1](int64_t i) {
        return table[lesser<size_t>(words[i], last)];
      });
    }
    run([&](int64_t i) { return distance(offsets.get(first + i)); });
  }

 private:
  int64_t distance(int64_t offset) const {
    const WindowAxis* axis = rule_.axis;
    if (offset < 0 || offset >= rule_.taps()) return kNowhere / 2;
    const auto split = [&](auto value) {
      using I = decltype(value);
      const I row = value / I(axis[2].taps), plane = row / I(axis[1].taps);
      return plane * axis[0].dilation * step_[0] +
             (row - plane * axis[1].taps) * axis[1].dilation * step_[1] +
             (value - row * axis[2].taps) * axis[2].dilation * step_[2];
    };
    return rule_.taps() <= UINT32_MAX ? split(uint32_t(offset)) : split(offset);
  }

  const SelectRule& rule_;
  int64_t channels_, window_sets_;
  bool interleaved_;
  int64_t step_[3];
  std::vector<int64_t> starts_[3], distances_;
};

}  // namespace volops::VOLOPS_ISA
