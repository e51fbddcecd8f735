#include "cpu/common/row_plan.h"

#include <algorithm>

namespace volops::VOLOPS_ISA {

void RowPlan::build(const std::vector<int64_t>& sources, int taps, int64_t source_voxels,
                    int64_t channels, int bytes) {
  columns_.clear();
  loads_.clear();
  regular_ = true;
  pieces_.clear();
  channels_ = channels;
  bytes_ = bytes;
  voxels_ = sources.size() / taps;
  source_bytes_ = greater<int64_t>(source_voxels * channels * bytes, kVectorBytes);
  const int64_t step = kVectorBytes / bytes;
  if (channels < step) {
    const int64_t length = greater(voxels_ * channels, step);
    for (int64_t i = 0; i < length; i += step) add_column(lesser(i, length - step), sources, taps);
    return;
  }
  // A voxel of at least one vector gets columns of its own, which need no shuffles.
  regular_ = taps == 2 || taps == 3;
  columns_.reserve(voxels_ * ceil_div(channels, step));
  loads_.reserve(columns_.capacity() * taps);
  for (int64_t voxel = 0; voxel < voxels_; ++voxel) {
    const int64_t* reads = &sources[voxel * taps];
    const int count = std::find(reads, reads + taps, -1) - reads;
    regular_ &= count >= 2;
    for (int64_t i = 0; i < channels; i += step) {
      const int64_t channel = lesser(i, channels - step);
      columns_.push_back(
          {voxel * channels + channel, int(columns_.size()), int(loads_.size()), count, 0, 0});
      for (int t = 0; t < count; ++t) loads_.push_back((reads[t] * channels + channel) * bytes);
    }
  }
}

void RowPlan::add_column(int64_t position, const std::vector<int64_t>& sources, int taps) {
  const int step = kVectorBytes / bytes_;
  Column column{position, int(columns_.size()), int(loads_.size()), 0, 0, int64_t(pieces_.size())};
  int64_t element[kMostPlannedTaps][kVectorBytes];
  bool plain = true;
  for (int t = 0; t < taps; ++t) {
    int64_t* wanted = element[t];
    std::fill_n(wanted, step, -1);
    int real = 0, consecutive = 0;
    for_each_lane(column, step, [&](int i, int64_t voxel) {
      const int64_t source = sources[voxel * taps + t];
      if (source < 0) return;
      wanted[i] = position + i + (source - voxel) * channels_;
      ++real;
      consecutive += wanted[i] == wanted[0] + i;
    });
    if (real == 0) break;
    plain &= consecutive == step;
    loads_.push_back(wanted[0] * bytes_);
    ++column.taps;
  }
  if (!plain) {
    Piece pieces[kMostPlannedTaps][kBlockBytes];
    int counts[kMostPlannedTaps];
    for (int t = 0; t < column.taps; ++t)
      column.pieces = greater(column.pieces, counts[t] = add_pieces(element[t], pieces[t]));
    for (int t = 0; t < column.taps; ++t) {
      for (int p = 0; p < column.pieces; ++p)
        pieces_.push_back(p < counts[t] ? pieces[t][p] : Piece{Bytes{} - 1, {}});
    }
  }
  regular_ &= (column.taps == 2 || column.taps == 3) && column.pieces <= 2;
  columns_.push_back(column);
}

int RowPlan::add_pieces(const int64_t* element, Piece* pieces) const {
  const int per_block = kBlockBytes / bytes_;
  int count = 1;
  pieces[0] = {Bytes{} - 1, {}};
  for (int block = 0; block < kBlocks; ++block) {
    const int64_t* wanted = element + block * per_block;
    uint32_t missing = 0;
    for (int i = 0; i < per_block; ++i) missing |= uint32_t(wanted[i] >= 0) << i;
    // Each piece loads from the lowest byte still missing and takes all that it covers.
    for (int p = 0; missing; ++p) {
      if (p == count) pieces[count++] = {Bytes{} - 1, {}};
      int64_t offset = source_bytes_ - kBlockBytes;
      for (uint32_t m = missing; m; m &= m - 1)
        offset = lesser(offset, wanted[__builtin_ctz(m)] * bytes_);
      pieces[p].offset[block] = offset;
      int8_t* control = reinterpret_cast<int8_t*>(&pieces[p].control) + block * kBlockBytes;
      for (uint32_t m = missing; m; m &= m - 1) {
        const int i = __builtin_ctz(m);
        const int64_t within = wanted[i] * bytes_ - offset;
        if (within >= kBlockBytes) continue;
        for (int b = 0; b < bytes_; ++b) control[i * bytes_ + b] = int8_t(within + b);
        missing &= ~(1u << i);
      }
    }
  }
  return count;
}

}  // namespace volops::VOLOPS_ISA
