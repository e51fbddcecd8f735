// Takes a patch of tiles between a volume and Winograd's points, an axis at a time.
//
//   volume  <- along D ->  planes: [point along D][block][d][h][w][16]
//           <- along H and W ->  the points of one plane: [point][block][tile][16]
#pragma once

#include "cpu/conv/products.h"
#include "cpu/conv/winograd.h"

namespace volops::VOLOPS_ISA::conv::winograd {

// Arrays that are walked side by side must not fall into the same sets of a cache.
inline int64_t spread(int64_t voxels) { return (voxels | 1) * kVoxel; }

class Tiles {
 public:
  static constexpr int64_t kWeightScratch = (27 + 54 + 18 + 6) * kSquare;

  // The planes have room for these many blocks of inputs, or of outputs.
  Tiles(const ConvJob&, const Plan&, int64_t sources, int64_t targets);

  const Transform &d, &h, &w;

  int64_t points_in_a_plane() const { return h.points * w.points; }
  // The methods below share this scratch, which holds the planes.
  int64_t scratch_floats() const { return d.points * plane_ + Transform::kMostPoints * row_; }
  Patch inputs_of(const Patch&) const;

  void read(const ChannelBlock* blocks, int64_t count, const Patch&, float* scratch) const;
  // `stride` leads from one point to the next.
  void to_points(int plane, int64_t blocks, const Patch&, float* scratch, float* points,
                 int64_t stride) const;
  // The outputs take the place of that plane's inputs.
  void from_points(int plane, int64_t blocks, const Patch&, float* scratch, const float* points,
                   int64_t stride) const;
  void write(const Task&, const Patch&, float* scratch) const;

  // Calls f(d, h, w, square) with the weights between two blocks, for each distinct weight.
  template <class F>
  void transform_weights(int64_t source, int64_t target, float* scratch, F f) const {
    const int64_t row = job_.axes[2].taps * kSquare, plane = job_.axes[1].taps * row;
    float *const taps = scratch, *const planes = taps + 27 * kSquare,
                 *const rows = planes + 54 * kSquare, *const squares = rows + 18 * kSquare;
    gather_weights(job_, source, target, taps);
    d.of_weights(taps, {plane}, planes, {plane}, 1, plane / kVoxel);
    for (int i = 0; i < d.weights; ++i) {
      h.of_weights(planes + i * plane, {row}, rows, {row}, 1, row / kVoxel);
      for (int j = 0; j < h.weights; ++j) {
        w.of_weights(rows + j * row, {kSquare}, squares, {kSquare}, 1, kVoxel);
        for (int k = 0; k < w.weights; ++k) f(i, j, k, squares + k * kSquare);
      }
    }
  }

 private:
  void read_rows(const ChannelBlock&, int64_t z, int64_t y, int64_t x, int64_t width, float* rows,
                 float* to) const;
  // [point][w][16], between two transforms.
  float* rows_in(float* scratch) const { return scratch + d.points * plane_; }

  const ConvJob& job_;
  int64_t plane_, row_;  // strides
};

}  // namespace volops::VOLOPS_ISA::conv::winograd
