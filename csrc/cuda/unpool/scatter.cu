// Writes elements at flat indices, where the last of a repeat wins. Repeats are rare, so the first
// pass only notices them, by a bit for each target. The passes that settle them then return at
// once.
#include "cuda/common/atomics.h"
#include "cuda/unpool/indices.h"

namespace volops::cuda::unpool::scatter {
namespace {

enum Pass { kClaim, kForget, kCompete, kWriteWinners };

template <class Word, class I>
struct Scatter {
  View source, target;
  const int64_t* indices;
  uint32_t *repeats, *claimed;
  I* winners;
  Grid<I> grid;
  Pass pass;

  VOLOPS_HD void operator()(int64_t thread) const {
    if ((pass != kClaim && !*repeats) || !is_real(indices[thread], target.voxels())) return;
    const Point<I> p = grid(I(thread));
    const I at = target.offset(p.n, p.c, I(0), I(0), I(indices[thread]));
    bool writes = false;
    if (pass == kClaim) {
      writes = !(atomic_or(claimed + (at >> 5), 1u << (at & 31)) >> (at & 31) & 1);
      if (!writes) atomic_or(repeats, 1);
    }
    if (pass == kForget) winners[at] = 0;
    if (pass == kCompete) atomic_max(winners + at, I(thread));
    if (pass == kWriteWinners) writes = winners[at] == I(thread);
    if (writes) store_one(target.data, at, load_one<Word>(source.data, p.in(source)));
  }
};

}  // namespace

Verdict supports(const IndexJob& job) { return needs(!job.sums, "the last repeat to win"); }

void run(Context& context, const IndexJob& job) {
  const int64_t elements = job.target.numel(), words = elements / 32 + 2;
  uint32_t* const flags = scratch_array<uint32_t>(context, words);
  clear(context, flags, words * sizeof(uint32_t));
  clear(context, job.target.data, elements * job.dtype.bytes);
  with_width(job.dtype.bytes, [&](auto word) {
    with_index(fits_int32(job), [&](auto index) {
      using I = decltype(index);
      I* const winners = scratch_array<I>(context, elements);
      for (Pass pass : {kClaim, kForget, kCompete, kWriteWinners}) {
        launch(context, job.source.numel(),
               Scatter<decltype(word), I>{job.source, job.target, job.indices, flags, flags + 1,
                                          winners, Grid<I>(job.source, job.channels_last), pass});
      }
    });
  });
}

}  // namespace volops::cuda::unpool::scatter
