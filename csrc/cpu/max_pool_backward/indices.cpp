// Turns saved offsets into flat indices.
#include "cpu/max_pool_backward/positions.h"

namespace volops::VOLOPS_ISA::max_pool_backward::indices {
namespace {

template <class I>
void write_indices(Context& context, const MaxPoolJob& job) {
  const MaxPoolRule& rule = job.rule;
  const Volumes shape(job.target, sizeof(int64_t), job.channels_last);
  const int64_t depth = shape.size(0), height = shape.size(1),
                length = shape.size(2) * shape.channels();
  const I voxels = rule.axis[0].in * rule.axis[1].in * rule.axis[2].in;
  const int64_t rows_in_all = shape.count() * depth * height;
  parallel(context, rows_in_all, job.target.numel(), [&](int64_t first, int64_t end) {
    Volumes target = shape;
    Positions<I> positions(rule, job.offsets, target.channels(), false);
    for_each_group(first, end, depth * height, [&](int64_t volume, Range in_volume) {
      target.seek(volume);
      positions.seek(target.n(), target.c());
      for_each_group(in_volume.first, in_volume.end, height, [&](int64_t od, Range rows) {
        positions.for_each_part(volume, od, rows, 0, [&](Range part, const I* found) {
          int64_t* const indices = reinterpret_cast<int64_t*>(target.at(od, part.first, 0).data);
          for (int64_t i = 0, count = part.size() * length, limit = voxels; i < count; ++i)
            indices[i] = found[i] < I(limit) ? int64_t(found[i]) : -1;
        });
      });
    });
  });
}

}  // namespace

void run(Context& context, const MaxPoolJob& job) {
  with_position_type(job.rule, job.offsets, 1,
                     [&](auto position) { write_indices<decltype(position)>(context, job); });
}

}  // namespace volops::VOLOPS_ISA::max_pool_backward::indices
