#include "cpu/rows.h"

#include <algorithm>
#include <utility>

namespace volops::VOLOPS_ISA {
namespace {

VOLOPS_INLINE void copy_bytes(char* to, const char* from, int64_t bytes) {
  const auto both_ends = [&](auto word) {
    using Word = decltype(word);
    store(to, load<Word>(from));
    store(to + bytes - sizeof(Word), load<Word>(from + bytes - sizeof(Word)));
  };
  if (bytes > 32) return void(memcpy(to, from, bytes));
  if (bytes >= 16) return both_ends(Vector<int8_t, 16>{});
  if (bytes >= 8) return both_ends(uint64_t{});
  if (bytes >= 4) return both_ends(uint32_t{});
  if (bytes >= 2) return both_ends(uint16_t{});
  *to = *from;
}

template <class To, class From>
void copy_strided(To* __restrict to, int64_t to_step, const From* __restrict from,
                  int64_t from_step, int64_t count) {
  if (to_step == 1 && from_step == 0) {
    std::fill_n(to, count, To(*from));
  } else if (to_step == 1 && from_step == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = To(from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * to_step] = To(from[i * from_step]);
  }
}

template <int Half, class V, size_t... I>
VOLOPS_INLINE V interleave(V a, V b, std::index_sequence<I...>) {
  constexpr int n = sizeof...(I);
  return __builtin_shufflevector(a, b, (Half * n / 2 + I / 2 + I % 2 * n)...);
}

template <class T>
void transpose_squares(Rows from, Rows to, int64_t rows, int64_t columns) {
  constexpr int n = kBlockBytes / sizeof(T);
  using Block = Vector<T, n>;
  for_each_vector<n>(rows, [=](int64_t row) {
    for_each_vector<n>(columns, [=](int64_t column) {
      Block square[n], mixed[n];
      VOLOPS_UNROLL
      for (int i = 0; i < n; ++i) square[i] = load<Block>(from[row + i] + column * sizeof(T));
      VOLOPS_UNROLL
      for (int round = 0; round < __builtin_ctz(n); ++round) {
        VOLOPS_UNROLL
        for (int i = 0; i < n / 2; ++i) {
          mixed[2 * i] = interleave<0>(square[i], square[i + n / 2], std::make_index_sequence<n>{});
          mixed[2 * i + 1] =
              interleave<1>(square[i], square[i + n / 2], std::make_index_sequence<n>{});
        }
        VOLOPS_UNROLL
        for (int i = 0; i < n; ++i) square[i] = mixed[i];
      }
      VOLOPS_UNROLL
      for (int i = 0; i < n; ++i) store(to[column + i] + row * sizeof(T), square[i]);
    });
  });
}

}  // namespace

void transpose(Rows from, Rows to, int64_t rows, int64_t columns, int64_t bytes) {
  if (8 % bytes == 0 && lesser(rows, columns) * bytes >= kBlockBytes) {
    return with_width(
        bytes, [&](auto word) { transpose_squares<decltype(word)>(from, to, rows, columns); });
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      copy_bytes(to[column] + row * bytes, from[row] + column * bytes, bytes);
  }
}

Volumes::Volumes(const View& view, int bytes, bool interleaved)
    : view_(view),
      bytes_(bytes),
      lanes_(interleaved ? view.size[C] : 1),
      end_(view.data + view.reach() * bytes) {
  adjacent_ =
      (lanes_ == 1 || view.stride[C] == 1) && (view.size[W] == 1 || view.stride[W] == lanes_);
}

void Volumes::seek(int64_t volume) {
  n_ = volume * lanes_ / view_.size[C];
  c_ = volume * lanes_ % view_.size[C];
}

Rows Volumes::read(int64_t d, Range h, Range w, Buffer& buffer) const {
  const Rows source = at(d, h.first, w.first);
  const int64_t row_bytes = w.size() * voxel_bytes();
  if (adjacent_ && end_ - source[h.size() - 1] >= kVectorBytes) return source;
  // Gradients of sums are broadcasts: one packed row stands for all.
  const int64_t distinct = source.pitch == 0 ? 1 : h.size();
  const Rows packed = buffer.rows(distinct, row_bytes);
  const int64_t lane_step = view_.stride[C], voxel_step = view_.stride[W];
  with_width(bytes_, [&](auto word) {
    using T = decltype(word);
    for (int64_t row = 0; row < distinct; ++row) {
      T* to = reinterpret_cast<T*>(packed[row]);
      const T* from = reinterpret_cast<const T*>(source[row]);
      if (lanes_ == 1 || voxel_step == lane_step * lanes_) {
        copy_strided(to, 1, from, lanes_ == 1 ? voxel_step : lane_step, w.size() * lanes_);
      } else if (voxel_step == 1 && lane_step != 1) {
        transpose({source[row], lane_step * bytes_}, {packed[row], voxel_bytes()}, lanes_, w.size(),
                  bytes_);
      } else if (lane_step == 1) {
        transpose({source[row], voxel_step * bytes_}, {packed[row], 0}, w.size(), 1, voxel_bytes());
      } else {
        for (int64_t i = 0; i < w.size(); ++i)
          copy_strided(to + i * lanes_, 1, from + i * voxel_step, lane_step, lanes_);
      }
    }
  });
  return {packed.data, source.pitch == 0 ? 0 : packed.pitch};
}

Rows Volumes::open(int64_t d, Range h, Range w, Buffer& buffer) const {
  const int64_t row_bytes = w.size() * voxel_bytes();
  return adjacent_ && row_bytes >= kVectorBytes ? at(d, h.first, w.first)
                                                : buffer.rows(h.size(), row_bytes);
}

void Volumes::commit(int64_t d, Range h, Range w, Rows rows) const {
  const Rows target = at(d, h.first, w.first);
  if (rows.data == target.data) return;
  if (!adjacent_) return commit_resized(d, h, w, rows, bytes_);
  const int64_t row_bytes = w.size() * voxel_bytes();
  for (int64_t row = 0; row < h.size(); ++row) copy_bytes(target[row], rows[row], row_bytes);
}

void Volumes::commit_resized(int64_t d, Range h, Range w, Rows rows, int from_bytes) const {
  const Rows target = at(d, h.first, w.first);
  const int64_t length = w.size() * lanes_;
  const bool flat =
      adjacent_ && rows.pitch == length * from_bytes && target.pitch == length * bytes_;
  with_width(bytes_, [&](auto to) {
    with_width(from_bytes, [&](auto from) {
      for (int64_t row = 0; row < (flat ? 1 : h.size()); ++row) {
        copy_strided(reinterpret_cast<decltype(to)*>(target[row]), adjacent_ ? 1 : view_.stride[W],
                     reinterpret_cast<const decltype(from)*>(rows[row]), 1,
                     flat ? length * h.size() : length);
      }
    });
  });
}

void widen_row(Dtype half, const char* from, float* to, int64_t length) {
  const uint16_t* bits = reinterpret_cast<const uint16_t*>(from);
  const bool brain = half.kind == Dtype::kBFloat;
#ifdef __AVX2__
  if (length >= kLanes<float>) {
    return for_each_vector<kLanes<float>>(length, [=](int64_t i) {
      const __m128i v = load<__m128i>(bits + i);
      store(to + i,
            brain ? __m256(_mm256_slli_epi32(_mm256_cvtepu16_epi32(v), 16)) : _mm256_cvtph_ps(v));
    });
  }
#endif
  for (int64_t i = 0; i < length; ++i)
    to[i] = brain ? widen(BFloat16{bits[i]}) : widen(Float16{bits[i]});
}

void narrow_row(Dtype half, const float* from, char* to, int64_t length) {
  uint16_t* bits = reinterpret_cast<uint16_t*>(to);
  const bool brain = half.kind == Dtype::kBFloat;
#ifdef __AVX2__
  if (length >= kLanes<float>) {
    return for_each_vector<kLanes<float>>(length, [=](int64_t i) {
      using Words = Vector<uint32_t>;
      const auto x = load<Vector<float>>(from + i);
      const Words words = choose(x != x, Words{} + 0x7fc00000, Words(x));
      const __m256i high = __m256i((words + 0x7fff + (words >> 16 & 1)) >> 16);
      store(bits + i, brain ? _mm_packus_epi32(_mm256_castsi256_si128(high),
                                               _mm256_extracti128_si256(high, 1))
                            : _mm256_cvtps_ph(__m256(words), _MM_FROUND_TO_NEAREST_INT));
    });
  }
#endif
  for (int64_t i = 0; i < length; ++i)
    bits[i] = brain ? narrow<BFloat16>(from[i]).bits : narrow<Float16>(from[i]).bits;
}

Rows SumReader::read(const Volumes& volumes, Dtype dtype, int64_t d, Range h, Range w) {
  const Rows source = volumes.read(d, h, w, packed_);
  if (dtype.bytes > 2) return source;
  const int64_t length = w.size() * volumes.lanes();
  const Rows wide = widened_.rows(h.size(), length * sizeof(float));
  const bool flat = source.pitch == 2 * length && wide.pitch == 4 * length;
  for (int64_t row = 0; row < (flat ? 1 : h.size()); ++row) {
    widen_row(dtype, source[row], reinterpret_cast<float*>(wide[row]),
              flat ? length * h.size() : length);
  }
  return wide;
}

}  // namespace volops::VOLOPS_ISA
