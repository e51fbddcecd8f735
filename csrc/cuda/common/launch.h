// Launches thread bodies: on the GPU under nvcc, and in loops on the host for the tests.
#pragma once

#include <cassert>
#include <numeric>
#include <stdexcept>
#include <string>

#include "kernels.h"

#ifdef __CUDACC__
#include <cuda_runtime.h>
#include <torch/csrc/inductor/aoti_torch/c/shim.h>
#endif

#ifdef __CUDA_ARCH__
#define VOLOPS_UNROLL_TWICE _Pragma("unroll 2")
#define VOLOPS_KEEP_LOOP _Pragma("unroll 1")
#else
#define VOLOPS_UNROLL_TWICE
#define VOLOPS_KEEP_LOOP
#endif

namespace volops::cuda {

VOLOPS_DECLARE_TABLES

constexpr int kBlockThreads = 128;

// An H100 holds 270,000 threads. A launch must about fill it, unless that would leave a thread
// fewer than 16 outputs to pay for its set-up.
inline int64_t most_outputs_per_thread(int64_t outputs) {
  return greater<int64_t>(outputs / 250'000, 16);
}

// The outputs of a thread that slides a window. It reads one whole window whatever their number,
// so beyond 4,096 taps more threads would only make the work grow with the window.
inline int64_t group_for(int64_t taps, int64_t outputs) {
  return clamp(most_outputs_per_thread(outputs), taps / 256, taps);
}

// Problems with an index beyond this take the 64-bit kernels. Tests lower it.
extern int64_t largest_int32_index;

#ifdef __CUDACC__

// A body that names kMostRegisters gets no more. The others get all they want, so that none spills.
template <class Body, class = void>
constexpr int kLeastBlocks = 1;
template <class Body>
constexpr int kLeastBlocks<Body, std::void_t<decltype(Body::kMostRegisters)>> =
    65536 / kBlockThreads / Body::kMostRegisters;

template <class Body>
__global__ void __launch_bounds__(kBlockThreads, kLeastBlocks<Body>)
    kernel(const __grid_constant__ Body body, int64_t threads) {
  const int64_t index = int64_t(blockIdx.x) * kBlockThreads + threadIdx.x;
  if (index < threads) body(index);
}

template <class Body>
__global__ void __launch_bounds__(kBlockThreads, 1)
    phased_kernel(const __grid_constant__ Body body) {
  __shared__ typename Body::Shared shared;
  body(blockIdx.x, shared, [](auto phase) {
    phase(int(threadIdx.x));
    __syncthreads();
  });
}

inline cudaStream_t current_stream(int device) {
  void* stream;
  if (aoti_torch_get_current_cuda_stream(device, &stream))
    throw std::runtime_error("torch_volops: cannot get the current CUDA stream");
  return static_cast<cudaStream_t>(stream);
}

inline void check_launch(cudaError_t error) {
  if (error)
    throw std::runtime_error(std::string("torch_volops: CUDA launch failed: ") +
                             cudaGetErrorString(error));
}

inline void clear(const Context& context, void* data, int64_t bytes) {
  check_launch(cudaMemsetAsync(data, 0, bytes, current_stream(context.device())));
}

template <class Body>
void launch(const Context& context, int64_t threads, const Body& body) {
  const uint32_t blocks = ceil_div<int64_t>(threads, kBlockThreads);
  kernel<<<blocks, kBlockThreads, 0, current_stream(context.device())>>>(body, threads);
  check_launch(cudaGetLastError());
}

// For threads that share memory. Each block calls body(block, shared, together), and together(f)
// calls f(thread) in all its threads before any goes on. Only `shared` carries results onward.
template <class Body>
void launch_blocks(const Context& context, int64_t blocks, const Body& body) {
  phased_kernel<<<uint32_t(blocks), kBlockThreads, 0, current_stream(context.device())>>>(body);
  check_launch(cudaGetLastError());
}

#else

inline void clear(const Context&, void* data, int64_t bytes) { memset(data, 0, bytes); }

// What the tests can set and see of the host's launches.
struct HostLaunches {
  int64_t shuffle = 0;  // picks an order of the threads, unless 0
  int64_t most_threads = 0;
  int64_t steps = 0;  // one for each thread, and those that searches count
};
extern HostLaunches host_launches;

// Runs the threads last to first, or shuffled, since no result may depend on their order.
template <class Body>
void launch(const Context&, int64_t threads, const Body& body) {
  host_launches.most_threads = greater(host_launches.most_threads, threads);
  host_launches.steps += threads;
  int64_t step = 1 + host_launches.shuffle % greater<int64_t>(threads - 1, 1);
  while (std::gcd(step, threads) != 1) ++step;
  for (int64_t left = threads, index = 0; left > 0; --left) {
    index -= step;
    if (index < 0) index += threads;
    body(index);
  }
}

template <class Body>
void launch_blocks(const Context& context, int64_t blocks, const Body& body) {
  host_launches.most_threads = greater(host_launches.most_threads, blocks * kBlockThreads);
  launch(context, blocks, [&](int64_t block) {
    typename Body::Shared shared;
    memset(&shared, 0xff, sizeof(shared));
    body(block, shared, [&](auto phase) {
      launch(context, kBlockThreads, [&](int64_t thread) { phase(int(thread)); });
    });
  });
}

#endif

VOLOPS_HD void count_step() {
#ifndef __CUDACC__
  ++host_launches.steps;
#endif
}

VOLOPS_HD void device_check(bool condition, [[maybe_unused]] const char* message) {
#ifdef __CUDA_ARCH__
  if (!condition) __assert_fail(message, "torch_volops", 0, "kernel");
#else
  if (!condition) throw std::runtime_error(std::string("torch_volops: ") + message);
#endif
}

inline bool fits_int32(const Problem& problem) {
  return greater(problem.source.reach(), greater(problem.source.numel(), problem.target.numel())) <=
         largest_int32_index;
}

template <class Rule>
bool fits_int32(const Problem& problem, const Rule& rule) {
  for (const auto& axis : rule.axis) {
    if (axis.largest_index() > largest_int32_index) return false;
  }
  return fits_int32(problem);
}

// Calls f with a value of the index type.
template <class F>
void with_index(bool fits_32_bits, F f) {
  fits_32_bits ? f(int32_t{}) : f(int64_t{});
}

template <class T>
T* scratch_array(Context& context, int64_t count) {
  return static_cast<T*>(context.scratch(count * sizeof(T)));
}

// A dense scratch array like `view`, but `length` long on one axis.
inline View scratch_like(Context& context, const View& view, int axis, int64_t length, int bytes,
                         bool channels_last) {
  View shape = view;
  shape.size[D + axis] = length;
  return View::dense(context.scratch(shape.numel() * bytes), shape.size, channels_last);
}

}  // namespace volops::cuda
