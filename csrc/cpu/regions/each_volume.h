// The region kernels take one volume at a time, with adjacent voxels along W.
#pragma once

#include <atomic>
#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::regions {

// Threads share out the volumes if there are many, and otherwise the work within each.
class Threads {
 public:
  Threads(Context& context, int64_t voxels, bool alone)
      : context_(context), voxels_(voxels), alone_(alone) {}

  int size() const { return alone_ ? 1 : context_.threads(); }

  // Once for each worker. A large volume's is on huge pages, and is not cleared.
  char* room(int64_t bytes, Buffer& own) const {
    return alone_ ? own.rows(1, bytes).data : static_cast<char*>(context_.scratch(bytes));
  }

  // Calls f(first, end) on parts of [0, count), which together are a pass over the volume.
  template <class F>
  void share(int64_t count, F f) const {
    alone_ || count == 0 ? f(0, count) : parallel(context_, count, voxels_, f);
  }

  // For tasks of unlike cost. Each thread makes a worker, and calls it on the next few that are
  // left.
  template <class MakeWorker>
  void share_unevenly(int64_t count, MakeWorker make_worker) const {
    const int64_t batch = ceil_div<int64_t>(count, 8 * size());
    std::atomic<int64_t> next{0};
    share(lesser<int64_t>(size(), count), [&](int64_t, int64_t) {
      auto worker = make_worker();
      for (int64_t first; (first = next.fetch_add(batch)) < count;) {
        for (int64_t i = first; i < lesser(first + batch, count); ++i) worker(i);
      }
    });
  }

 private:
  Context& context_;
  int64_t voxels_;
  bool alone_;
};

// Each thread makes a worker, and calls it with the number of a volume and the threads for that.
template <class MakeWorker>
void for_each_volume(Context& context, const View& view, MakeWorker make_worker) {
  constexpr int64_t kVoxelsWorthSharing = 1 << 17;
  const int64_t volumes = view.size[N] * view.size[C];
  const bool alone = view.voxels() < kVoxelsWorthSharing;
  const auto work = [&](int64_t first, int64_t end) {
    auto worker = make_worker();
    for (int64_t volume = first; volume < end; ++volume)
      worker(volume, Threads(context, view.voxels(), alone));
  };
  alone ? parallel(context, volumes, 4 * view.numel(), work) : work(0, volumes);
}

inline int64_t volume_offset(const View& view, int64_t volume) {
  return volume / view.size[C] * view.stride[N] + volume % view.size[C] * view.stride[C];
}

// One volume of an operand. It is copied if its voxels along W are not adjacent, or on request if
// its rows are not.
class Operand {
 public:
  Operand(const View& view, Dtype dtype)
      : depth(view.size[D]),
        height(view.size[H]),
        width(view.size[W]),
        dtype(dtype),
        keys(dtype),
        view_(view) {}

  void seek(int64_t volume, const Threads& threads, bool wants_dense = false) {
    const int bytes = dtype.bytes;
    data_ = view_.data + volume_offset(view_, volume) * bytes;
    plane_pitch_ = view_.stride[D] * bytes;
    row_pitch_ = view_.stride[H] * bytes;
    const bool has_rows = view_.stride[W] == 1 || width == 1,
               has_gaps = (height > 1 && view_.stride[H] != width) ||
                          (depth > 1 && view_.stride[D] != height * width);
    if (has_rows && !(wants_dense && has_gaps)) return;
    char* const copy = copy_ = copy_ ? copy_ : threads.room(view_.voxels() * bytes, packed_);
    // Transposing reads whole cache lines of a volume in Fortran order.
    threads.share(height, [&](int64_t first, int64_t end) {
      for (int64_t h = first; h < end; ++h) {
        const int64_t together = view_.stride[D] == 1 ? depth : 1;
        for (int64_t d = 0; has_rows && d < depth; ++d)
          copy_bytes(copy + (d * height + h) * width * bytes, row<char>(d, h), width * bytes);
        for (int64_t d = 0; !has_rows && d < depth; d += together)
          transpose({const_cast<char*>(row<char>(d, h)), view_.stride[W] * bytes},
                    {copy + (d * height + h) * width * bytes, height * width * bytes}, width,
                    together, bytes);
      }
    });
    data_ = copy;
    row_pitch_ = width * bytes;
    plane_pitch_ = height * row_pitch_;
  }

  int64_t rows() const { return depth * height; }
  template <class T>
  const T* row(int64_t d, int64_t h) const {
    return reinterpret_cast<const T*>(data_ + d * plane_pitch_ + h * row_pitch_);
  }
  // Rows are numbered through all planes.
  template <class T>
  const T* row(int64_t number) const {
    return plane_pitch_ == height * row_pitch_ ? row<T>(0, number)
                                               : row<T>(number / height, number % height);
  }

  const int64_t depth, height, width;
  const Dtype dtype;
  const LabelKeys keys;

 private:
  const View& view_;
  const char* data_ = nullptr;
  char* copy_ = nullptr;
  int64_t plane_pitch_ = 0, row_pitch_ = 0;
  Buffer packed_;
};

// One volume of a result, dense. In channels-last it is made apart, and commit() puts it in place.
template <class T>
class Result {
 public:
  Result(const View& view, void* data) : view_(view), data_(static_cast<T*>(data)) {}

  T* open(int64_t volume) {
    if (!data_) return nullptr;
    place_ = data_ + volume_offset(view_, volume);
    return made_ = view_.stride[W] == 1
                       ? place_
                       : reinterpret_cast<T*>(apart_.rows(1, view_.voxels() * sizeof(T)).data);
  }

  void commit(const Threads& threads) const {
    if (made_ == place_) return;
    threads.share(view_.voxels(), [&](int64_t first, int64_t end) {
      for (int64_t i = first; i < end; ++i) place_[i * view_.stride[W]] = made_[i];
    });
  }

 private:
  const View& view_;
  T *data_, *place_ = nullptr, *made_ = nullptr;
  Buffer apart_;
};

// Calls f(range, key) for each run of one label in a row, the background's too.
template <class Word, class F>
VOLOPS_INLINE void for_each_run(const Word* row, int64_t width, const LabelKeys keys, F f) {
  using V = Vector<Word>;
  constexpr int kCount = kLanes<Word>;
  int64_t start = 0;
  const auto finish = [&](int64_t end) VOLOPS_INLINE_LAMBDA {
    f(Range{start, end}, keys.of<Word>(row[start]));
    start = end;
  };
  for (int64_t w = 1; width <= kCount && w < width; ++w) {
    if (keys.of<Word>(row[w]) != keys.of<Word>(row[w - 1])) finish(w);
  }
  for (int64_t next = 1; width > kCount && next < width; next += kCount) {
    const int64_t w = lesser(next, width - kCount);
    const V own = load<V>(row + w), before = load<V>(row + w - 1);
    if (!any(own ^ before)) continue;
    for (uint32_t changes = lane_bits(keys.of<Word>(own) != keys.of<Word>(before)) >> (next - w);
         changes; changes &= changes - 1)
      finish(next + __builtin_ctz(changes));
  }
  finish(width);
}

// For kernels that are not worth a copy for each width of label.
struct LabelRun {
  Range voxels;
  uint64_t key;
};

inline void list_runs(const Operand& labels, int64_t row, std::vector<LabelRun>& runs) {
  runs.clear();
  with_width(labels.dtype.bytes, [&](auto word) {
    for_each_run(labels.row<decltype(word)>(row), labels.width, labels.keys,
                 [&](Range voxels, uint64_t key) { runs.push_back({voxels, key}); });
  });
}

}  // namespace volops::VOLOPS_ISA::regions
