// The watershed by flooding (Meyer, 1991): the lowest voxel of the front gives its label to its
// free neighbours, which join the front. Among equals the earlier goes first. Markers are equally
// early, so their order is whatever a binary heap makes it. To give scikit-image's labels this must
// then be one heap, with the usual choices among ties, and that leaves no work for a second thread.
#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::regions::watershed {
namespace {

struct Entry {
  int64_t level;  // a float64, as an integer in the same order
  uint32_t age, voxel;

  bool operator<(const Entry& other) const { return level < other.level + (age < other.age); }
};

class Front {
 public:
  bool is_empty() const { return heap_.empty(); }

  // The voxel that is likely to come next.
  uint32_t next() const { return heap_.empty() ? 0 : heap_[0].voxel; }

  void push(Entry entry) {
    size_t hole = heap_.size();
    heap_.emplace_back();
    for (; hole && entry < heap_[(hole - 1) / 2]; hole = (hole - 1) / 2)
      heap_[hole] = heap_[(hole - 1) / 2];
    heap_[hole] = entry;
  }

  // The last entry mostly belongs near the bottom, so the hole goes there first, with no branch.
  Entry pop() {
    Entry* const heap = heap_.data();
    const size_t count = heap_.size() - 1;
    const Entry lowest = heap[0], last = heap[count];
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
      for (int line = 0; line < 2; ++line)
        prefetch(reinterpret_cast<char*>(heap), (4 * child + 3 + 4 * line) * sizeof(Entry));
      child += (child + 1 < count) & (heap[child + 1] < heap[child]);
      heap[hole] = heap[child];
    }
    for (; hole && !(heap[(hole - 1) / 2] < last); hole = (hole - 1) / 2)
      heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = last;
    heap_.pop_back();
    return lowest;
  }

 private:
  std::vector<Entry> heap_;
};

template <class T, class Label>
void flood(const WatershedJob& job, const T* image, Label* labels) {
  const View& view = job.target;
  const uint32_t voxels = uint32_t(view.numel()), height = uint32_t(view.size[H]),
                 width = uint32_t(view.size[W]);
  const MedianOrder<int64_t> in_order(kFloat64);
  const auto level = [&](uint32_t voxel) {
    return in_order(bit_cast<int64_t>(double(promote(image[voxel])) + 0.0));  // -0 is 0
  };
  std::vector<int64_t> offsets;
  for (const int64_t* step = job.steps; step < job.steps + 3 * job.neighbours; step += 3)
    offsets.push_back(view.offset<int64_t>(0, 0, step[0], step[1], step[2]));
  Front front;
  for (uint32_t voxel = 0; voxel < voxels; ++voxel) {
    if (!labels[voxel]) continue;
    job.is_free[voxel] = 0;
    front.push({level(voxel), 0, voxel});
  }
  for (uint32_t age = 0; !front.is_empty();) {
    const Entry lowest = front.pop();
    for (const int64_t offset : offsets) {
      const uint32_t ahead = uint32_t(front.next() + offset);
      prefetch(job.source.data, ahead * sizeof(T));
      prefetch(job.target.data, ahead * sizeof(Label));
      prefetch(reinterpret_cast<char*>(job.is_free), ahead);
    }
    const uint32_t h = lowest.voxel / width % height, w = lowest.voxel % width;
    for (int64_t n = 0; n < job.neighbours; ++n) {
      const uint64_t voxel = lowest.voxel + offsets[n];
      if (voxel >= voxels || !job.is_free[voxel] || uint64_t(h + job.steps[3 * n + 1]) >= height ||
          uint64_t(w + job.steps[3 * n + 2]) >= width)
        continue;
      job.is_free[voxel] = 0;
      labels[voxel] = labels[lowest.voxel];
      front.push({greater(level(uint32_t(voxel)), lowest.level), ++age, uint32_t(voxel)});
    }
  }
}

}  // namespace

void run(Context&, const WatershedJob& job) {
  with_number(job.dtype, [&](auto value) {
    with_width(job.label_bytes, [&](auto label) {
      flood(job, reinterpret_cast<const decltype(value)*>(job.source.data),
            reinterpret_cast<decltype(label)*>(job.target.data));
    });
  });
}

}  // namespace volops::VOLOPS_ISA::regions::watershed
