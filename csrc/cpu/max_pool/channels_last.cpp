// Max pooling on vector voxels: each output scans its window in order.
#include "cpu/common/channels_last.h"
#include "cpu/common/prefetch.h"
#include "cpu/max_pool/comparisons.h"

namespace volops::VOLOPS_ISA::max_pool::channels_last {
namespace {

struct Tap {
  int64_t distance;  // in bytes
  int offset;

  Tap within(Tap outer) const { return {outer.distance + distance, outer.offset + offset}; }
};

// Returns whether `Compare` could order all values.
template <class Compare, bool Tracked>
bool select_row(const Problem& problem, const Ordering& ordering, const VoxelRow<Tap>& row,
                char* offsets) {
  using V = typename Compare::V;
  using Lane = typename Compare::Lane;
  const Compare compare(ordering);
  const V empty = compare.flipped(V{} + Lane(ordering.empty));
  const char* const source = problem.source.data + row.n * problem.source.stride[N] * sizeof(Lane);
  char* const target = problem.target.data;
  const Slice<Tap> rows = whole(row.rows);
  V unordered{};
  row.for_each_group<kLanes<Lane>>([&](int64_t, int64_t c, auto group, Slice<Tap> columns,
                                       int64_t element) VOLOPS_INLINE_LAMBDA {
    constexpr int kGroup = group;
    V best[kGroup], best_offset[kGroup] = {}, later[kGroup];
    VOLOPS_UNROLL
    for (int v = 0; v < kGroup; ++v) best[v] = empty;
    for (const Tap outer : rows) {
      for (const Tap inner : columns) {
        const Tap tap = inner.within(outer);
        const char* from = source + c * sizeof(Lane) + tap.distance;
        VOLOPS_UNROLL
        for (int v = 0; v < kGroup; ++v) {
          if (v * sizeof(V) % 64 == 0) fetch_ahead(from + v * sizeof(V));
          later[v] = load<V>(from + v * sizeof(V));
          if (v % 2 || kGroup == 1) unordered |= compare.unordered(later[v & ~1], later[v]);
          update<Tracked>(compare, best[v], best_offset[v], compare.flipped(later[v]),
                          V{} + Lane(tap.offset));
        }
      }
    }
    fetch_ahead<sizeof(best)>(target + element * sizeof(Lane));
    VOLOPS_UNROLL
    for (int v = 0; v < kGroup; ++v) {
      store(target + element * sizeof(Lane) + v * sizeof(V), compare.flipped(best[v]));
      if constexpr (Tracked)
        store(offsets + element + v * kLanes<Lane>,
              __builtin_convertvector(best_offset[v], Vector<uint8_t, kLanes<Lane>>));
    }
  });
  return !any(unordered);
}

template <class Compare>
auto row_selector(Offsets offsets) {
  return offsets.data ? select_row<Compare, true> : select_row<Compare, false>;
}

}  // namespace

Verdict supports(const MaxPoolJob& job) {
  return has_vector_voxels(merged_into_voxels(job), kVectorBytes / job.dtype.bytes) &
         needs(!job.rule.samples.data, "the same windows in all channels") &
         needs(job.offsets.bytes <= 1 && job.rule.taps() <= 256, "windows of at most 256 taps");
}

void run(Context& context, const MaxPoolJob& job) {
  const MaxPoolJob problem = merged_into_voxels(job);
  const MaxPoolRule& rule = problem.rule;
  const Offsets offsets = job.offsets;
  const int bytes = job.dtype.bytes;
  const Ordering ordering(problem.dtype, rule.minimum);
  decltype(row_selector<Comparer<float>>(offsets)) exact, nan_free;
  with_compared_type(problem.dtype, [&](auto value) {
    nan_free = exact = row_selector<Comparer<decltype(value)>>(offsets);
  });
  if (problem.dtype == kFloat32)
    nan_free = rule.minimum ? row_selector<NumberComparer<true>>(offsets)
                            : row_selector<NumberComparer<false>>(offsets);
  for_each_voxel_row<Tap>(
      context, problem,
      [&](int axis, int64_t o, std::vector<Tap>& taps) {
        const auto [first, count] = rule.axis[axis].window(o);
        for (int64_t t = 0; t < count; ++t)
          taps.push_back(
              {(first + t * rule.axis[axis].dilation) * problem.source.stride[D + axis] * bytes,
               int(t * rule.radix(axis))});
      },
      [&](const VoxelRow<Tap>& row) {
        if (!nan_free(problem, ordering, row, offsets.data))
          exact(problem, ordering, row, offsets.data);
      });
}

}  // namespace volops::VOLOPS_ISA::max_pool::channels_last
