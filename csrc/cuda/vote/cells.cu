// The argmax of logits that grow. A thread takes a square of outputs in one column that lie between
// the same two planes and rows, and shares the eight corners of each class among them. If the
// volume grows much, a first pass finds each voxel's winner: corners that agree keep theirs.
#include "cuda/common/tiles.h"
#include "cuda/vote/one_argmax.h"

namespace volops::cuda::vote::cells {
namespace {

template <class T>
struct FindWinners {
  View source;
  Grid<int> grid;
  int* winners;  // -1 where a logit is not finite

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int> p = grid(int(thread));
    const T* from =
        reinterpret_cast<const T*>(source.data) + source.offset<int64_t>(p.n, 0, p.d, p.h, p.w);
    float best = -INFINITY, zero = 0;
    int winner = 0;
    for (int c = 0; c < int(source.size[C]); ++c, from += source.stride[C]) {
      const float value = promote(fetch(from));
      zero = multiply_add(value, 0.f, zero);
      if (value > best) {
        best = value;
        winner = c;
      }
    }
    winners[thread] = zero == 0 ? winner : -1;
  }
};

// Up to four outputs along an axis, between the same two inputs.
struct alignas(16) Group {
  int first, count, low, high;
  float fraction[4];
};

// The outputs before the first input share its cell, which may then need more groups than the rest.
struct Cut {
  int in_first, in_others;

  Cut() = default;
  Cut(const LinearAxis& axis, int side)
      : in_first(ceil_div(axis.starting_at(0).size(), side)), in_others(1) {
    for (int i = 1; i < axis.in; ++i)
      in_others = greater(in_others, ceil_div(axis.starting_at(i).size(), side));
  }
};

// Along D and H some groups may be empty. Along W a group is one output.
struct FillGroups {
  LinearRule rule;
  int side, first[3];
  Cut cuts[2];
  Group* table;

  VOLOPS_HD void operator()(int64_t thread) const {
    const int i = int(thread), along = (i >= first[1]) + (i >= first[2]), own = i - first[along];
    const LinearAxis& axis = rule.axis[along];
    Span<int> outputs{own, own + 1};
    if (along < 2) {
      const int later = own - cuts[along].in_first, parts = cuts[along].in_others;
      const Span<int> all = axis.starting_at(later < 0 ? 0 : 1 + later / parts);
      outputs.first = all.first + (later < 0 ? own : later % parts) * side;
      outputs.end = lesser(outputs.first + side, all.end);
    }
    Group& group = table[i];
    group = {outputs.first, outputs.size()};
    for (int k = 0; k < 4 && outputs.size() > 0; ++k) {
      const Between<int, float> place =
          axis.between<float>(lesser(outputs.first + k, outputs.end - 1));
      group.low = place.low;
      group.high = place.high;
      group.fraction[k] = place.fraction;
    }
  }
};

// `Classes` neighbours come with one load.
template <class T, int Side, int Classes>
struct ChooseInCell {
  ArgmaxJob job;
  View winners;
  const Group* tables[3];
  Grid<int> grid;

  VOLOPS_HD static Group look_up(const Group* entry) {
    const auto halves = reinterpret_cast<const int*>(entry);
    const Pack<int, 4> both[] = {Pack<int, 4>::fetch(halves), Pack<int, 4>::fetch(halves + 4)};
    return bit_cast<Group>(both);
  }

