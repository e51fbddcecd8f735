// Sources whose adjacent elements run along another axis than W, such as NIfTI's Fortran order.
// Reading their rows would use one element of each cache line, so the smaller of the source and the
// target is transposed in blocks instead.
#pragma once

#include <algorithm>
#include <array>

#include "kernels.h"

namespace volops::VOLOPS_ISA {

Verdict is_permuted(const Problem&);

// Copies a view into one whose rows are dense.
void copy_to_rows(const Context&, const View& from, const View& to, int bytes);

template <class Job>
void run_on_copy(Context& context, const Table<Job>& table, Job job) {
  const int bytes = job.dtype.bytes;
  const View copy =
      View::dense(context.scratch(job.source.numel() * bytes), job.source.size, false);
  copy_to_rows(context, job.source, copy, bytes);
  job.source = copy;
  table.run(context, job);
}

// Whether the target is the smaller side, and renaming the axes would give the source dense rows.
inline bool shrinks_in_memory_order(const Problem& problem) {
  const View& source = problem.source;
  return problem.target.numel() < source.numel() &&
         (source.stride[D] == 1 || source.stride[H] == 1);
}

// Does the job with its axes renamed into memory order, which changes the order of ties and sums.
template <class Job>
void run_renamed(Context& context, const Table<Job>& table, const Job& job) {
  std::array<int, 3> order{0, 1, 2};
  // An axis of length 1 has stride 0, and goes first.
  const auto rank = [&](int axis) { return uint64_t(job.source.stride[D + axis] - 1); };
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return rank(a) > rank(b); });
  Job renamed = job;
  for (int axis = 0; axis < 3; ++axis) {
    renamed.rule.axis[axis] = job.rule.axis[order[axis]];
    renamed.source.size[D + axis] = job.source.size[D + order[axis]];
    renamed.source.stride[D + axis] = job.source.stride[D + order[axis]];
    renamed.target.size[D + axis] = job.target.size[D + order[axis]];
  }
  const int bytes = job.dtype.bytes;
  renamed.target =
      View::dense(context.scratch(job.target.numel() * bytes), renamed.target.size, false);
  table.run(context, renamed);
  View result = job.target;
  result.data = renamed.target.data;
  for (int axis = 0; axis < 3; ++axis)
    result.stride[D + order[axis]] = renamed.target.stride[D + axis];
  copy_to_rows(context, result, job.target, bytes);
}

template <class Job>
void run_permuted(Context& context, const Table<Job>& table, const Job& job) {
  shrinks_in_memory_order(job) ? run_renamed(context, table, job)
                               : run_on_copy(context, table, job);
}

}  // namespace volops::VOLOPS_ISA
