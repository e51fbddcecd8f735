// Copies a block with its border, so that each tap is a fixed offset and one load for a vector.
#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::morphology::binary {
namespace {

using Mask = Vector<uint8_t>;
constexpr int64_t kBlock[] = {16, 32, 512}, kCount = kLanes<uint8_t>;

void copy(const char* from, int64_t from_step, char* to, int64_t to_step, int64_t count) {
  if (from_step == 1 && to_step == 1) return void(memcpy(to, from, count));
  for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
}

class BinaryFilter {
 public:
  explicit BinaryFilter(const MorphologyJob& job) : job_(job) {
    const MorphologyRule& rule = job.rule;
    int64_t bytes = 1;
    for (int axis = 2; axis >= 0; --axis) {
      for (int tap = 0; tap < rule.count; ++tap)
        reach_[axis] = greater<int64_t>(reach_[axis], std::abs(rule.taps[tap][axis]));
      stride_[axis] = bytes;
      bytes *= lesser(kBlock[axis], job.source.size[D + axis]) + 2 * reach_[axis];
    }
    voxels_.resize(bytes + 2 * kCount);
    for (int tap = 0; tap < rule.count; ++tap) {
      const int8_t* steps = rule.taps[tap];
      offsets_.push_back(steps[0] * stride_[0] + steps[1] * stride_[1] + steps[2]);
    }
  }

  void operator()(int64_t n, int64_t c, const Range (&block)[3]) {
    const View &source = job_.source, &target = job_.target;
    const auto copy_of = [&](int64_t d, int64_t h, int64_t w) {
      return &voxels_[(d - block[0].first + reach_[0]) * stride_[0] +
                      (h - block[1].first + reach_[1]) * stride_[1] + w - block[2].first +
                      reach_[2]];
    };
    Range real[3];
    for (int axis = 0; axis < 3; ++axis) {
      real[axis] = {greater<int64_t>(block[axis].first - reach_[axis], 0),
                    lesser(block[axis].end + reach_[axis], source.size[D + axis])};
    }
    std::fill(voxels_.begin(), voxels_.end(), job_.rule.beyond);
    for (int64_t d = real[0].first; d < real[0].end; ++d) {
      for (int64_t h = real[1].first; h < real[1].end; ++h) {
        copy(source.data + source.offset(n, c, d, h, real[2].first), source.stride[W],
             copy_of(d, h, real[2].first), 1, real[2].size());
      }
    }
    for (int64_t d = block[0].first; d < block[0].end; ++d) {
      for (int64_t h = block[1].first; h < block[1].end; ++h) {
        char row[kBlock[2]];
        const char* const centres = copy_of(d, h, block[2].first);
        job_.rule.every ? make_row<true>(centres, block[2].size(), row)
                        : make_row<false>(centres, block[2].size(), row);
        copy(row, 1, target.data + target.offset(n, c, d, h, block[2].first), target.stride[W],
             block[2].size());
      }
    }
  }

 private:
  // A true byte need not be 1, so bitwise operations would not do.
  template <bool Every>
  void make_row(const char* centres, int64_t count, char* row) const {
    const auto fold = [](Mask a, Mask b) { return Every ? (a < b ? a : b) : (a > b ? a : b); };
    for (int64_t w = 0; w < count; w += 2 * kCount) {
      Mask low = Mask{} + uint8_t(Every), high = low;
      for (const int64_t offset : offsets_) {
        low = fold(low, load<Mask>(centres + w + offset));
        high = fold(high, load<Mask>(centres + w + kCount + offset));
      }
      store(row + w, -(low != 0));
      store(row + w + kCount, -(high != 0));
    }
  }

  const MorphologyJob& job_;
  int64_t reach_[3] = {}, stride_[3];
  std::vector<int64_t> offsets_;
  std::vector<char> voxels_;
};

}  // namespace

void run(Context& context, const MorphologyJob& job) {
  const int64_t* size = job.target.size;
  int64_t blocks[3], all = size[N] * size[C];
  for (int axis = 0; axis < 3; ++axis) all *= blocks[axis] = ceil_div(size[D + axis], kBlock[axis]);
  parallel(context, all, job.target.numel(), [&](int64_t first, int64_t end) {
    BinaryFilter stencil(job);
    for (int64_t task = first; task < end; ++task) {
      Range block[3];
      int64_t rest = task;
      for (int axis = 2; axis >= 0; rest /= blocks[axis--]) {
        const int64_t start = rest % blocks[axis] * kBlock[axis];
        block[axis] = {start, lesser(start + kBlock[axis], size[D + axis])};
      }
      stencil(rest / size[C], rest % size[C], block);
    }
  });
}

}  // namespace volops::VOLOPS_ISA::morphology::binary
