// Winograd convolution, nested along D, H and W (Lavin and Gray, "Fast algorithms for convolutional
// neural networks", 2016).
//
// Each tile of the input is transformed into values at a grid of points, and so are the weights.
// At each point a matrix product sums over the input channels, and a third transform turns the
// products into the tile's outputs. A tile of 4 x 4 x 4 outputs takes 216 products for each pair of
// channels, where direct sums take 1,728.
//
// A task transforms a patch of about 24 tiles along D. It then finishes one plane of points at a
// time, which fits the second cache, and leaves the results where that plane's inputs were.
#include "cpu/conv/winograd.h"

#include "cpu/conv/lookahead.h"
#include "cpu/conv/products.h"
#include "cpu/conv/winograd_transforms.h"

namespace volops::VOLOPS_ISA::conv::winograd {
namespace {

// Longer sums go in parts, since their error would grow with the channels.
constexpr int64_t kSummedBlocks = 2;

// One point's matrix product. Inputs and products are [block][tile][16], and weights are
// [target block][source block][16][16].
struct Product {
  int64_t tiles, sources, targets;
  int64_t point_stride;  // from these weights to those of the next point

  [[gnu::noinline]] void run(const float* inputs, const float* weights, float* products,
                             Lookahead& shared) const {
    Lookahead lookahead = shared;  // in registers
    const int64_t panel = sources * kSquare, block = tiles * kVoxel;
    for (int64_t target = 0; target < targets; ++target, products += block) {
      const float* const own = weights + target * panel;
      const float* coming = target + 1 < targets ? own + panel : weights + point_stride;
      for_each_row_group(tiles, [&](int64_t first, auto rows) VOLOPS_INLINE_LAMBDA {
        const float *input = inputs + first * kVoxel, *weight = own;
        do {
          const bool adds = weight != own;
          const float* const end = lesser(weight + kSummedBlocks * kSquare, own + panel);
          Sums<rows> sums;
          do {
            lookahead.fetch<2>();
            VOLOPS_UNROLL
            for (int c = 0; c < kVoxel; ++c) {
              if (c % 4 == 3) __builtin_prefetch(std::exchange(coming, coming + kVoxel), 0, 2);
              sums.add(weight + c * kVoxel, [&](int row) { return input[row * kVoxel + c]; });
            }
            input += block;
          } while ((weight += kSquare) != end);
          sums.store_to([&](int row) { return products + (first + row) * kVoxel; }, adds);
        } while (weight != own + panel);
      });
    }
    shared = lookahead;
  }
};

// Arrays that are walked side by side must not fall into the same sets of a cache.
int64_t spread(int64_t voxels) { return (voxels | 1) * kVoxel; }

class Convolution {
 public:
  Convolution(const ConvJob& job, const Plan& plan)
      : job_(job),
        sources_(job.sources.count),
        targets_(job.targets.count),
        d_(*plan.transforms[0]),
        h_(*plan.transforms[1]),
        w_(*plan.transforms[2]),
        patches_(plan.patches) {
    const int64_t* const size = patches_.size;
    const int64_t tiles = patches_[0].places();
    plane_ = spread(greater(sources_ * size[0] * h_.inputs(size[1]) * w_.inputs(size[2]),
                            targets_ * tiles * h_.outputs * w_.outputs));
    point_ = spread(tiles * greater(sources_, targets_));
    row_ = spread(w_.inputs(size[2]));
  }

  void run(Context& context) {
    const int64_t pairs = sources_ * targets_;
    weights_ = static_cast<float*>(
        context.scratch(d_.weights * h_.weights * w_.weights * pairs * kSquare * sizeof(float)));
    share(context, pairs, (27 + 54 + 18 + 6) * kSquare, [&](int64_t pair, float* scratch) {
      transform_weights(pair % sources_, pair / sources_, scratch);
    });
    const int64_t floats =
        d_.points * plane_ + points_floats() + Transform::kMostPoints * row_ +
        Lookahead::floats(job_, d_.inputs(patches_.size[0]), h_.inputs(patches_.size[1]));
    for_each_task(context, job_, patches_.count(), floats, [&](const Task& task) { run(task); });
  }

