// Turns saved offsets into flat indices.
#include "cpu/select_backward/positions.h"

namespace volops::VOLOPS_ISA::select_backward::indices {

void run(Context& context, const SelectJob& problem) {
  const SelectRule& rule = problem.rule;
  const Offsets offsets = problem.offsets;
  const Volumes shape(problem.target, sizeof(int64_t), problem.channels_last);
  const int64_t height = shape.size(1), rows = shape.size(0) * height,
                length = shape.size(2) * shape.channels();
  const uint64_t voxels = rule.axis[0].in * rule.axis[1].in * rule.axis[2].in;
  parallel(context, shape.count() * rows, problem.target.numel(), [&](int64_t first, int64_t end) {
    Volumes target = shape;
    Positions positions(rule, target.channels(), false, problem.target.numel());
    for_each_group(first, end, rows, [&](int64_t volume, Range part) {
      target.seek(volume);
      positions.seek(target.n(), target.c());
      for (int64_t row = part.first; row < part.end; ++row) {
        const int64_t start = (volume * rows + row) * length;
        int64_t* indices = reinterpret_cast<int64_t*>(problem.target.data) + start;
        positions.for_each_in_row(
            offsets, start, row / height, row % height, 0,
            [=](int64_t i, uint64_t position) { indices[i] = position < voxels ? position : -1; });
      }
    });
  });
}

}  // namespace volops::VOLOPS_ISA::select_backward::indices
