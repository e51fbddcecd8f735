// Runs seeded problems through the baseline kernels, without torch, and prints a digest of each
// result. Every compiler and processor must print the same lines.
#include "digest.h"

#include "geometry/max_pool_ops.h"
#include "geometry/resize_ops.h"

using namespace volops;

extern "C" const Kernels* volops_cpu_kernels(const char* name);

namespace {

Ints draw_three(int64_t low, int64_t high) {
  return {draw(low, high), draw(low, high), draw(low, high)};
}

// Sums get finite values, since processors differ in the NaN that arithmetic gives.
Memory draw_values(Dtype dtype, int64_t count, bool finite) {
  Memory memory(count * dtype.bytes);
  for (char& byte : memory) byte = char(engine());
  if (!finite) return memory;
  with_float(dtype, [&](auto value) {
    using T = decltype(value);
    for (int64_t i = 0; i < count; ++i)
      reinterpret_cast<T*>(memory.data())[i] = round_to<T>(Sum<T>(draw(-99, 99)) / 7);
  });
  return memory;
}

void run_problem(const Kernels& kernels) {
  constexpr Dtype kDrawn[] = {{Dtype::kFloat, 4},  {Dtype::kFloat, 8},    {Dtype::kFloat, 2},
                              {Dtype::kBFloat, 2}, {Dtype::kUnsigned, 1}, {Dtype::kSigned, 8}};
  const Dtype dtype = kDrawn[draw(0, 5)];
  const int64_t in[5] = {draw(1, 2), draw(1, 20), draw(7, 9), draw(7, 20), draw(7, 40)};
  const Volume volume{{in[D], in[H], in[W]}, dtype};
  const bool channels_last = in[C] > 1 && draw(0, 1);
  SerialContext context;

  const auto serve = [&](const auto& table, const auto& job) { table.run(context, job); };

  // Calls kernel(problem) from the rule's input to its output, or back.
  const auto run = [&](const char* what, const auto& rule, bool back, bool finite, auto kernel) {
    const int64_t out[5] = {in[N], in[C], rule.axis[0].out, rule.axis[1].out, rule.axis[2].out};
    Problem problem{dtype, channels_last, View::dense(nullptr, back ? out : in, channels_last),
                    View::dense(nullptr, back ? in : out, channels_last)};
    Memory source = draw_values(dtype, problem.source.numel(), finite),
           target(problem.target.numel() * dtype.bytes);
    problem.source.data = source.data();
    problem.target.data = target.data();
    kernel(problem);
    print_digest(what, target);
  };

  const Ints kernel = draw_three(1, draw(2, 6)), stride = draw_three(1, 3),
             size = draw_three(1, 30);
  const Ints pad = {draw(0, kernel[0] / 2), draw(0, kernel[1] / 2), draw(0, kernel[2] / 2)};
  const MaxPoolRule pool =
      (draw(0, 1) ? max_pool_rule : min_pool_rule)(volume, kernel, stride, pad, {1}, draw(0, 1));
  Memory chosen(in[N] * in[C] * pool.axis[0].out * pool.axis[1].out * pool.axis[2].out);
  const Offsets offsets{chosen.data(), 1};
  run("select", pool, false, dtype.floating(),
      [&](const Problem& p) { serve(kernels.max_pool, MaxPoolJob{p, pool, {}}); });
  run("tracked", pool, false, false,
      [&](const Problem& p) { serve(kernels.max_pool, MaxPoolJob{p, pool, offsets}); });
  print_digest("offsets", chosen);
  const LinearRule nearest = nearest_rule(volume, size, {}, draw(0, 1));
  run("remap", nearest, false, false,
      [&](const Problem& p) { serve(kernels.gather, LinearJob{p, nearest, false}); });
  if (!dtype.floating()) return;
  run("backward", pool, true, true,
      [&](const Problem& p) { serve(kernels.max_pool_backward, MaxPoolJob{p, pool, offsets}); });
  for (const LinearRule& rule :
       {nearest, average_rule(volume, kernel, stride, pad, false, true, {}),
        trilinear_rule(volume, size, {}, draw(0, 1))}) {
    for (bool back : {false, true})
      run("blend", rule, back, true,
          [&](const Problem& p) { serve(kernels.weighted_sum, LinearJob{p, rule, back}); });
  }
}

}  // namespace

int main() {
  for (int i = 0; i < 400; ++i) run_problem(*volops_cpu_kernels("baseline"));
}
