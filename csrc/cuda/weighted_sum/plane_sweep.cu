// Weighted sums of up to four neighbours along each axis. Each plane is summed once, along W and H,
// and stays in registers for the targets that share it. A small kernel tabulates the axes first.
#include "cuda/common/tiles.h"

namespace volops::cuda::weighted_sum::plane_sweep {
namespace {

constexpr int kMostShortTerms = 4;

// With `Terms` slots, the last `count` are used, and slot k reads source end - Terms + k. Along H
// and W the other slots read the first source again and share its weight, by halves so that nothing
// rounds. A weight of zero would turn an infinity into NaN, and a test would cost as much as a sum.
struct alignas(16) ShortSum {
  float weight[kMostShortTerms];
  int end, count;
  float divisor, unused;
};

// Interpolation gives a weight of zero to a neighbour of the outputs that fall on the first voxel.
VOLOPS_HD Span<int> weighted_run(const LinearAxis& axis, int target, bool transposed) {
  Span<int> run = axis.terms(target, transposed).run;
  run.first = lesser(run.first, run.end);
  while (transposed && run.size() > 1 && axis.weight<float>(target, run.first, true) == 0)
    ++run.first;
  return run;
}

struct FillShortSums {
  LinearRule rule;
  bool transposed;
  int slots, depth, height;
  ShortSum* table;  // D, then H, then W

  VOLOPS_HD void operator()(int64_t thread) const {
    const int i = int(thread), along = (i >= depth) + (i >= depth + height);
    const int target = i - (along > 0) * depth - (along > 1) * height;
    const LinearAxis& axis = rule.axis[along];
    const Span<int> run = weighted_run(axis, target, transposed);
    ShortSum& sum = table[i];
    sum = {{}, run.end, run.size(), transposed ? 1 : axis.divisor<float>(target), 0};
    if (run.size() == 0) return;
    const int unused = slots - run.size();
    const auto weight = [&](int64_t k) -> float& { return sum.weight[unused + k]; };
    for (int k = 0; k < run.size(); ++k)
      weight(k) = axis.weight<float>(target, run.first + k, transposed);
    if (!transposed && axis.is_weighted_mean()) limit_sum_to_one(run.size(), weight);
    for (int k = unused; along > 0 && k > 0; --k) sum.weight[k - 1] = sum.weight[k] /= 2;
  }
};

template <class T, int Terms, int Rows>
struct Sweep {
  static constexpr int kRows = Rows;
  static constexpr int kMostRegisters = Terms * Rows <= 6 && Terms <= 2 ? 64
                                        : Terms == 2                    ? 128
                                                                        : 160;
  View source, target;
  const ShortSum* table;
  Tiles tiles;
  bool divides;

  VOLOPS_HD static ShortSum look_up(const ShortSum* entry) {
    const auto halves = reinterpret_cast<const uint32_t*>(entry);
    const Pack<uint32_t, 4> both[] = {Pack<uint32_t, 4>::fetch(halves),
                                      Pack<uint32_t, 4>::fetch(halves + 4)};
    return bit_cast<ShortSum>(both);
  }
  VOLOPS_HD static bool uses(const ShortSum& sum, int slot) { return slot >= Terms - sum.count; }

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const TileRows<kRows> rows(tile, target);
    const ShortSum w = look_up(table + int(target.size[D] + target.size[H]) + tile.w);
    ShortSum h[kRows];
    VOLOPS_UNROLL
    for (int r = 0; r < kRows; ++r) h[r] = look_up(table + int(target.size[D]) + rows.row[r]);
    const auto place = [](const ShortSum& sum, int slot) {
      return greater(sum.end - lesser(Terms - slot, greater(sum.count, 1)), 0);
    };

