// Max pooling's gradient on vector voxels: each input gathers from the outputs that chose it. The
// sums run in output order, so they have the bits of the scatter variant's.
#include "cpu/common/channels_last.h"

namespace volops::VOLOPS_ISA::max_pool_backward::channels_last {
namespace {

// An output whose window holds the input, and the offset that it saved if it chose that one.
struct Reader {
  int64_t grad_at, offsets_at;  // in elements
  int offset;

  Reader within(Reader outer) const {
    return {outer.grad_at + grad_at, outer.offsets_at + offsets_at, outer.offset + offset};
  }
};

template <class T>
void gather_row(const Problem& problem, const View& offsets, const VoxelRow<Reader>& row) {
  using V = Vector<Sum<T>>;
  using Lane = Signed<sizeof(Sum<T>)>;
  constexpr int kStep = kLanes<Lane>;
  const char *const grad = problem.source.data + row.n * problem.source.stride[N] * sizeof(T),
                    *const saved = offsets.data + row.n * offsets.stride[N];
  char* const target = problem.target.data;
  const Slice<Reader> rows = whole(row.rows);
  row.for_each_group<kStep>([&](int64_t, int64_t c, auto group, Slice<Reader> columns,
                                int64_t element) VOLOPS_INLINE_LAMBDA {
    constexpr int kGroup = group;
    V sum[kGroup] = {};
    for (const Reader outer : rows) {
      for (const Reader inner : columns) {
        const Reader reader = inner.within(outer);
        VOLOPS_UNROLL
        for (int v = 0; v < kGroup; ++v) {
          const auto chosen =
              load_bytes_as<Lane>(saved + reader.offsets_at + c + v * kStep) == Lane(reader.offset);
          sum[v] += V(
              Vector<Lane>(chosen) &
              Vector<Lane>(load_promoted<T>(grad + (reader.grad_at + c + v * kStep) * sizeof(T))));
        }
      }
    }
    VOLOPS_UNROLL
    for (int v = 0; v < kGroup; ++v)
      store_rounded<T>(target + (element + v * kStep) * sizeof(T), sum[v]);
  });
}

}  // namespace

Verdict supports(const MaxPoolJob& job) {
  return has_vector_voxels(merged_into_voxels(job), kVectorBytes / job.dtype.sum_bytes()) &
         needs(!job.rule.samples.data, "the same windows in all channels") &
         needs(job.offsets.bytes == 1, "windows of at most 256 taps");
}

void run(Context& context, const MaxPoolJob& job) {
  const MaxPoolJob problem = merged_into_voxels(job);
  const MaxPoolRule& rule = problem.rule;
  const View saved = View::dense(job.offsets.data, problem.source.size, true);
  with_float(problem.dtype, [&](auto value) {
    for_each_voxel_row<Reader>(
        context, problem,
        [&](int axis, int64_t i, std::vector<Reader>& readers) {
          rule.axis[axis].for_each_reader(i, 0, [&](int64_t o, int64_t tap) {
            readers.push_back({o * problem.source.stride[D + axis], o * saved.stride[D + axis],
                               int(tap * rule.radix(axis))});
          });
        },
        [&](const VoxelRow<Reader>& row) { gather_row<decltype(value)>(problem, saved, row); });
  });
}

}  // namespace volops::VOLOPS_ISA::max_pool_backward::channels_last
