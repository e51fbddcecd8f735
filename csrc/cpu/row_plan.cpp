#include "cpu/row_plan.h"

namespace volops::VOLOPS_ISA {

void RowPlan::build(const std::vector<int64_t>& sources, int taps, int64_t source_voxels,
                    int64_t lanes, int bytes) {
  columns_.clear();
  taps_.clear();
  pieces_.clear();
  lanes_ = lanes;
  bytes_ = bytes;
  voxels_ = sources.size() / taps;
  source_bytes_ = greater<int64_t>(source_voxels * lanes * bytes, kVectorBytes);
  const int64_t step = kVectorBytes / bytes;
  // A voxel of at least one vector gets columns of its own, which need no shuffles.
  const int64_t stretch = lanes >= step ? lanes : greater(voxels_ * lanes, step);
  for (int64_t start = 0; start < voxels_ * lanes; start += stretch) {
    for (int64_t i = 0; i < stretch; i += step)
      add_column(start + lesser(i, stretch - step), sources, taps);
  }
}

void RowPlan::add_column(int64_t position, const std::vector<int64_t>& sources, int taps) {
  const int step = kVectorBytes / bytes_;
  const bool within_voxel = lanes_ >= step;
  Column column{position, int(taps_.size()), 0};
  for (int t = 0; t < taps; ++t) {
    int64_t element[kVectorBytes];
    bool any = false;
    for (int i = 0; i < step; ++i) element[i] = -1;
    for_each_lane(column, within_voxel ? 1 : step, [&](int i, int64_t voxel) {
      const int64_t source = sources[voxel * taps + t];
      if (source >= 0) any = true, element[i] = position + i + (source - voxel) * lanes_;
    });
    if (!any && t > 0) break;
    taps_.push_back(within_voxel && any ? Tap{element[0] * bytes_, 0} : make_tap(element));
    ++column.taps;
  }
  columns_.push_back(column);
}

RowPlan::Tap RowPlan::make_tap(const int64_t* element) {
  const int step = kVectorBytes / bytes_, per_block = kBlockBytes / bytes_;
  bool consecutive = element[0] >= 0;
  for (int i = 1; i < step; ++i) consecutive &= element[i] == element[0] + i;
  if (consecutive) return {element[0] * bytes_, 0};

  const size_t first = pieces_.size();
  pieces_.push_back({Bytes{} - 1, {}});
  for (int block = 0; block < kBlocks; ++block) {
    const int64_t* wanted = element + block * per_block;
    uint32_t missing = 0;
    for (int i = 0; i < per_block; ++i) missing |= uint32_t(wanted[i] >= 0) << i;
    // Each piece loads from the lowest byte still missing and takes all that it covers.
    for (size_t p = first; missing; ++p) {
      if (p == pieces_.size()) pieces_.push_back({Bytes{} - 1, {}});
      int64_t offset = source_bytes_ - kBlockBytes;
      for (uint32_t m = missing; m; m &= m - 1)
        offset = lesser(offset, wanted[__builtin_ctz(m)] * bytes_);
      pieces_[p].offset[block] = offset;
      int8_t* control = reinterpret_cast<int8_t*>(&pieces_[p].control) + block * kBlockBytes;
      for (uint32_t m = missing; m; m &= m - 1) {
        const int i = __builtin_ctz(m);
        const int64_t within = wanted[i] * bytes_ - offset;
        if (within >= kBlockBytes) continue;
        for (int b = 0; b < bytes_; ++b) control[i * bytes_ + b] = int8_t(within + b);
        missing &= ~(1u << i);
      }
    }
  }
  return {int64_t(first), int(pieces_.size() - first)};
}

}  // namespace volops::VOLOPS_ISA
