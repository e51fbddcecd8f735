// Rows of elements: the unit that every pass reads and writes. A row holds W voxels of one channel,
// or of all channels in channels-last.
#pragma once

#include <memory>

#include "cpu/simd/vector.h"
#include "kernels.h"

namespace volops::VOLOPS_ISA {

// At least one whole vector can be read at the start of each row, even a shorter one.
struct Rows {
  char* data;
  int64_t pitch;  // in bytes

  char* operator[](int64_t row) const { return data + row * pitch; }
  Rows from(int64_t row) const { return {(*this)[row], pitch}; }
};

// Scratch memory that grows on demand and does not keep its contents.
class Buffer {
 public:
  Rows rows(int64_t count, int64_t row_bytes) {
    const int64_t pitch = greater<int64_t>(row_bytes, kVectorBytes),
                  needed = count * pitch / sizeof(Line) + 1;
    if (needed > capacity_) {
      lines_.reset(new Line[needed]());  // stray subnormals in idle lanes would slow every sum
      capacity_ = needed;
    }
    return {reinterpret_cast<char*>(lines_.get()), pitch};
  }

 private:
  struct alignas(64) Line {
    char bytes[64];
  };
  std::unique_ptr<Line[]> lines_;
  int64_t capacity_ = 0;
};

// A view as a list of volumes: N * C with one channel per voxel, or N with C channels.
class Volumes {
 public:
  Volumes(const View& view, int bytes, bool interleaved);

  int64_t count() const { return view_.size[N] * view_.size[C] / channels_; }
  int64_t channels() const { return channels_; }
  int64_t voxel_bytes() const { return channels_ * bytes_; }
  int64_t size(int axis) const { return view_.size[D + axis]; }
  // Moves to a volume, to which the functions below refer.
  void seek(int64_t volume);
  int64_t n() const { return n_; }
  int64_t c() const { return c_; }

  bool adjacent() const { return adjacent_; }

  // Whether consecutive rows over this range follow each other with no gap.
  bool dense(Range w) const {
    return adjacent_ && w.size() == size(2) && view_.stride[H] == w.size() * channels_;
  }
  Rows at(int64_t d, int64_t h, int64_t w) const {
    return {view_.data + view_.offset(n_, c_, d, h, w) * bytes_, view_.stride[H] * bytes_};
  }

  // The rows in place if their voxels are adjacent, else packed into `buffer`.
  Rows read(int64_t d, Range h, Range w, Buffer& buffer) const;
  // Where to compute rows: in place if whole vectors fit, else in `buffer`. Then call commit().
  Rows open(int64_t d, Range h, Range w, Buffer& buffer) const;
  void commit(int64_t d, Range h, Range w, Rows rows) const;
  // Like commit(), for rows of unsigned integers that are `from_bytes` wide.
  void commit_resized(int64_t d, Range h, Range w, Rows rows, int from_bytes, Buffer& buffer) const;

 private:
  // Whether each channel has a plane of its own, whose rows over this range have no gaps.
  bool planar(Range w) const {
    return channels_ > 1 && view_.stride[W] == 1 && view_.stride[H] == w.size();
  }
  // Writes interleaved rows as one set of rows for each channel.
  void separate(Rows rows, Range h, Range w, int bytes, Rows to, int64_t channel_step) const;
  void resize(Rows target, Range h, Range w, Rows rows, int from_bytes) const;

  View view_;
  int bytes_;
  int64_t channels_, n_ = 0, c_ = 0;
  bool adjacent_;
  const char* end_;
};

// Swaps rows and columns of a matrix whose elements are `bytes` wide.
void transpose(Rows from, Rows to, int64_t rows, int64_t columns, int64_t bytes);

inline bool is_summed_in_place(Dtype dtype) { return dtype.floating() && dtype.bytes > 2; }

// Convert to and from the type that sums run in.
void promote_row(Dtype, const char* from, char* to, int64_t length);
void round_row(Dtype, const char* from, char* to, int64_t length);

// From float32 to float64, or back.
void convert_rows(Rows from, Rows to, bool widens, int64_t rows, int64_t length);

// Reads rows in the type that sums run in.
class SumReader {
 public:
  Rows read(const Volumes& volumes, Dtype dtype, int64_t d, Range h, Range w);

  // Long sums may run in a wider type than the dtype's own.
  template <class Real>
  Rows read_as(const Volumes& volumes, Dtype dtype, int64_t d, Range h, Range w) {
    const Rows rows = read(volumes, dtype, d, h, w);
    if (dtype.sum_bytes() == sizeof(Real)) return rows;
    const int64_t length = w.size() * volumes.channels();
    const Rows wide = widened_.rows(h.size(), length * sizeof(Real));
    convert_rows(rows, wide, true, h.size(), length);
    return wide;
  }

 private:
  Buffer packed_, promoted_, widened_;
};

}  // namespace volops::VOLOPS_ISA
