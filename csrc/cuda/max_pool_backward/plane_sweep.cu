// Max pooling's gradient for common windows, with no atomics and no scratch.
//
// A thread owns one column and a few rows of the input's gradient, and sweeps through the output
// planes that lie over them. An offset's digits name the tap that won along W, H and D, and they
// are taken off in that order:
//   1. merge_columns: of the outputs in a row, those that chose this column chose the same voxel in
//      it. Their gradients merge, and go on with the remaining digits of that one offset.
//   2. merge_rows: likewise for the output rows that chose one of the thread's rows.
//   3. The last digit names the pending plane that gets the sum.
// That makes 9 comparisons out of 27. Windows that do not overlap need no sum, and are copied.
#include "cuda/max_pool_backward/dense_gradient.h"

namespace volops::cuda::max_pool_backward::plane_sweep {
namespace {

// Takes the lowest digit off an offset with one multiply-add: offset * inverse() + key(digit) is
// the rest of the offset if that is its digit, and is huge otherwise.
template <uint32_t OddRadix>
struct Digit {
  // Modulo 2^32, by Newton's method.
  VOLOPS_HD static constexpr uint32_t inverse() {
    uint32_t x = OddRadix;
    for (int i = 0; i < 4; ++i) x *= 2 - OddRadix * x;
    return x;
  }
  VOLOPS_HD static constexpr uint32_t key(int digit) { return uint32_t(-digit) * inverse(); }
};
// These match no digit. They differ, so that one cannot cancel the other at any radix up to 7.
constexpr uint32_t kNoKeyW = 1u << 30, kNoKeyH = 1u << 29, kLargestRest = 1u << 12;

// The gradients that have reached one voxel, and the digits of their offset that are left.
struct Merged {
  float sum = -0.f;  // adding the first term to this costs nothing
  uint32_t rest = 0;

  VOLOPS_HD void offer(bool first, float gradient, uint32_t remaining) {
    if (remaining < kLargestRest) sum += gradient;
    rest = first ? remaining : lesser(rest, remaining);
  }
};

// The outputs over a tile along H or D. Output j has its first tap at the tile's input j * stride.
template <class Axis>
struct Outputs {
  int gap, index, first_input, first, count;

  VOLOPS_HD Outputs(const WindowAxis& axis, int residue, int start)
      : gap(Axis::gap(axis)),
        index(start - int(axis.pad) % Axis::kStride),
        first_input(residue + index * gap),
        first((first_input + int(axis.pad)) / Axis::kStride),
        count(int(axis.out)) {}
  VOLOPS_HD bool exists(int j) const { return uint32_t(first + j * gap) < uint32_t(count); }
  VOLOPS_HD int nearest(int j) const { return clamp(first + j * gap, 0, count - 1); }
  // Offsets do not count the taps that fall in the padding.
  VOLOPS_HD int skipped(int j) const { return greater(-index - j * Axis::kStride, 0); }
};

// The outputs along W whose windows may hold a thread's column.
template <class Axis>
struct Columns {
  int at[Axis::kReaders];   // within a row of the gradient
  int tap[Axis::kReaders];  // that the column is in their window, or -1

  VOLOPS_HD Columns(const WindowAxis& axis, int column, int stride) {
    const int gap = Axis::gap(axis), taps_before = gap == 1 ? column : column / gap;
    VOLOPS_UNROLL
    for (int k = 0; k < Axis::kReaders; ++k) {
      const int o = (column + int(axis.pad)) / Axis::kStride - k * gap,
                t = (column + int(axis.pad)) % Axis::kStride + k * Axis::kStride;
      at[k] = clamp(o, 0, int(axis.out) - 1) * stride;
      tap[k] = uint32_t(o) < uint32_t(axis.out) && t < Axis::kKernel ? lesser(t, taps_before) : -1;
    }
  }
};

// One thread's state.
template <class T, class G>
class PlaneSweep {
 public:
  using Depth = typename G::Depth;
  using Height = typename G::Height;
  using Width = typename G::Width;
  // Seven rows of seven pending planes would spill.
  static constexpr int kRows = Depth::kKernel > 5 ? 6 : Height::kStride == 1 ? 7 : 8;
  static constexpr bool kDisjoint = Depth::kReaders * Height::kReaders * Width::kReaders == 1;