  // Returns false if a logit is not finite.
  VOLOPS_HD bool choose(const T* from, const int (&places)[8], const Group& d, const Group& h,
                        float w, int (&labels)[Side * Side]) const {
    const auto mix = [](float a, float b, float fraction) {
      return multiply_add(fraction, b - a, a);
    };
    float best[Side * Side], total = 0;
    VOLOPS_UNROLL
    for (float& score : best) score = -INFINITY;
    VOLOPS_UNROLL_TWICE
    for (int c = 0; c < int(job.source.size[C]);
         c += Classes, from += Classes * job.source.stride[C]) {
      Pack<T, Classes> corners[8];
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) corners[k] = Pack<T, Classes>::fetch(element_at(from, places[k]));
      VOLOPS_UNROLL
      for (int j = 0; j < Classes; ++j) {
        const auto line = [&](int k) {
          return mix(promote(corners[k].lane[j]), promote(corners[k + 1].lane[j]), w);
        };
        VOLOPS_UNROLL
        for (int i = 0; i < Side * Side; ++i) {
          const float score =
              mix(mix(line(0), line(2), h.fraction[i % Side]),
                  mix(line(4), line(6), h.fraction[i % Side]), d.fraction[i / Side]);
          if (i == 0) total += score;  // every corner has a part in it
          if (score > best[i]) {
            best[i] = score;
            labels[i] = c + j;
          }
        }
      }
    }
    return total - total == 0;
  }

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<int> p = grid(int(thread));
    const Group d = look_up(tables[0] + p.d), h = look_up(tables[1] + p.h),
                w = look_up(tables[2] + p.w);
    if (d.count <= 0 || h.count <= 0) return;
    const auto corner = [&](const View& view, int n, int k) {
      return view.offset(n, 0, k & 4 ? d.high : d.low, k & 2 ? h.high : h.low,
                         k & 1 ? w.high : w.low);
    };
    int places[8], agreed = -1, labels[Side * Side];
    if (winners.data) {
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) places[k] = load_one<int>(winners.data, corner(winners, p.n, k));
      if (!differences(places)) agreed = places[0];
    }
    VOLOPS_UNROLL
    for (int k = 0; k < 8; ++k) places[k] = kept(corner(job.source, 0, k));
    VOLOPS_UNROLL
    for (int& label : labels) label = greater(agreed, 0);
    const T* const sample =
        reinterpret_cast<const T*>(job.source.data) + p.n * job.source.stride[N];
    const View& target = job.target;
    if (agreed < 0 && !choose(sample, places, d, h, w.fraction[0], labels)) {
      VOLOPS_KEEP_LOOP
      for (int i = 0; i < d.count * h.count; ++i) {
        const Point<int64_t> output{p.n, 0, d.first + i / h.count, h.first + i % h.count, p.w};
        Offsets{target.data, job.label_bytes}.set(output.in(target), class_at<T>(job, output));
      }
      return;
    }
    const auto write = [&](auto label) {
      auto* const to = reinterpret_cast<decltype(label)*>(target.data) +
                       target.offset(p.n, 0, d.first, h.first, p.w);
      VOLOPS_UNROLL
      for (int i = 0; i < Side * Side; ++i) {
        if (i / Side < d.count && i % Side < h.count)
          *element_at(to, i / Side * int(target.stride[D]) + i % Side * int(target.stride[H])) =
              labels[i];
      }
    };
    const int bytes = job.label_bytes;
    bytes == 1   ? write(uint8_t{})
    : bytes == 2 ? write(uint16_t{})
    : bytes == 4 ? write(int{})
                 : write(int64_t{});
  }
};

}  // namespace

Verdict supports(const ArgmaxJob& job) {
  constexpr int64_t kLongestAxis = 1 << 14;  // the host looks at every cell
  const LinearAxis &d = job.rule.axis[0], &h = job.rule.axis[1];
  View sample = job.source;
  sample.size[N] = sample.size[C] = 1;
  return needs(!job.rounds, "scores that are not rounded") &
         needs(d.out >= d.in && h.out >= h.in && greater(d.out, h.out) <= kLongestAxis,
               "D and H to grow or stay, to at most 16,384 voxels") &
         needs(greater(sample.reach(),
                       16 * greater(job.target.numel(), job.source.numel() / job.source.size[C])) <=
                   largest_int32_index,
               "32-bit indices");
}

void run(Context& context, const ArgmaxJob& job) {
  constexpr int64_t kGrowthWorthAPass = 16;  // the pass reads all logits once more
  const LinearAxis* axis = job.rule.axis;
  View winners = job.source, threads = job.target;
  winners.size[C] = 1;
  const bool grows = job.target.numel() >= kGrowthWorthAPass * winners.numel();
  winners = View::dense(grows ? scratch_array<int>(context, winners.numel()) : nullptr,
                        winners.size, false);
  const int side = axis[0].out * axis[1].out > 6 * axis[0].in * axis[1].in ? 4 : 2;
  FillGroups fill{job.rule, side};
  for (int a = 0; a < 2; ++a) {
    const Cut cut = fill.cuts[a] = Cut(axis[a], side);
    threads.size[D + a] = cut.in_first + (axis[a].in - 1) * cut.in_others;
    fill.first[a + 1] = fill.first[a] + int(threads.size[D + a]);
  }
  fill.table = scratch_array<Group>(context, fill.first[2] + axis[2].out);
  launch(context, fill.first[2] + axis[2].out, fill);
  with_model_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    if (grows)
      launch(context, winners.numel(),
             FindWinners<T>{job.source, {winners, false}, reinterpret_cast<int*>(winners.data)});
    const auto choose = [&](auto square, auto classes) {
      launch(context, threads.numel(),
             ChooseInCell<T, square.value, classes.value>{
                 job,
                 winners,
                 {fill.table, fill.table + fill.first[1], fill.table + fill.first[2]},
                 {threads, false}});
    };
    const auto with_side = [&](auto classes) {
      side == 2 ? choose(Constant<2>{}, classes) : choose(Constant<4>{}, classes);
    };
    packs_along(C, job.source, 4, sizeof(T)) ? with_side(Constant<4>{}) : with_side(Constant<1>{});
  });
}

}  // namespace volops::cuda::vote::cells
