#include "cpu/conv/tasks.h"

namespace volops::VOLOPS_ISA::conv {
namespace {

constexpr int64_t kMostStretches = 512;
// A larger target would have left the caches before the next layer reads it.
constexpr int64_t kCachedFloats = 2 << 20;

// Where each group reads the input again, there are only as many as keep the threads busy.
int64_t blocks_in_a_group(int64_t blocks, int64_t stretches, int64_t threads) {
  if (stretches >= 8 * threads) return blocks;
  const auto tasks = [&](int64_t size) { return stretches * ceil_div(blocks, size); };
  const auto time = [&](int64_t size) { return ceil_div(tasks(size), threads) * (2 * size + 1); };
  int64_t best = 1;
  for (int64_t size = 2; size <= blocks && tasks(size) >= threads; ++size) {
    if (time(size) < time(best)) best = size;
  }
  return best;
}

void add_up(const NetworkJob& job, const Moments* parts, int64_t stretches) {
  const int64_t samples = job.target.size[N], channels = job.target.size[C];
  const double voxels = double(job.target.voxels());
  for (int64_t sample = 0; sample < samples; ++sample) {
    for (int64_t block = 0; block < job.targets.count; ++block) {
      Moments total{};
      for (int64_t stretch = 0; stretch < stretches; ++stretch) {
        const Moments& part = parts[(sample * stretches + stretch) * job.targets.count + block];
        for (int c = 0; c < kVoxel; ++c) {
          total.sums[c] += part.sums[c];
          total.squares[c] += part.squares[c];
        }
      }
      const ChannelBlock& target = job.targets.at(sample, block);
      double* const means = job.moments + sample * channels + target.first_channel;
      for (int c = 0; c < target.channels; ++c) {
        means[c] = total.sums[c] / voxels;
        const double variance = total.squares[c] / voxels - means[c] * means[c];
        means[samples * channels + c] = greater(variance, 0.0);  // keeps a NaN
      }
    }
  }
}

}  // namespace

void Task::write(int64_t block, int64_t first, int64_t count, float* run) const {
  const bool past_caches =
      job.target.size[N] * job.targets.count * job.target.voxels() * kVoxel > kCachedFloats;
  conv::write(job.targets.at(sample, block), first, count, run, past_caches, moments[block]);
}

void run_tasks(Context& context, const NetworkJob& job, int64_t patches, int64_t scratch_floats,
               void (*run)(const Task&, const void*), const void* state, Grouping grouping) {
  const int64_t length = ceil_div(patches, kMostStretches), stretches = ceil_div(patches, length),
                all = job.target.size[N] * stretches, blocks = job.targets.count,
                group = grouping == Grouping::kNone
                            ? 1
                            : blocks_in_a_group(blocks, all, context.threads());
  Moments* const parts = scratch<Moments>(context, all * blocks);
  share(context, all * ceil_div(blocks, group), scratch_floats, [&](int64_t i, float* scratch) {
    const int64_t stretch = i % all, first = stretch % stretches * length;
    const Range own{i / all * group, lesser(i / all * group + group, blocks)};
    Task task{job, stretch / stretches, first, own, parts + stretch * blocks, scratch};
    memset(task.moments + own.first, 0, own.size() * sizeof(Moments));
    for (; task.patch < lesser(first + length, patches); ++task.patch) run(task, state);
  });
  const ArithmeticMode mode;
  add_up(job, parts, stretches);
}

}  // namespace volops::VOLOPS_ISA::conv