  VOLOPS_HD PlaneSweep(const View& grad, char* offsets, const View& target, const MaxPoolRule& rule,
                       const Tile& tile)
      : grad_(grad),
        target_(target),
        d_(rule.axis[0], tile.d.residue, tile.d.index * Depth::kStride),
        h_(rule.axis[1], tile.h.residue, tile.h.index),
        w_(rule.axis[2], tile.w, int(grad.stride[W])) {
    VOLOPS_UNROLL
    for (int j = 0; j < kOutputRows; ++j) {
      VOLOPS_UNROLL
      for (int k = 0; k < (kKeepsPlaces ? Width::kReaders : 1); ++k)
        places_[j][k] =
            kept(h_.nearest(j - kBefore) * int(grad.stride[H]) + kKeepsPlaces * w_.at[k]);
    }
    grads_ = tile.volume<T>(grad);
    offsets_ = tile.volume<Offset>(grad, offsets);
    results_ = tile.volume<T>(target) +
               (h_.first_input * int(target.stride[H]) + tile.w * int(target.stride[W]));
  }

  // Takes in output plane i of the tile, and writes the input planes that no later one reaches.
  VOLOPS_HD void step(int i) {
    if constexpr (kDisjoint) {
      copy_plane(i);
    } else {
      if (d_.exists(i)) add_plane(i);
      retire_planes(i);
    }
  }

 private:
  using DigitW = Digit<Width::kKernel>;
  using DigitH = Digit<Height::kKernel>;
  using Offset = typename G::Offset;
  static constexpr int kBefore = Height::kReaders - 1;  // output rows that start above the tile
  static constexpr int kOutputRows = kRows / Height::kStride + kBefore;
  // Large windows have registers for the places of their rows only.
  static constexpr bool kKeepsPlaces = Width::kReaders <= 3;

  VOLOPS_HD void copy_plane(int i) const {
    constexpr int kNoTap = 256;
    const int64_t plane = d_.nearest(i) * grad_.stride[D];
    T grad[kOutputRows];
    int code[kOutputRows];  // the offset, as if this column were tap 0 and nothing were padding
    VOLOPS_UNROLL
    for (int j = 0; j < kOutputRows; ++j) {
      grad[j] = fetch(grads_ + plane, places_[j][0]);
      code[j] = fetch(offsets_ + plane, places_[j][0]) +
                (h_.exists(j) && w_.tap[0] >= 0 ? h_.skipped(j) * G::kRadixH - w_.tap[0] : kNoTap) +
                (d_.exists(i) ? d_.skipped(i) * G::kRadixD : kNoTap);
    }
    VOLOPS_UNROLL
    for (int t = 0; t < Depth::kKernel; ++t) {
      write_plane(i * Depth::kStride + t, [&](int r) {
        const int j = r / Height::kStride;
        return code[j] == t * G::kRadixD + r % Height::kStride * G::kRadixH ? grad[j] : T{};
      });
    }
  }

  VOLOPS_HD Merged merge_columns(int64_t plane, int j) const {
    Merged merged;
    VOLOPS_UNROLL
    for (int k = 0; k < Width::kReaders; ++k) {
      const int at = places_[j + kBefore][kKeepsPlaces ? k : 0];
      const auto read = [&](auto* base) {
        return kKeepsPlaces ? fetch(base, at) : fetch(element_at(base, at), w_.at[k]);
      };
      merged.offer(k == 0, promote(read(grads_ + plane)),
                   read(offsets_ + plane) * DigitW::inverse() +
                       (w_.tap[k] < 0 ? kNoKeyW : DigitW::key(w_.tap[k])));
    }
    return merged;
  }

