// Resizes labels in 32-bit lanes. Most segments hold one label, and elsewhere eight corners vote.
#include <atomic>

#include "cpu/label_resize/cells.h"
#include "geometry/corner_vote.h"

namespace volops::VOLOPS_ISA::label_resize::corner_vote {

namespace {

// Labels as 32-bit words in the same order, and back. Those of 64 bits may not fit.
template <class T>
struct LabelWords {
  static constexpr bool kFloating = !std::is_integral_v<T>, kHalf = kFloating && sizeof(T) == 2;

  // Undoes itself, as LabelOrder does.
  template <class V>
  VOLOPS_INLINE static V reordered(V bits) {
    if constexpr (kFloating) return bits < 0 ? (kHalf ? 0x7fff : INT32_MAX) ^ bits : bits;
    return bits ^ (std::is_same_v<T, uint32_t> ? INT32_MIN : 0);
  }

  VOLOPS_INLINE static int32_t word(T label) {
    // Both zeros are one label.
    if constexpr (kHalf)
      return reordered(label.bits == 0x8000 ? 0 : int32_t(int16_t(label.bits)));
    else if constexpr (kFloating)
      return reordered(bit_cast<int32_t>(float(label) + 0.f));
    else
      return reordered(int32_t(label));
  }

  VOLOPS_INLINE static uint64_t excess(T label) {
    if constexpr (sizeof(T) < 8)
      return 0;
    else if constexpr (kFloating)
      return float(label) != label;
    else
      return std::is_signed_v<T> ? (uint64_t(label) + (1u << 31)) >> 32 : label >> 31;
  }

  VOLOPS_INLINE static void write(char* row, int64_t at, int64_t width, Words words) {
    if constexpr (kHalf)
      store_labels<int16_t>(row, at, width, reordered(words));
    else if constexpr (kFloating)
      store_labels<T>(row, at, width, Floats(reordered(words)));
    else
      store_labels<T>(row, at, width, reordered(words));
  }
};

template <class T>
class CornerVote {
 public:
  CornerVote(const Volumes& source, const Volumes& target, const LinearJob& job,
             std::atomic<bool>& fits)
      : source_(source), target_(target), job_(job), fits_(fits) {}

  void operator()(const Block& block) {
    source_.seek(block.volume);
    target_.seek(block.volume);
    d_.update(job_.rule.axis[0], block.d);
    h_.update(job_.rule.axis[1], block.h);
    w_.update(job_.rule.axis[2], block.w);
    const int64_t length = (w_.inputs.size() + kLanes<int32_t>)*sizeof(int32_t);
    for (const auto& d : d_.list) {
      pairs_.forget();
      for (const auto& h : h_.list) {
        pairs_.fetch(h.input, length, rows_,
                     [&](int plane, int64_t row, char* to) { read(d.input[plane], row, to); });
        for (int64_t od = d.outputs.first; od < d.outputs.end; ++od) {
          for (int64_t oh = h.outputs.first; oh < h.outputs.end; ++oh) {
            const Range row{block.h.first + oh, block.h.first + oh + 1};
            const Rows output = target_.open(block.d.first + od, row, block.w, staged_);
            vote_in_row(d_.fractions[od], h_.fractions[oh], output.data);
            target_.commit(block.d.first + od, row, block.w, output);
          }
        }
      }
    }
  }

 private:
  void read(int64_t d, int64_t h, char* to) {
    const T* const from =
        reinterpret_cast<const T*>(source_.read(d, {h, h + 1}, w_.inputs, packed_).data);
    int32_t* __restrict const words = reinterpret_cast<int32_t*>(to);
    const int64_t width = w_.inputs.size();
    uint64_t beyond = 0;
    for (int64_t i = 0; i < width; ++i) {
      words[i] = LabelWords<T>::word(from[i]);
      beyond |= LabelWords<T>::excess(from[i]);
    }
    store(words + width, Words{} + words[width - 1]);
    if (beyond) fits_ = false;
  }

  VOLOPS_FLATTEN void vote_in_row(float d, float h, char* output) const {
    const int64_t width = w_.targets.size();
    const char* const rows[] = {rows_[0], rows_[1], rows_[2], rows_[3]};
    const int nearest_row = 2 * (d >= 0.5f) + (h >= 0.5f);
    const auto* column = w_.columns.data();
    for (const auto& segment : w_.list) {
      Words voxels[4], mixed{};
      const Words first = Words{} + load<int32_t>(rows[0] + segment.input * 4);
      VOLOPS_UNROLL
      for (int r = 0; r < 4; ++r) {
        voxels[r] = load<Words>(rows[r] + segment.input * 4);
        mixed |= voxels[r] ^ first;
      }
      const bool alike = !any(mixed);
      for (const auto* const end = column + segment.columns; column != end; ++column) {
        Words label = first;
        if (!alike) {
          Words corners[8];
          VOLOPS_UNROLL
          for (int k = 0; k < 8; ++k) corners[k] = column->corner(k % 2, voxels[k / 2]);
          const Words near = load<Words>(rows[nearest_row] + segment.input * 4);
          label = column->weight[1] >= 0.5f ? column->corner(1, near) : column->corner(0, near);
          const Floats along[3][2] = {{1 - d - Floats{}, d - Floats{}},
                                      {1 - h - Floats{}, h - Floats{}},
                                      {column->weight[0], column->weight[1]}};
          Floats weights[8];
          corner_weights(along, weights);
          const Floats score = score_of(label, corners, weights);
          // Unused lanes have no weight.
          if (any((score <= kMajority) & (score > 0)))
            label = elect(corners, weights, label, score);
        }
        LabelWords<T>::write(output, column->output, width, label);
      }
    }
  }

  Volumes source_, target_;
  const LinearJob& job_;
  std::atomic<bool>& fits_;
  Cells<float> d_, h_;
  Segments<float> w_;
  RowPairs pairs_;
  const char* rows_[4];
  Buffer packed_, staged_;
};

}  // namespace

void run(Context& context, const LinearJob& job) {
  const Volumes source(job.source, job.dtype.bytes, false),
      target(job.target, job.dtype.bytes, false);
  std::atomic<bool> fits{true};
  with_number(job.dtype, [&](auto value) {
    using T = std::conditional_t<std::is_same_v<decltype(value), bool>, uint8_t, decltype(value)>;
    for_each_block(context, source, target, sizeof(int32_t), {0, 4, 0},
                   [&] { return CornerVote<T>(source, target, job, fits); });
  });
  if (!fits) context.decline("labels that fit in 32 bits");
}

}  // namespace volops::VOLOPS_ISA::label_resize::corner_vote
