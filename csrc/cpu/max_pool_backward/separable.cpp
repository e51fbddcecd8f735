// Max pooling's gradient at stride 1: along D, then H, then W, in vectors.
//
// Outputs in line along D that chose the same plane chose the same voxel in it. So their gradients
// can be added up first, under one code: what is left of the offset. The same then holds along H.
// That takes 3 + 3 + 3 comparisons for 27 taps, and writes each row of the target once.
//
// A band of rows is one flat array. A read beyond a row's end meets a code that could match only
// for a voxel beyond the next row's start, which no output chose.
#include <vector>

#include "cpu/common/prefetch.h"
#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::max_pool_backward::separable {
namespace {

// Codes count up from the least int8, so one signed comparison tests both ends of a range. Zero is
// then far from every tap, and marks what no output chose.
using Codes = Vector<uint8_t>;
constexpr uint8_t kFirstCode = 0x80;
constexpr int kMostTaps = 3, kStep = kLanes<uint8_t>, kGroup = kStep / kLanes<float>;

// Gradients with their codes, and the code of those that go to the input in the same place.
struct Reader {
  const char *sums, *codes;
  uint8_t wanted;
};

// Each mask becomes as wide as a float. The result is vector `part` of them.
VOLOPS_INLINE Words widened(Bytes masks, int part) {
  Words places{}, control{};
  VOLOPS_UNROLL
  for (int i = 0; i < kLanes<float>; ++i) {
    places[i] = i % 4 * kBlocks + i / 4;
    control[i] = (part * 4 + i % 4) * 0x01010101;
  }
  if constexpr (kBlocks > 1) masks = Bytes(permute_words(Words(masks), places));
  return Words(shuffle_bytes(masks, Bytes(control)));
}

// Calls put(i, sums, codes) with what the readers have within `radix` codes of those they want.
// sums(v) makes one vector, since all at once would not fit in the registers.
template <class T, int Count, class Put>
[[gnu::noinline]] void pass(const Reader* list, int radix, int64_t length, Put put) {
  Reader readers[Count];
  std::copy_n(list, Count, readers);
  for_each_vector<kStep>(length, [&](int64_t i) VOLOPS_INLINE_LAMBDA {
    Bytes masks[Count], least{};
    VOLOPS_UNROLL
    for (int r = 0; r < Count; ++r) {
      const Bytes rest = Bytes(load<Codes>(readers[r].codes + i) - readers[r].wanted);
      masks[r] = rest < int8_t(kFirstCode + radix);
      least = r == 0 ? rest : smaller(least, rest);
    }
    const auto sums = [&](int v) VOLOPS_INLINE_LAMBDA {
      Floats sum{};
      VOLOPS_UNROLL
      for (int r = 0; r < Count; ++r) {
        const Floats term = load_promoted<T>(readers[r].sums + (i + v * kLanes<float>)*sizeof(T));
        const Floats chosen = Floats(widened(masks[r], v) & Words(term));
        sum = r == 0 ? chosen : sum + chosen;
      }
      return sum;
    };
    put(i, sums, Codes(least));
  });
}

template <class T, class Put>
void pass(const Reader* readers, int count, int radix, int64_t length, Put put) {
  (count == 1   ? pass<T, 1, Put>
   : count == 2 ? pass<T, 2, Put>
                : pass<T, 3, Put>)(readers, radix, length, put);
}

// Scratch for the result of a pass.
struct Shares {
  float* sums;
  char* codes;

  Shares from(int64_t i) const { return {sums + i, codes + i}; }
  Reader reader(int64_t i, int wanted) const {
    return {reinterpret_cast<const char*>(sums + i), codes + i, uint8_t(wanted)};
  }
  template <class Sums>
  VOLOPS_INLINE void operator()(int64_t i, Sums sum, Codes rest) const {
    store(codes + i, rest);
    VOLOPS_UNROLL
    for (int v = 0; v < kGroup; ++v) store(sums + i + v * kLanes<float>, sum(v));
  }
};

// The taps of a window that lie in the padding before the axis.
int64_t skipped_taps(const WindowAxis& axis, int64_t o) {
  return (o < axis.pad) + (o + axis.dilation < axis.pad);
}

template <class T>
class SeparableBackward {
 public:
  SeparableBackward(const MaxPoolJob& job, int64_t rows)
      : job_(job),
        grad_(job.source, sizeof(T), job.channels_last),
        target_(job.target, sizeof(T), job.channels_last),
        channels_(grad_.channels()),
        length_(grad_.size(2) * channels_) {
    const auto make = [&](Buffer& buffer, int64_t count) {
      const int64_t size = ceil_div<int64_t>(count, 64) * 64;
      char* const data = buffer.rows(1, size * 5).data;
      return Shares{reinterpret_cast<float*>(data), data + size * sizeof(float)};
    };
    const int64_t margin = ceil_div<int64_t>(job.rule.axis[2].extent() * channels_, 64) * 64;
    plane_ = make(plane_buffer_, (rows + job.rule.axis[1].extent() - 1) * length_);
    band_ = make(band_buffer_, rows * length_ + 2 * margin).from(margin);
  }