 private:
  // A task's scratch.
  struct Buffers {
    float* planes;  // [point along D][block][d][h][w][16]
    float* points;  // [point along H and W][block][tile][16]; products lie one point before inputs
    float* rows;    // [point][w][16], between two transforms
  };

  int64_t points_floats() const { return (h_.points * w_.points + 1) * point_; }

  float* weights_at(int d, int h, int w, int64_t target) const {
    const int64_t point = (d * h_.weights + h) * w_.weights + w;
    return weights_ + (point * targets_ + target) * sources_ * kSquare;
  }

  void transform_weights(int64_t source, int64_t target, float* taps) const {
    const int64_t row = job_.axes[2].taps * kSquare, plane = job_.axes[1].taps * row;
    float *const planes = taps + 27 * kSquare, *const rows = planes + 54 * kSquare,
                 *const points = rows + 18 * kSquare;
    gather_weights(job_, source, target, taps);
    d_.of_weights(taps, {plane}, planes, {plane}, 1, plane / kVoxel);
    for (int d = 0; d < d_.weights; ++d) {
      h_.of_weights(planes + d * plane, {row}, rows, {row}, 1, row / kVoxel);
      for (int h = 0; h < h_.weights; ++h) {
        w_.of_weights(rows + h * row, {kSquare}, points, {kSquare}, 1, kVoxel);
        for (int w = 0; w < w_.weights; ++w)
          copy_past_caches(points + w * kSquare, kSquare,
                           weights_at(d, h, w, target) + source * kSquare);
      }
    }
  }

  Patch inputs_of(const Patch& patch) const {
    Patch box;
    int a = 0;
    for (const Transform* transform : {&d_, &h_, &w_}) {
      box.first[a] = patch.first[a] * transform->step - job_.axes[a].padding;
      box.size[a] = transform->inputs(patch.size[a]);
      ++a;
    }
    return box;
  }

  void run(const Task& task) const {
    const Patch patch = patches_[task.patch], box = inputs_of(patch);
    float* const points = task.scratch + d_.points * plane_;
    const Buffers buffers{task.scratch, points, points + points_floats()};
    Lookahead lookahead(task, job_.axes, inputs_of(patches_[task.patch + 1]).beyond(box),
                        buffers.rows + Transform::kMostPoints * row_);
    const Product product{patch.places(), sources_, task.blocks.size(),
                          targets_ * sources_ * kSquare};
    read_planes(task, patch, box, buffers);
    for (int d = 0; d < d_.points; ++d) {
      float* const plane = buffers.planes + d * plane_;
      plane_to_points(plane, patch, box, buffers);
      float* point = points;
      for (int h = 0; h < h_.points; ++h) {
        for (int w = 0; w < w_.points; ++w, point += point_) {
          const float* const weights =
              weights_at(d_.weight_of(d), h_.weight_of(h), w_.weight_of(w), task.blocks.first);
          product.run(point + point_, weights, point, lookahead);
        }
      }
      points_to_plane(plane, patch, task.blocks.size(), buffers);
    }
    write_planes(task, patch, buffers);
  }

  void read_planes(const Task& task, const Patch& patch, const Patch& box,
                   const Buffers& buffers) const {
    const int64_t width = box.size[2];
    float* to = buffers.planes;
    for (int64_t block = 0; block < sources_; ++block) {
      for (int64_t d = 0; d < patch.size[0]; ++d) {
        for (int64_t h = 0; h < box.size[1]; ++h, to += width * kVoxel)
          read_rows(task.source(block), box.first[0] + d * d_.step, box.first[1] + h, box.first[2],
                    width, buffers.rows, to);
      }
    }
  }