    const T* const volume = tile.volume<T>(source);
    const Span<int> depths = tile.depths(target);
    T* results = tile.volume<T>(target) + depths.first * target.stride[D];
    float planes[Terms][kRows] = {};
    VOLOPS_KEEP_LOOP
    for (int od = depths.first, next = 0; od < depths.end; ++od, results += target.stride[D]) {
      const ShortSum d = look_up(table + od);
      VOLOPS_KEEP_LOOP
      for (next = greater(next, d.end - d.count); next < d.end; ++next) {
        const T* const plane = volume + next * source.stride[D];
        VOLOPS_UNROLL
        for (int r = 0; r < kRows; ++r) {
          float sum = 0;
          VOLOPS_UNROLL
          for (int j = 0; j < Terms; ++j) {
            float line = 0;
            VOLOPS_UNROLL
            for (int k = 0; k < Terms; ++k) {
              const float value = promote(fetch(plane, place(h[r], j) * int(source.stride[H]) +
                                                           place(w, k) * int(source.stride[W])));
              line = k == 0 ? w.weight[0] * value : multiply_add(w.weight[k], value, line);
            }
            sum = multiply_add(h[r].weight[j], line, sum);
          }
          if (w.count == 0 || h[r].count == 0) sum = 0;
          VOLOPS_UNROLL
          for (int t = 0; t < Terms; ++t) planes[t][r] = t + 1 < Terms ? planes[t + 1][r] : sum;
        }
      }
      float sums[kRows] = {};
      VOLOPS_UNROLL
      for (int t = 0; t < Terms; ++t) {
        VOLOPS_UNROLL
        for (int r = 0; r < kRows; ++r) {
          if (uses(d, t)) sums[r] = multiply_add(d.weight[t], planes[t][r], sums[r]);
        }
      }
      if (Terms > 1 && divides) {
        VOLOPS_UNROLL
        for (int r = 0; r < kRows; ++r) sums[r] /= d.divisor * (h[r].divisor * w.divisor);
      }
      VOLOPS_UNROLL
      for (int r = 0; r < kRows; ++r) *element_at(results, rows.at[r]) = round_to<T>(sums[r]);
    }
  }
};

bool divides(const LinearJob& job) { return !job.transposed && job.rule.averages(); }

// Stops counting beyond kMostShortTerms.
int most_terms(const LinearJob& job) {
  int most = divides(job) ? 2 : 1;
  for (int a = 0; a < 3; ++a) {
    const LinearAxis& axis = job.rule.axis[a];
    for (int i = 0; !axis.identity() && i < job.target.size[D + a] && most <= kMostShortTerms; ++i)
      most = greater(most, weighted_run(axis, i, job.transposed).size());
  }
  return most;
}

}  // namespace

Verdict supports(const LinearJob& job) {
  constexpr int64_t kLongestAxis = 1 << 14;  // the host counts the terms of every target
  for (int a = 0; a < 3; ++a) {
    if (job.rule.axis[a].kind == LinearAxis::kReflect)
      return {"a rule other than reflection padding"};
    if (job.target.size[D + a] > kLongestAxis) return {"axes of at most 16,384 voxels"};
  }
  const Verdict fits = fits_tiles(job, job.rule);  // counting takes 32-bit indices
  return fits ? needs(most_terms(job) <= kMostShortTerms, "at most 4 terms along each axis") : fits;
}

void run(Context& context, const LinearJob& job) {
  const int64_t *size = job.target.size, entries = size[D] + size[H] + size[W];
  const int terms = most_terms(job);
  ShortSum* const table = scratch_array<ShortSum>(context, entries);
  launch(context, entries,
         FillShortSums{job.rule, job.transposed, terms, int(size[D]), int(size[H]), table});
  with_model_float(job.dtype, [&](auto value) {
    const auto sweep = [&](auto slots, auto rows) {
      using Body = Sweep<decltype(value), slots.value, rows.value>;
      const Tiles tiles(job, Body::kRows, 16);
      launch(context, tiles.threads(), Body{job.source, job.target, table, tiles, divides(job)});
    };
    // Growing makes few loads for each store, and needs more rows to pay for a plane's set-up.
    const bool grows = job.target.size[D] > job.source.size[D];
    terms == 1 ? sweep(Constant<1>{}, Constant<6>{})
    : terms == 2
        ? (grows ? sweep(Constant<2>{}, Constant<6>{}) : sweep(Constant<2>{}, Constant<2>{}))
    : terms == 3 ? sweep(Constant<3>{}, Constant<4>{})
                 : sweep(Constant<4>{}, Constant<2>{});
  });
}

}  // namespace volops::cuda::weighted_sum::plane_sweep
