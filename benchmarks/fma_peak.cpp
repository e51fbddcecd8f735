// Prints the GFLOP/s of this processor's widest fused multiply-adds, on as many threads as given.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#if defined(__AVX512F__)
constexpr int kLanes = 16, kChains = 16;
#elif defined(__x86_64__)
constexpr int kLanes = 8, kChains = 12;
#else
constexpr int kLanes = 4, kChains = 24;
#endif
typedef float Floats __attribute__((vector_size(4 * kLanes)));
constexpr int kSteps = 20'000'000;
volatile float unknown = 0.5f;

void multiply() {
  const Floats factor = Floats{} + unknown;
  Floats sums[kChains];
  for (Floats& sum : sums) sum = Floats{} + unknown;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
    for (int i = 0; i < kChains; ++i) sums[i] = sums[i] * factor + factor;
  }
  for (const Floats& sum : sums) unknown = sum[0] / 2;
}

int main(int, char** arguments) {
  double best = 0;
  for (int turn = 0; turn < 20; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> threads(std::atoi(arguments[1]));
    for (std::thread& thread : threads) thread = std::thread(multiply);
    for (std::thread& thread : threads) thread.join();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2e-9 * kLanes * kChains * kSteps * threads.size() / time.count());
  }
  std::printf("%f\n", best);
}
