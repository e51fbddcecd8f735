// Runs seeded layers through every variant of the networks' kernels, without torch, and prints a
// digest of each result. Fails if a layer of a 128^3 U-Net would leave one of 16 threads idle.
#include <algorithm>

#include "digest.h"

using namespace volops;

extern "C" const NetworkKernels* volops_network_kernels(const char* name);

namespace {

void fill(float* values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) values[i] = float(draw(-999, 999)) / 700;
}

// A layer in blocks, or with `planes` for a target. Unless it `has_values`, it is only to be cut
// up.
struct Layer {
  Layer(Context& context, int64_t samples, int64_t from, int64_t to, const ConvAxis (&axes)[3],
        bool transposed, bool planes, bool has_values) {
    const auto& [d, h, w] = axes;
    std::copy_n(axes, 3, job.axes);
    job.dtype = kFloat32;
    job.transposed = transposed;
    job.source = View::dense(nullptr, {samples, from, d.in, h.in, w.in}, true);
    job.target = View::dense(nullptr, {samples, to, d.out, h.out, w.out}, true);
    for (auto [view, blocks] : {std::pair{&job.source, &sources}, {&job.target, &targets}}) {
      const int64_t floats = view->voxels() * kBlockChannels;
      const bool is_padded = !planes || blocks == &sources;
      for (int64_t n = 0; n < samples; ++n) {
        for (int64_t c = 0; c < view->size[C]; c += kBlockChannels) {
          float* const data = static_cast<float*>(context.scratch(floats * sizeof(float)));
          fill(data, has_values * floats);
          blocks->push_back({{},
                             data,
                             c,
                             lesser<int64_t>(kBlockChannels, view->size[C] - c),
                             is_padded,
                             is_padded ? 1 : view->voxels(),
                             is_padded ? kBlockChannels : 1});
          Activation& own = blocks->back().activation;
          for (float* values : {own.scale, own.shift, own.below, own.above, own.offset})
            fill(values, blocks->back().channels);
        }
      }
    }
    job.sources = {sources.data(), int64_t(sources.size()) / samples};
    job.targets = {targets.data(), int64_t(targets.size()) / samples};
    weights.resize(from * to * job.taps());
    fill(weights.data(), weights.size());
    job.weights = weights.data();
    const int64_t strides[] = {from * job.taps(), job.taps(), 1};
    std::copy_n(strides, 3, job.weight_strides);
    job.moments = (moments = std::vector<double>(2 * samples * to)).data();
  }

  void print(const char* name) const {
    for (const ChannelBlock& block : targets)
      print_digest(name, block.data, job.target.voxels() * kBlockChannels * sizeof(float));
    print_digest("moments", moments.data(), moments.size() * sizeof(double));
  }

  ConvJob job{};
  std::vector<ChannelBlock> sources, targets;
  std::vector<float> weights;
  std::vector<double> moments;
};

ConvAxis axis_of(int64_t in, int64_t taps, int64_t stride, bool transposed) {
  const int64_t padding = (taps - 1) / 2;
  return {in, transposed ? in * stride : (in + 2 * padding - taps) / stride + 1, taps, stride,
          padding};
}

void run_layer(const NetworkKernels& kernels) {
  SerialContext context;
  const bool transposed = draw(0, 4) == 0;
  ConvAxis axes[3];
  for (ConvAxis& axis : axes) {
    const int64_t in = draw(3, 12), taps = draw(0, 4) ? 3 : 1;
    axis = axis_of(in, taps, draw(0, 2) ? 1 : 2, transposed);
  }
  const int64_t samples = draw(1, 2), from = draw(0, 1) ? 16 * draw(1, 3) : draw(1, 40);
  const int64_t to = draw(1, 40);
  const Layer layer(context, samples, from, to, axes, transposed, draw(0, 1), true);
  for (const Variant<ConvJob>& variant : kernels.conv) {
    if (!variant.can_do(layer.job)) continue;
    variant.run(context, layer.job);
    layer.print(variant.name);
  }
}

// Runs nothing, and notes on how many threads the last step would have run.
struct CountingContext : SerialContext {
  int threads() const override { return 16; }
  void parallel(int64_t count, int64_t, Task, void*) const override { busy = count; }

  mutable int64_t busy = 0;
};

void require_busy_threads(const NetworkKernels& kernels, int64_t from, int64_t to, int64_t side,
                          int64_t taps, int64_t stride) {
  CountingContext context;
  const ConvAxis axis = axis_of(side, taps, stride, taps == 2);
  const Layer layer(context, 1, from, to, {axis, axis, axis}, taps == 2, false, false);
  kernels.conv.run(context, layer.job);
  if (context.busy == context.threads()) return;
  std::fprintf(stderr, "%d to %d channels at %d^3 has only %d tasks\n", int(from), int(to),
               int(side), int(context.busy));
  std::exit(1);
}

}  // namespace

int main() {
  const NetworkKernels* kernels = nullptr;
  for (const char* name : {"avx512", "avx2", "neon"})
    kernels = kernels ? kernels : volops_network_kernels(name);
  for (int i = 0; i < 40; ++i) run_layer(*kernels);

  const int64_t widths[] = {32, 64, 128, 256, 320, 320};
  require_busy_threads(*kernels, 1, 32, 128, 3, 1);
  require_busy_threads(*kernels, 32, 25, 128, 1, 1);
  for (int stage = 0; stage < 6; ++stage) {
    const int64_t width = widths[stage], side = 128 >> stage;
    require_busy_threads(*kernels, width, width, side, 3, 1);
    if (stage == 5) break;
    require_busy_threads(*kernels, width, widths[stage + 1], side, 3, 2);
    require_busy_threads(*kernels, widths[stage + 1], width, side / 2, 2, 2);
    require_busy_threads(*kernels, 2 * width, width, side, 3, 1);
  }
}