  VOLOPS_HD void merge_rows(int64_t plane, Merged (&rows)[kRows]) const {
    VOLOPS_UNROLL
    for (int j = -kBefore; j < kOutputRows - kBefore; ++j) {
      const Merged own = merge_columns(plane, j);
      const uint32_t product =
          own.rest * DigitH::inverse() + (h_.exists(j) ? DigitH::key(-h_.skipped(j)) : kNoKeyH);
      VOLOPS_UNROLL
      for (int t = 0; t < Height::kKernel; ++t) {
        const int r = j * Height::kStride + t;
        const bool is_first = t + Height::kStride >= Height::kKernel;
        if (r >= 0 && r < kRows) rows[r].offer(is_first, own.sum, product + DigitH::key(t));
      }
    }
  }

  VOLOPS_HD void add_plane(int i) {
    Merged rows[kRows];
    merge_rows(d_.nearest(i) * grad_.stride[D], rows);
    VOLOPS_UNROLL
    for (int t = 0; t < Depth::kKernel; ++t) {
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r) {
        if (rows[r].rest == uint32_t(t - d_.skipped(i))) pending_[t][r] += rows[r].sum;
      }
    }
  }

  VOLOPS_HD void retire_planes(int i) {
    VOLOPS_UNROLL
    for (int t = 0; t < Depth::kKernel; ++t) {
      if (t < Depth::kStride && i >= 0)
        write_plane(i * Depth::kStride + t, [&](int r) { return round_to<T>(pending_[t][r]); });
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r)
        pending_[t][r] = t + Depth::kStride < Depth::kKernel ? pending_[t + Depth::kStride][r] : 0;
    }
  }

  template <class ValueOf>
  VOLOPS_HD void write_plane(int step, ValueOf value_of) const {
    const int depth = d_.first_input + step * d_.gap;
    if (uint32_t(depth) >= uint32_t(target_.size[D])) return;
    const int row_step = h_.gap * int(target_.stride[H]),
              rows_left = int(target_.size[H]) - h_.first_input;
    T* to = results_ + depth * target_.stride[D];
    VOLOPS_UNROLL
    for (int r = 0; r < kRows; ++r, to = element_at(to, row_step)) {
      const T value = value_of(r);
      if (r * h_.gap < rows_left && (r > 0 || h_.first_input >= 0)) *to = value;
    }
  }

  const View &grad_, &target_;
  const Outputs<Depth> d_;
  const Outputs<Height> h_;
  const Columns<Width> w_;
  int places_[kOutputRows][Width::kReaders];  // within a plane of the gradient, and of the offsets
  const T* grads_;
  const Offset* offsets_;
  T* results_;
  float pending_[Depth::kKernel][kRows] = {};
};

template <class T, class G>
struct Sweep {
  static constexpr int kMostRegisters = PlaneSweep<T, G>::kDisjoint ? 64 : 256;
  View grad, target;
  MaxPoolRule rule;
  char* offsets;  // which lie as the gradient does
  Tiles tiles;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at<G::kUnitStrides>(thread);
    PlaneSweep<T, G> sweep(grad, offsets, target, rule, tile);
    VOLOPS_KEEP_LOOP
    for (int i = 1 - G::Depth::kReaders; i < tile.planes; ++i) sweep.step(i);
  }
};

}  // namespace

Verdict supports(const MaxPoolJob& given) {
  MaxPoolJob job = given;
  job.source = View::dense(nullptr, job.source.size, job.channels_last);
  return has_fixed_geometry(job);
}

void run(Context& context, const MaxPoolJob& given) {
  const MaxPoolJob job = with_dense_gradient(context, given);
  const WindowAxis &d = job.rule.axis[0], &h = job.rule.axis[1];
  View steps = job.target;
  steps.size[D] = ceil_div(d.in + d.pad % d.stride, d.stride);
  steps.size[H] += h.pad % h.stride;
  with_model_float(job.dtype, [&](auto value) {
    with_geometry(job.rule, [&](auto geometry) {
      using T = decltype(value);
      using G = decltype(geometry);
      const Tiles tiles(job.target.numel(), steps, job.channels_last, PlaneSweep<T, G>::kRows,
                        8 * G::Depth::kReaders, d.dilation, h.dilation);
      launch(context, tiles.threads(),
             Sweep<T, G>{job.source, job.target, job.rule, job.offsets.data, tiles});
    });
  });
}

}  // namespace volops::cuda::max_pool_backward::plane_sweep
