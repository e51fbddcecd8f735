// Select backward for common windows, along W, H and then D, all in registers.
//
// Outputs that differ only in W, and that chose the same column, chose the same voxel in it. So
// their gradients merge, and travel on with the remaining digits of that one offset. The same holds
// for H, which makes 9 comparisons out of 27.
#include "cuda/select_backward/dense_gradient.h"

namespace volops::cuda::select_backward::march {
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

template <class T, class G>
struct March {
  using Depth = typename G::Depth;
  using Height = typename G::Height;
  using Width = typename G::Width;
  using DigitW = Digit<Width::kKernel>;
  using DigitH = Digit<Height::kKernel>;
  using Offset = typename G::Offset;
  // Seven rows of seven pending planes would spill.
  static constexpr int kRows = Depth::kKernel > 5 ? 6 : Height::kStride == 1 ? 7 : 8;
  static constexpr int kBefore = Height::kReaders - 1;
  static constexpr int kOutputRows = kRows / Height::kStride + kBefore;
  static constexpr bool kDisjoint = Depth::kReaders * Height::kReaders * Width::kReaders == 1;

  static constexpr int kMostRegisters = kDisjoint ? 64 : 256;
  View layout, target;  // the gradient lies as the offsets do
  SelectRule rule;
  char* saved;
  Tiles tiles;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at<G::kUnitStrides>(thread);
    const Outputs<Depth> d(rule.axis[0], tile.d.residue, tile.d.index * Depth::kStride);
    const Outputs<Height> h(rule.axis[1], tile.h.residue, tile.h.index);

    const WindowAxis& w = rule.axis[2];
    const int gap_w = Width::gap(w), taps_before = gap_w == 1 ? tile.w : tile.w / gap_w;
    int column[Width::kReaders], tap_w[Width::kReaders];
    VOLOPS_UNROLL
    for (int k = 0; k < Width::kReaders; ++k) {
      const int o = (tile.w + int(w.pad)) / Width::kStride - k * gap_w,
                tap = (tile.w + int(w.pad)) % Width::kStride + k * Width::kStride;
      column[k] = clamp(o, 0, int(w.out) - 1) * int(layout.stride[W]);
      tap_w[k] =
          uint32_t(o) < uint32_t(w.out) && tap < Width::kKernel ? lesser(tap, taps_before) : -1;
    }

    // Large windows have registers for their rows only.
    constexpr bool kKeepsPlaces = Width::kReaders <= 3;
    int places[kOutputRows][Width::kReaders];
    VOLOPS_UNROLL
    for (int j = 0; j < kOutputRows; ++j) {
      VOLOPS_UNROLL
      for (int k = 0; k < (kKeepsPlaces ? Width::kReaders : 1); ++k)
        places[j][k] =
            kept(h.nearest(j - kBefore) * int(layout.stride[H]) + kKeepsPlaces * column[k]);
    }

    const T* const grads = tile.volume<T>(layout);
    const Offset* const offsets = tile.volume<Offset>(layout, saved);
    T* const results = tile.volume<T>(target) +
                       (h.first_input * int(target.stride[H]) + tile.w * int(target.stride[W]));
    const int row_step = h.gap * int(target.stride[H]),
              rows_left = int(target.size[H]) - h.first_input;
    const auto write_plane = [&](int step, auto value_of) {
      const int depth = d.first_input + step * d.gap;
      if (uint32_t(depth) >= uint32_t(target.size[D])) return;
      T* to = results + depth * target.stride[D];
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r, to = element_at(to, row_step)) {
        const T value = value_of(r);
        if (r * h.gap < rows_left && (r > 0 || h.first_input >= 0)) *to = value;
      }
    };