  void operator()(int64_t volume, Range rows, Range planes) {
    grad_.seek(volume);
    target_.seek(volume);
    const WindowAxis &h = job_.rule.axis[1], &w = job_.rule.axis[2];
    const Range held{rows.first + h.pad - (h.extent() - 1), rows.end + h.pad},
        outputs{greater<int64_t>(held.first, 0), lesser(held.end, h.out)};
    if (!(rows == rows_)) {
      rows_ = rows;
      memset(plane_.codes, 0, held.size() * length_);
      find_shifts(outputs);
    }
    Reader along_h[kMostTaps], along_w[kMostTaps];
    for (int t = 0; t < h.kernel; ++t)
      along_h[t] = plane_.reader((h.kernel - 1 - t) * h.dilation * length_, t * w.kernel);
    for (int t = 0; t < w.kernel; ++t)
      along_w[t] = band_.reader((w.pad - t * w.dilation) * channels_, t);

    for (int64_t d = planes.first; d < planes.end; ++d) {
      route_d(volume, d, outputs, plane_.from((outputs.first - held.first) * length_));
      pass<float>(along_h, h.kernel, w.kernel, rows.size() * length_, band_);
      pass<float>(along_w, w.kernel, 1, rows.size() * length_,
                  [to = target_.at(d, rows.first, 0).data](int64_t i, const auto& sums, Codes)
                      VOLOPS_INLINE_LAMBDA {
                        fetch_ahead<kStep * sizeof(T)>(to + i * sizeof(T));
                        VOLOPS_UNROLL
                        for (int v = 0; v < kGroup; ++v)
                          store_rounded<T>(to + (i + v * kLanes<float>)*sizeof(T), sums(v) + 0.f);
                      });
    }
  }

 private:
  // Offsets count from a window's first real voxel, but codes must be alike in all windows.
  void find_shifts(Range outputs) {
    const MaxPoolRule& rule = job_.rule;
    shifts_.assign(outputs.size() * length_, 0);
    for (int64_t row = 0; row < outputs.size(); ++row) {
      const int64_t shift = skipped_taps(rule.axis[1], outputs.first + row) * rule.radix(1);
      uint8_t* const to = &shifts_[row * length_];
      if (shift) memset(to, shift, length_);
      for (int64_t o = 0; o < rule.axis[2].pad; ++o)
        memset(to + o * channels_, shift + skipped_taps(rule.axis[2], o), channels_);
    }
  }

  const char* read_densely(int64_t od, Range rows, Buffer& dense) {
    const int64_t bytes = length_ * sizeof(T);
    if (grad_.dense({0, grad_.size(2)})) return grad_.at(od, rows.first, 0).data;
    const Rows from = grad_.read(od, rows, {0, grad_.size(2)}, packed_);
    char* const to = dense.rows(1, rows.size() * bytes).data;
    for (int64_t row = 0; row < rows.size(); ++row) copy_bytes(to + row * bytes, from[row], bytes);
    return to;
  }

  void route_d(int64_t volume, int64_t d, Range rows, Shares to) {
    const WindowAxis& axis = job_.rule.axis[0];
    const int64_t radix = job_.rule.radix(0), plane = job_.target.stride[D];
    Reader readers[kMostTaps];
    int count = 0;
    for (int64_t t = 0, od = d + axis.pad; t < axis.kernel; ++t, od -= axis.dilation) {
      if (od < 0 || od >= axis.out) continue;
      readers[count] = {read_densely(od, rows, dense_[count]),
                        job_.offsets.data + (volume * axis.out + od) * plane + rows.first * length_,
                        uint8_t((t - skipped_taps(axis, od)) * radix + kFirstCode)};
      ++count;
    }
    pass<T>(readers, count, radix, rows.size() * length_,
            [to, shifts = shifts_.data(), newest = readers[0]](int64_t i, const auto& sums,
                                                               Codes rest) VOLOPS_INLINE_LAMBDA {
              fetch_ahead<kStep * sizeof(T)>(newest.sums + i * sizeof(T));
              fetch_ahead(newest.codes + i);
              to(i, sums, rest + load<Codes>(shifts + i));
            });
  }

  const MaxPoolJob& job_;
  Volumes grad_, target_;
  int64_t channels_, length_;
  Range rows_{};
  std::vector<uint8_t> shifts_;
  Shares plane_, band_;  // after the passes along D and along H
  Buffer plane_buffer_, band_buffer_, packed_, dense_[kMostTaps];
};

}  // namespace

// Asks for a vector of any instruction set, so that all of them choose alike.
Verdict supports(const MaxPoolJob& job) {
  const auto is_small = [](const WindowAxis& axis) {
    return axis.kind == WindowAxis::kPool && axis.stride == 1 && axis.kernel <= kMostTaps &&
           axis.in >= axis.extent() && axis.out == axis.in;
  };
  const WindowAxis* const axis = job.rule.axis;
  const int64_t row = job.target.stride[H];
  return needs(is_small(axis[0]) && is_small(axis[1]) && is_small(axis[2]),
               "windows of up to 3 that keep the size") &
         needs(job.target.stride[D] >= 32 && double(row) * double(axis[1].extent()) <= 1 << 17,
               "planes of 32 elements or more, and rows that fit in the cache");
}

void run(Context& context, const MaxPoolJob& job) {
  constexpr int64_t kBandLength = 8192;
  const Volumes target(job.target, job.dtype.bytes, job.channels_last);
  const int64_t depth = target.size(0), height = target.size(1),
                shared_rows = job.rule.axis[1].extent() - 1,
                least_rows = greater(ceil_div(kBandLength, job.target.stride[H]), 4 * shared_rows),
                bands = greater<int64_t>(height / least_rows, 1);
  with_model_float(job.dtype, [&](auto value) {
    parallel(context, target.count() * bands * depth, job.target.numel(),
             [&](int64_t first, int64_t end) {
               SeparableBackward<decltype(value)> route(job, ceil_div(height, bands));
               for_each_group(first, end, depth, [&](int64_t group, Range planes) {
                 const int64_t band = group % bands;
                 route(group / bands, {height * band / bands, height * (band + 1) / bands}, planes);
               });
             });
  });
}

}  // namespace volops::VOLOPS_ISA::max_pool_backward::separable
