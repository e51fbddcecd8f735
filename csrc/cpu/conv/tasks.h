// Shares a layer among threads.
//
// A volume is cut into patches, and neighbouring patches form a stretch, which has its own moments.
// Both depend on the job alone, so the moments are always added up in the same order. Only the
// groups of output channels depend on the number of threads.
#pragma once

#include "cpu/conv/blocks.h"

namespace volops::VOLOPS_ISA::conv {

template <class T>
T* scratch(Context& context, int64_t count) {
  return static_cast<T*>(context.scratch(count * sizeof(T)));
}

// Threads take the numbers below `count` one by one, since cores differ in speed. Calls
// f(number, scratch), with `floats` floats that belong to the thread.
template <class F>
void share(Context& context, int64_t count, int64_t floats, F f) {
  struct State {
    F& f;
    int64_t count, floats;
    float* scratch;
    int64_t next;
  };
  const int64_t threads = lesser<int64_t>(context.threads(), count);
  floats = ceil_div<int64_t>(floats, kVoxel) * kVoxel;
  State state{f, count, floats, scratch<float>(context, threads * floats), 0};
  const auto work = [](int64_t thread, int64_t, void* shared) {
    State& state = *static_cast<State*>(shared);
    const ArithmeticMode mode;
    for (int64_t i; (i = __atomic_fetch_add(&state.next, 1, __ATOMIC_RELAXED)) < state.count;)
      state.f(i, state.scratch + thread * state.floats);
  };
  context.parallel(threads, 1, work, &state);
}

// One patch of one sample, for some blocks of the target.
struct Task {
  const NetworkJob& job;
  int64_t sample, patch;
  Range blocks;
  Moments* moments;  // of all blocks
  float* scratch;

  const ChannelBlock& source(int64_t block) const { return job.sources.at(sample, block); }
  void write(int64_t block, int64_t first, int64_t count, float* run) const;
};

// Whether a task should make several blocks of the target from one reading of its input.
enum class Grouping { kSharesInput, kNone };

// Calls run(task, state) for each.
void run_tasks(Context&, const NetworkJob&, int64_t patches, int64_t scratch_floats,
               void (*run)(const Task&, const void* state), const void* state, Grouping);

template <class F>
void for_each_task(Context& context, const NetworkJob& job, int64_t patches, int64_t scratch_floats,
                   const F& f, Grouping grouping = Grouping::kSharesInput) {
  const auto run = [](const Task& task, const void* f) { (*static_cast<const F*>(f))(task); };
  run_tasks(context, job, patches, scratch_floats, run, &f, grouping);
}

// A box of places, in whatever unit the grid has.
struct Patch {
  int64_t first[3], size[3];

  int64_t places() const { return size[0] * size[1] * size[2]; }
  // Without the planes that the patch before it has too.
  Patch beyond(const Patch& before) const {
    const int64_t shared =
        first[0] > before.first[0] ? before.first[0] + before.size[0] - first[0] : 0;
    return shared > 0 ? Patch{{first[0] + shared, first[1], first[2]},
                              {size[0] - shared, size[1], size[2]}}
                      : *this;
  }
};

// Cuts a grid into patches. They follow each other along D, where they share most inputs.
struct Patches {
  int64_t grid[3], size[3];

  int64_t along(int axis) const { return ceil_div(grid[axis], size[axis]); }
  int64_t count() const { return along(0) * along(1) * along(2); }
  Patch operator[](int64_t number) const {
    Patch patch;
    for (int axis : {0, 2, 1}) {
      patch.first[axis] = number % along(axis) * size[axis];
      patch.size[axis] = lesser(size[axis], grid[axis] - patch.first[axis]);
      number /= along(axis);
    }
    return patch;
  }
};

}  // namespace volops::VOLOPS_ISA::conv