    float pending[Depth::kKernel][kRows] = {};
    VOLOPS_KEEP_LOOP
    for (int i = 1 - Depth::kReaders; i < tile.planes; ++i) {
      const int64_t plane = d.nearest(i) * layout.stride[D];
      if constexpr (kDisjoint) {
        T grad[kOutputRows];
        int code[kOutputRows];
        VOLOPS_UNROLL
        for (int j = 0; j < kOutputRows; ++j) {
          const int at = places[j][0];
          grad[j] = fetch(grads + plane, at);
          code[j] = fetch(offsets + plane, at) +
                    (h.exists(j) && tap_w[0] >= 0 ? h.skipped(j) * G::kRadixH - tap_w[0] : 256) +
                    (d.exists(i) ? d.skipped(i) * G::kRadixD : 256);
        }
        VOLOPS_UNROLL
        for (int t = 0; t < Depth::kKernel; ++t) {
          write_plane(i * Depth::kStride + t, [&](int r) {
            const int j = r / Height::kStride;
            return code[j] == t * G::kRadixD + r % Height::kStride * G::kRadixH ? grad[j] : T{};
          });
        }
      } else {
        if (d.exists(i)) {
          Merged rows[kRows];
          VOLOPS_UNROLL
          for (int j = -kBefore; j < kOutputRows - kBefore; ++j) {
            Merged own;
            VOLOPS_UNROLL
            for (int k = 0; k < Width::kReaders; ++k) {
              const int at = places[j + kBefore][kKeepsPlaces ? k : 0];
              const auto read = [&](auto* base) {
                return kKeepsPlaces ? fetch(base, at) : fetch(element_at(base, at), column[k]);
              };
              own.offer(k == 0, promote(read(grads + plane)),
                        read(offsets + plane) * DigitW::inverse() +
                            (tap_w[k] < 0 ? kNoKeyW : DigitW::key(tap_w[k])));
            }
            const uint32_t product =
                own.rest * DigitH::inverse() + (h.exists(j) ? DigitH::key(-h.skipped(j)) : kNoKeyH);
            VOLOPS_UNROLL
            for (int t = 0; t < Height::kKernel; ++t) {
              const int r = j * Height::kStride + t;
              if (r >= 0 && r < kRows)
                rows[r].offer(t + Height::kStride >= Height::kKernel, own.sum,
                              product + DigitH::key(t));
            }
          }
          VOLOPS_UNROLL
          for (int t = 0; t < Depth::kKernel; ++t) {
            VOLOPS_UNROLL
            for (int r = 0; r < kRows; ++r) {
              if (rows[r].rest == uint32_t(t - d.skipped(i))) pending[t][r] += rows[r].sum;
            }
          }
        }
        VOLOPS_UNROLL
        for (int t = 0; t < Depth::kKernel; ++t) {
          if (t < Depth::kStride && i >= 0)
            write_plane(i * Depth::kStride + t, [&](int r) { return round_to<T>(pending[t][r]); });
          VOLOPS_UNROLL
          for (int r = 0; r < kRows; ++r)
            pending[t][r] =
                t + Depth::kStride < Depth::kKernel ? pending[t + Depth::kStride][r] : 0;
        }
      }
    }
  }
};

}  // namespace

bool supports(const SelectJob& given) {
  SelectJob job = given;
  job.source = View::dense(nullptr, job.source.size, job.channels_last);
  return has_fixed_geometry(job);
}

void run(Context& context, const SelectJob& given) {
  const SelectJob job = with_dense_gradient(context, given);
  const WindowAxis &d = job.rule.axis[0], &h = job.rule.axis[1];
  View steps = job.target;
  steps.size[D] = ceil_div(d.in + d.pad % d.stride, d.stride);
  steps.size[H] += h.pad % h.stride;
  with_model_float(job.dtype, [&](auto value) {
    with_geometry(job.rule, [&](auto geometry) {
      using Body = March<decltype(value), decltype(geometry)>;
      const Tiles tiles(steps, job.channels_last, Body::kRows, 8 * Body::Depth::kReaders,
                        d.dilation, h.dilation);
      launch(context, tiles.threads(),
             Body{job.source, job.target, job.rule, job.offsets.data, tiles});
    });
  });
}

}  // namespace volops::cuda::select_backward::march
