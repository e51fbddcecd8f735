#include "cpu/common/rows.h"

#include <algorithm>
#include <limits>

#include "cpu/common/prefetch.h"

namespace volops::VOLOPS_ISA {
namespace {

template <class F>
void with_widths(int first, int second, F f) {
  with_width(first, [&](auto a) { with_width(second, [&](auto b) { f(a, b); }); });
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

// Copies unsigned integers to ones of another width, `to_step` elements apart.
void resize_rows(Rows from, int from_bytes, Rows to, int to_bytes, int64_t to_step, int64_t rows,
                 int64_t length) {
  if (to_step == 1 && from.pitch == length * from_bytes && to.pitch == length * to_bytes)
    length *= std::exchange(rows, 1);
  with_widths(to_bytes, from_bytes, [&](auto to_word, auto from_word) {
    for (int64_t row = 0; row < rows; ++row) {
      copy_strided(reinterpret_cast<decltype(to_word)*>(to[row]), to_step,
                   reinterpret_cast<const decltype(from_word)*>(from[row]), 1, length);
    }
  });
}

// Transposes `Squares` squares of one block a side at once, which lie below each other.
template <class T, int Squares>
void transpose_squares(Rows from, Rows to, int64_t rows, int64_t columns) {
  constexpr int n = kBlockBytes / sizeof(T);
  constexpr std::make_index_sequence<n * Squares> kAll;
  using V = Vector<T, n * Squares>;
  for_each_vector<n * Squares>(rows, [=](int64_t row) VOLOPS_INLINE_LAMBDA {
    for_each_vector<n>(columns, [=](int64_t column) VOLOPS_INLINE_LAMBDA {
      V square[n], mixed[n];
      VOLOPS_UNROLL
      for (int i = 0; i < n; ++i) {
        const char* first = from[row + i] + column * sizeof(T);
        if constexpr (Squares == 1) {
          square[i] = load<V>(first);
        } else {
          square[i] = V(load_blocks(first, first + n * from.pitch));
        }
      }
      VOLOPS_UNROLL
      for (int round = 0; round < __builtin_ctz(n); ++round) {
        VOLOPS_UNROLL
        for (int i = 0; i < n / 2; ++i) {
          mixed[2 * i] = interleave<0, n>(square[i], square[i + n / 2], kAll);
          mixed[2 * i + 1] = interleave<1, n>(square[i], square[i + n / 2], kAll);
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
  if (8 % bytes == 0) {
    return with_width(bytes, [&](auto word) {
      using T = decltype(word);
      if (lesser(rows, columns) * bytes >= kBlockBytes)
        return (rows >= kLanes<T> ? transpose_squares<T, kBlocks>
                                  : transpose_squares<T, 1>)(from, to, rows, columns);
      const auto move = [=](int64_t row, int64_t column) {
        store(to[column] + row * sizeof(T), load<T>(from[row] + column * sizeof(T)));
      };
      // The longer loop goes inside.
      for (int64_t i = 0; i < lesser(rows, columns); ++i) {
        for (int64_t j = 0; j < greater(rows, columns); ++j)
          rows > columns ? move(j, i) : move(i, j);
      }
    });
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      copy_bytes(to[column] + row * bytes, from[row] + column * bytes, bytes);
  }
}

Volumes::Volumes(const View& view, int bytes, bool interleaved)
    : view_(view),
      bytes_(bytes),
      channels_(interleaved ? view.size[C] : 1),
      end_(view.data + view.reach() * bytes) {
  adjacent_ =
      (channels_ == 1 || view.stride[C] == 1) && (view.size[W] == 1 || view.stride[W] == channels_);
}

void Volumes::seek(int64_t volume) {
  n_ = volume * channels_ / view_.size[C];
  c_ = volume * channels_ % view_.size[C];
}

Rows Volumes::read(int64_t d, Range h, Range w, Buffer& buffer) const {
  const Rows source = at(d, h.first, w.first);
  const int64_t row_bytes = w.size() * voxel_bytes();
  if (adjacent_ && end_ - source[h.size() - 1] >= kVectorBytes) return source;
  // Gradients of sums are broadcasts: one packed row stands for all.
  const int64_t distinct = source.pitch == 0 ? 1 : h.size();
  const Rows packed = buffer.rows(distinct, row_bytes);
  const int64_t channel_step = view_.stride[C], voxel_step = view_.stride[W];
  if (planar(w) && packed.pitch == row_bytes) {
    transpose({source.data, channel_step * bytes_}, {packed.data, voxel_bytes()}, channels_,
              h.size() * w.size(), bytes_);
    return packed;
  }
  with_width(bytes_, [&](auto word) {
    using T = decltype(word);
    for (int64_t row = 0; row < distinct; ++row) {
      T* to = reinterpret_cast<T*>(packed[row]);
      const T* from = reinterpret_cast<const T*>(source[row]);
      if (channels_ == 1 || voxel_step == channel_step * channels_) {
        copy_strided(to, 1, from, channels_ == 1 ? voxel_step : channel_step, w.size() * channels_);
      } else if (voxel_step == 1 && channel_step != 1) {
        transpose({source[row], channel_step * bytes_}, {packed[row], voxel_bytes()}, channels_,
                  w.size(), bytes_);
      } else if (channel_step == 1) {
        transpose({source[row], voxel_step * bytes_}, {packed[row], 0}, w.size(), 1, voxel_bytes());
      } else {
        for (int64_t i = 0; i < w.size(); ++i)
          copy_strided(to + i * channels_, 1, from + i * voxel_step, channel_step, channels_);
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
  if (channels_ > 1 && !adjacent_) return separate(rows, h, w, bytes_, target, view_.stride[C]);
  if (!adjacent_) return resize(target, h, w, rows, bytes_);
  const int64_t row_bytes = w.size() * voxel_bytes();
  for (int64_t row = 0; row < h.size(); ++row) copy_bytes(target[row], rows[row], row_bytes);
}

void Volumes::commit_resized(int64_t d, Range h, Range w, Rows rows, int from_bytes,
                             Buffer& buffer) const {
  const Rows target = at(d, h.first, w.first);
  if (from_bytes == bytes_) return commit(d, h, w, rows);
  if (channels_ == 1 || adjacent_) return resize(target, h, w, rows, from_bytes);
  // Narrow elements would not fill the squares of a transposition.
  const int64_t voxels = h.size() * w.size();
  const Rows planes = buffer.rows(channels_, voxels * from_bytes);
  separate(rows, h, w, from_bytes, {planes.data, w.size() * from_bytes}, planes.pitch / from_bytes);
  for (int64_t channel = 0; channel < channels_; ++channel) {
    resize_rows({planes[channel], w.size() * from_bytes}, from_bytes,
                {target.data + channel * view_.stride[C] * bytes_, target.pitch}, bytes_, 1,
                h.size(), w.size());
  }
}

void Volumes::separate(Rows rows, Range h, Range w, int bytes, Rows to,
                       int64_t channel_step) const {
  const bool flat = rows.pitch == w.size() * channels_ * bytes && to.pitch == w.size() * bytes;
  for (int64_t row = 0; row < (flat ? 1 : h.size()); ++row)
    transpose({rows[row], channels_ * bytes}, {to[row], channel_step * bytes},
              flat ? h.size() * w.size() : w.size(), channels_, bytes);
}

void Volumes::resize(Rows target, Range h, Range w, Rows rows, int from_bytes) const {
  resize_rows(rows, from_bytes, target, bytes_, adjacent_ ? 1 : view_.stride[W], h.size(),
              w.size() * channels_);
}

void promote_row(Dtype dtype, const char* from, char* to, int64_t length) {
  with_number(dtype, [=](auto value) {
    using T = decltype(value);
    Sum<T>* __restrict const sums = reinterpret_cast<Sum<T>*>(to);
    if constexpr (!std::is_integral_v<T>) {
      if (length >= kLanes<Sum<T>>)
        return for_each_vector<kLanes<Sum<T>>>(length, [=](int64_t i) {
          fetch_ahead(from + i * sizeof(T));
          store(sums + i, load_promoted<T>(from + i * sizeof(T)));
        });
    }
    for (int64_t i = 0; i < length; ++i) sums[i] = promote(reinterpret_cast<const T*>(from)[i]);
  });
}

void convert_rows(Rows from, Rows to, bool widens, int64_t rows, int64_t length) {
  const auto convert = [&](auto source, auto target) {
    for (int64_t row = 0; row < rows; ++row) {
      copy_strided(reinterpret_cast<decltype(target)*>(to[row]), 1,
                   reinterpret_cast<const decltype(source)*>(from[row]), 1, length);
    }
  };
  widens ? convert(float{}, double{}) : convert(double{}, float{});
}

void round_row(Dtype dtype, const char* from, char* to, int64_t length) {
  with_number(dtype, [=](auto value) {
    using T = decltype(value);
    const Sum<T>* __restrict const sums = reinterpret_cast<const Sum<T>*>(from);
    if constexpr (!std::is_integral_v<T>) {
      if (length >= kLanes<Sum<T>>)
        return for_each_vector<kLanes<Sum<T>>>(length, [=](int64_t i) {
          fetch_ahead(to + i * sizeof(T));
          store_rounded<T>(to + i * sizeof(T), load<Vector<Sum<T>>>(sums + i));
        });
    } else if constexpr (sizeof(T) <= 2 && !std::is_same_v<T, bool>) {
      // Compilers do not vectorise rint(). Adding 1.5 * 2^23 leaves the rounded value in the low
      // bits.
      constexpr float kHighest = std::numeric_limits<T>::max(),
                      kLowest = std::numeric_limits<T>::min();
      for (int64_t i = 0; i < length; ++i)
        reinterpret_cast<T*>(to)[i] =
            T(bit_cast<int32_t>(clamp(sums[i], kLowest, kHighest) + 0x1.8p23f));
      return;
    }
    for (int64_t i = 0; i < length; ++i) reinterpret_cast<T*>(to)[i] = round_to<T>(sums[i]);
  });
}

Rows SumReader::read(const Volumes& volumes, Dtype dtype, int64_t d, Range h, Range w) {
  const Rows source = volumes.read(d, h, w, packed_);
  if (is_summed_in_place(dtype)) return source;
  const int64_t length = w.size() * volumes.channels();
  const Rows sums = promoted_.rows(h.size(), length * dtype.sum_bytes());
  const bool flat =
      source.pitch == length * dtype.bytes && sums.pitch == length * dtype.sum_bytes();
  for (int64_t row = 0; row < (flat ? 1 : h.size()); ++row)
    promote_row(dtype, source[row], sums[row], flat ? length * h.size() : length);
  return sums;
}

}  // namespace volops::VOLOPS_ISA
