#include "cpu/conv/winograd_tiles.h"

namespace volops::VOLOPS_ISA::conv::winograd {

Tiles::Tiles(const ConvJob& job, const Plan& plan, int64_t sources, int64_t targets)
    : d(*plan.transforms[0]), h(*plan.transforms[1]), w(*plan.transforms[2]), job_(job) {
  const Patch largest = plan.patches[0];
  const int64_t* const size = largest.size;
  plane_ = spread(greater(sources * size[0] * h.inputs(size[1]) * w.inputs(size[2]),
                          targets * largest.places() * h.outputs * w.outputs));
  row_ = spread(w.inputs(size[2]));
}

Patch Tiles::inputs_of(const Patch& patch) const {
  const Transform* const transforms[] = {&d, &h, &w};
  Patch box;
  for (int a = 0; a < 3; ++a) {
    box.first[a] = patch.first[a] * transforms[a]->step - job_.axes[a].padding;
    box.size[a] = transforms[a]->inputs(patch.size[a]);
  }
  return box;
}

void Tiles::read(const ChannelBlock* blocks, int64_t count, const Patch& patch,
                 float* scratch) const {
  const auto [first, size] = inputs_of(patch);
  float* to = scratch;
  for (int64_t block = 0; block < count; ++block) {
    for (int64_t tile = 0; tile < patch.size[0]; ++tile) {
      for (int64_t row = 0; row < size[1]; ++row, to += size[2] * kVoxel)
        read_rows(blocks[block], first[0] + tile * d.step, first[1] + row, first[2], size[2],
                  rows_in(scratch), to);
    }
  }
}

// Transforms the rows from (z, y, x) on along D. Inside the volume they need not be copied first.
void Tiles::read_rows(const ChannelBlock& block, int64_t z, int64_t y, int64_t x, int64_t width,
                      float* rows, float* to) const {
  const auto& [along_d, along_h, along_w] = job_.axes;
  if (!block.is_padded || z < 0 || z + d.points > along_d.in || y < 0 || y >= along_h.in) {
    for (int k = 0; k < d.points; ++k)
      read_row(block, job_.axes, z + k, y, x, width, rows + k * row_);
    return d.of_inputs(rows, {row_}, to, {plane_}, 1, width);
  }
  Range inside{};
  for (int k = 0; k < d.points; ++k) inside = zero_outside(along_w, x, width, to + k * plane_);
  const int64_t first = (z * along_h.in + y) * along_w.in + x + inside.first;
  d.of_source(block.activation, block.data + first * kVoxel, along_h.in * along_w.in * kVoxel,
              to + inside.first * kVoxel, plane_, inside.size());
}

void Tiles::to_points(int plane, int64_t blocks, const Patch& patch, float* scratch, float* points,
                      int64_t stride) const {
  const auto [depth, height, tiles] = patch.size;
  const int64_t width = w.inputs(tiles), row = width * kVoxel;
  const float* from = scratch + plane * plane_;
  for (int64_t slice = 0; slice < blocks * depth; ++slice, from += h.inputs(height) * row) {
    for (int64_t line = 0; line < height; ++line, points += tiles * kVoxel) {
      h.of_inputs(from + line * h.step * row, {row}, rows_in(scratch), {row_}, 1, width);
      w.of_inputs(rows_in(scratch), {kVoxel, w.step * kVoxel, row_}, points,
                  {stride, kVoxel, w.points * stride}, h.points, tiles);
    }
  }
}

void Tiles::from_points(int plane, int64_t blocks, const Patch& patch, float* scratch,
                        const float* points, int64_t stride) const {
  const auto [depth, height, tiles] = patch.size;
  const int64_t width = tiles * w.outputs, row = width * kVoxel;
  float* to = scratch + plane * plane_;
  for (int64_t line = 0; line < blocks * depth * height; ++line, to += h.outputs * row) {
    const float* const from = points + line * tiles * kVoxel;
    if (h.points == 6 && w.points == 6) {
      of_six_by_six_products(from, stride, to, row, tiles);
    } else {
      w.of_products(from, {stride, kVoxel, w.points * stride}, rows_in(scratch),
                    {kVoxel, w.outputs * kVoxel, row_}, h.points, tiles);
      h.of_products(rows_in(scratch), {row_}, to, {row}, 1, width);
    }
  }
}

void Tiles::write(const Task& task, const Patch& patch, float* scratch) const {
  const int64_t width = patch.size[2] * w.outputs, x = patch.first[2] * w.outputs,
                count = lesser(width, job_.axes[2].out - x);
  const float* from = scratch;
  for (int64_t block = task.blocks.first; block < task.blocks.end; ++block) {
    for (int64_t tile = 0; tile < patch.size[0]; ++tile) {
      for (int64_t row = 0; row < patch.size[1] * h.outputs; ++row, from += width * kVoxel) {
        const int64_t z = (patch.first[0] + tile) * d.outputs, y = patch.first[1] * h.outputs + row;
        if (y >= job_.axes[1].out) continue;
        d.of_products(from, {plane_}, rows_in(scratch), {row_}, 1, count);
        for (int k = 0; k < d.outputs && z + k < job_.axes[0].out; ++k)
          task.write(block, job_.target_voxel(z + k, y, x), count, rows_in(scratch) + k * row_);
      }
    }
  }
}

}  // namespace volops::VOLOPS_ISA::conv::winograd
