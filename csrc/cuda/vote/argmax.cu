// The argmax of resized logits. A thread takes one output column of the space between two planes
// and two rows of the input, and shares the eight corners of each class among its outputs. If the
// volume grows, a first pass finds each voxel's winner: corners that agree keep theirs.
#include "cuda/common/grid.h"

namespace volops::cuda::vote::argmax {
namespace {

constexpr int kChunk = 2;  // outputs along D, and along H, that are worked out together

// Torch's rule: the first maximum, or else the first NaN.
template <class Real>
VOLOPS_HD bool beats(Real later, Real best) {
  return !(later <= best) && best == best;
}

template <class T>
struct FindWinners {
  View source;
  AnyGrid grid;
  int* winners;  // -1 where a logit is not finite

  VOLOPS_HD void operator()(int64_t thread) const {
    const T* from = reinterpret_cast<const T*>(source.data) + grid(thread).in(source);
    Sum<T> best = -INFINITY, zero = 0;
    int winner = 0;
    for (int c = 0; c < int(source.size[C]); ++c, from += source.stride[C]) {
      const Sum<T> value = promote(fetch(from));
      zero = multiply_add<Sum<T>>(value, 0, zero);
      if (value > best) {
        best = value;
        winner = c;
      }
    }
    winners[thread] = zero == 0 ? winner : -1;
  }
};

// `Classes` neighbours come with one load.
template <class T, int Classes>
struct ChooseInCell {
  using Real = Sum<T>;
  View source, target, winners;
  LinearRule rule;
  AnyGrid grid;
  int label_bytes;
  bool rounds;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int64_t> cell = grid(thread);
    const Range planes = rule.axis[0].starting_at(cell.d), rows = rule.axis[1].starting_at(cell.h);
    if (planes.size() <= 0 || rows.size() <= 0) return;
    const auto between = [&](int axis, int64_t o) { return rule.axis[axis].between<Real>(o); };
    const auto d = between(0, planes.first), h = between(1, rows.first), w = between(2, cell.w);
    const auto corner = [&](const View& view, int k) {
      return view.offset<int64_t>(cell.n, 0, k & 4 ? d.high : d.low, k & 2 ? h.high : h.low,
                                  k & 1 ? w.high : w.low);
    };
    int agreed = -1;
    if (winners.data) {
      int corners[8];
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) corners[k] = load_one<int>(winners.data, corner(winners, k));
      if (!differences(corners)) agreed = corners[0];
    }
    for (int64_t od = planes.first; od < planes.end; od += kChunk) {
      for (int64_t oh = rows.first; oh < rows.end; oh += kChunk) {
        Real along_d[kChunk], along_h[kChunk], best[kChunk * kChunk];
        int label[kChunk * kChunk];
        VOLOPS_UNROLL
        for (int i = 0; i < kChunk; ++i) {
          along_d[i] = between(0, lesser(od + i, planes.end - 1)).fraction;
          along_h[i] = between(1, lesser(oh + i, rows.end - 1)).fraction;
        }
        VOLOPS_UNROLL
        for (int i = 0; i < kChunk * kChunk; ++i) {
          best[i] = -INFINITY;
          label[i] = greater(agreed, 0);
        }
        const T* from = reinterpret_cast<const T*>(source.data);
        VOLOPS_KEEP_LOOP
        for (int c = 0; agreed < 0 && c < int(source.size[C]);
             c += Classes, from += Classes * source.stride[C]) {
          Pack<T, Classes> corners[8];
          VOLOPS_UNROLL
          for (int k = 0; k < 8; ++k)
            corners[k] = Pack<T, Classes>::fetch(from + corner(source, k));
          VOLOPS_UNROLL
          for (int j = 0; j < Classes; ++j) {
            const auto mix = [](Real a, Real b, Real fraction) {
              return multiply_add(fraction, b, (1 - fraction) * a);
            };
            const auto line = [&](int k) {
              return mix(promote(corners[k].lane[j]), promote(corners[k + 1].lane[j]), w.fraction);
            };
            VOLOPS_UNROLL
            for (int i = 0; i < kChunk * kChunk; ++i) {
              Real score = mix(mix(line(0), line(2), along_h[i % kChunk]),
                               mix(line(4), line(6), along_h[i % kChunk]), along_d[i / kChunk]);
              if (sizeof(T) == 2 && rounds) score = promote(round_to<T>(score));
              if (beats(score, best[i])) {
                best[i] = score;
                label[i] = c + j;
              }
            }
          }
        }
        VOLOPS_UNROLL
        for (int i = 0; i < kChunk * kChunk; ++i) {
          if (od + i / kChunk < planes.end && oh + i % kChunk < rows.end)
            Offsets{target.data, label_bytes}.set(
                target.offset<int64_t>(cell.n, 0, od + i / kChunk, oh + i % kChunk, cell.w),
                label[i]);
        }
      }
    }
  }
};

}  // namespace

void run(Context& context, const ArgmaxJob& job) {
  constexpr int64_t kGrowthWorthAPass = 16;  // the pass reads all logits once more
  View winners = job.source, cells = job.source;
  winners.size[C] = cells.size[C] = 1;
  cells.size[W] = job.target.size[W];
  const bool grows = !job.rounds && job.target.numel() >= kGrowthWorthAPass * winners.numel();
  winners = View::dense(grows ? scratch_array<int>(context, winners.numel()) : nullptr,
                        winners.size, false);
  with_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    if (grows)
      launch(context, winners.numel(),
             FindWinners<T>{job.source, {winners, false}, reinterpret_cast<int*>(winners.data)});
    const auto choose = [&](auto classes) {
      launch(context, cells.numel(),
             ChooseInCell<T, classes.value>{job.source,
                                            job.target,
                                            winners,
                                            job.rule,
                                            {cells, false},
                                            job.label_bytes,
                                            job.rounds});
    };
    constexpr int kPacked = sizeof(T) == 8 ? 2 : 4;
    packs_along(C, job.source, kPacked, sizeof(T)) ? choose(Constant<kPacked>{})
                                                   : choose(Constant<1>{});
  });
}

}  // namespace volops::cuda::vote::argmax