  // Transforms the rows from (d, h, w) on along D.
  void read_rows(const ChannelBlock& block, int64_t d, int64_t h, int64_t w, int64_t width,
                 float* rows, float* to) const {
    const auto& [along_d, along_h, along_w] = job_.axes;
    if (!block.is_padded || d < 0 || d + d_.points > along_d.in || h < 0 || h >= along_h.in) {
      for (int k = 0; k < d_.points; ++k)
        read_row(block, job_.axes, d + k, h, w, width, rows + k * row_);
      return d_.of_inputs(rows, {row_}, to, {plane_}, 1, width);
    }
    Range inside{};
    for (int k = 0; k < d_.points; ++k) inside = zero_outside(along_w, w, width, to + k * plane_);
    const int64_t first = (d * along_h.in + h) * along_w.in + w + inside.first;
    d_.of_source(block.activation, block.data + first * kVoxel, along_h.in * along_w.in * kVoxel,
                 to + inside.first * kVoxel, plane_, inside.size());
  }

  void plane_to_points(const float* plane, const Patch& patch, const Patch& box,
                       const Buffers& buffers) const {
    const int64_t row = box.size[2] * kVoxel;
    float* to = buffers.points + point_;
    for (int64_t slice = 0; slice < sources_ * patch.size[0]; ++slice, plane += box.size[1] * row) {
      for (int64_t h = 0; h < patch.size[1]; ++h, to += patch.size[2] * kVoxel) {
        h_.of_inputs(plane + h * h_.step * row, {row}, buffers.rows, {row_}, 1, box.size[2]);
        w_.of_inputs(buffers.rows, {kVoxel, w_.step * kVoxel, row_}, to,
                     {point_, kVoxel, w_.points * point_}, h_.points, patch.size[2]);
      }
    }
  }

  void points_to_plane(float* plane, const Patch& patch, int64_t blocks,
                       const Buffers& buffers) const {
    const int64_t tiles = patch.size[2], width = tiles * w_.outputs, row = width * kVoxel;
    for (int64_t line = 0; line < blocks * patch.size[0] * patch.size[1]; ++line) {
      w_.of_products(buffers.points + line * tiles * kVoxel, {point_, kVoxel, w_.points * point_},
                     buffers.rows, {kVoxel, w_.outputs * kVoxel, row_}, h_.points, tiles);
      h_.of_products(buffers.rows, {row_}, plane + line * h_.outputs * row, {row}, 1, width);
    }
  }

  void write_planes(const Task& task, const Patch& patch, const Buffers& buffers) const {
    const int64_t width = patch.size[2] * w_.outputs, w = patch.first[2] * w_.outputs,
                  count = lesser(width, job_.axes[2].out - w);
    const float* from = buffers.planes;
    for (int64_t block = task.blocks.first; block < task.blocks.end; ++block) {
      for (int64_t tile = 0; tile < patch.size[0]; ++tile) {
        for (int64_t row = 0; row < patch.size[1] * h_.outputs; ++row, from += width * kVoxel) {
          const int64_t d = (patch.first[0] + tile) * d_.outputs,
                        h = patch.first[1] * h_.outputs + row;
          if (h >= job_.axes[1].out) continue;
          d_.of_products(from, {plane_}, buffers.rows, {row_}, 1, count);
          for (int k = 0; k < d_.outputs && d + k < job_.axes[0].out; ++k)
            task.write(block, job_.target_voxel(d + k, h, w), count, buffers.rows + k * row_);
        }
      }
    }
  }

  const ConvJob& job_;
  const int64_t sources_, targets_;  // blocks
  const Transform &d_, &h_, &w_;
  const Patches patches_;
  int64_t plane_, point_, row_;  // the strides within Buffers
  float* weights_;               // [point][target block][source block][16][16]
};

}  // namespace

void run(Context& context, const ConvJob& job, const Plan& plan) {
  Convolution(job, plan).run(context);
}

}  // namespace volops::VOLOPS_ISA::conv::winograd
