// The argmax of logits that grow. A thread takes a square of outputs in one or two columns, all
// within one cell, and shares the eight corners of each class among them. If the
// volume grows much, a first pass finds each voxel's winner: corners that agree keep theirs.
#include "cuda/common/tiles.h"
#include "cuda/label_resize/one_argmax.h"

namespace volops::cuda::label_resize::argmax_by_cell {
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

// Some groups may be empty, unless they are of one output.
struct FillGroups {
  LinearRule rule;
  int sides[3], first[4];
  Cut cuts[3];
  Group* table;

  VOLOPS_HD void operator()(int64_t thread) const {
    const int i = int(thread), along = (i >= first[1]) + (i >= first[2]), own = i - first[along];
    const LinearAxis& axis = rule.axis[along];
    Span<int> outputs{own, own + 1};
    if (const int side = sides[along]; side > 1) {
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
template <class T, int Side, int Columns, int Classes>
struct ChooseInCell {
  static constexpr int kOutputs = Side * Side * Columns;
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
                        const Group& w, int (&labels)[kOutputs]) const {
    const auto mix = [](float a, float b, float fraction) {
      return multiply_add(fraction, b - a, a);
    };
    const int64_t step = Classes * job.source.stride[C];
    float best[kOutputs], total = 0;
    VOLOPS_UNROLL
    for (float& score : best) score = -INFINITY;
    VOLOPS_UNROLL_TWICE
    for (int c = 0; c < int(job.source.size[C]); c += Classes, from += step) {
      Pack<T, Classes> corners[8];
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) corners[k] = Pack<T, Classes>::fetch(element_at(from, places[k]));
      VOLOPS_UNROLL
      for (int j = 0; j < Classes; ++j) {
        VOLOPS_UNROLL
        for (int i = 0; i < kOutputs; ++i) {
          const auto line = [&](int k) {
            return mix(promote(corners[k].lane[j]), promote(corners[k + 1].lane[j]),
                       w.fraction[i % Columns]);
          };
          const auto plane = [&](int k) {
            return mix(line(k), line(k + 2), h.fraction[i / Columns % Side]);
          };
          const float score = mix(plane(0), plane(4), d.fraction[i / Columns / Side]);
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
    if (d.count <= 0 || h.count <= 0 || w.count <= 0) return;
    const auto corner = [&](const View& view, int n, int k) {
      return view.offset(n, 0, k & 4 ? d.high : d.low, k & 2 ? h.high : h.low,
                         k & 1 ? w.high : w.low);
    };
    int places[8], agreed = -1, labels[kOutputs];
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
    if (agreed < 0 && !choose(sample, places, d, h, w, labels)) {
      VOLOPS_KEEP_LOOP
      for (int i = 0; i < d.count * h.count * w.count; ++i) {
        const Point<int64_t> output{p.n, 0, d.first + i / w.count / h.count,
                                    h.first + i / w.count % h.count, w.first + i % w.count};
        Offsets{target.data, job.label_bytes}.set(output.in(target), class_at<T>(job, output));
      }
      return;
    }
    const auto write = [&](auto label) {
      auto* const to = reinterpret_cast<decltype(label)*>(target.data) +
                       target.offset(p.n, 0, d.first, h.first, w.first);
      VOLOPS_UNROLL
      for (int i = 0; i < kOutputs; ++i) {
        const int plane = i / Columns / Side, row = i / Columns % Side, column = i % Columns;
        auto* const address =
            element_at(to, plane * int(target.stride[D]) + row * int(target.stride[H]));
        if (plane < d.count && row < h.count && column < w.count) address[column] = labels[i];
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
         needs(d.out >= d.in && h.out >= h.in, "D and H to grow or stay") &
         needs(greater(greater(d.out, h.out), job.rule.axis[2].out) <= kLongestAxis,
               "axes of at most 16,384 voxels") &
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
  const int side = int(clamp<int64_t>(
      greater(ceil_div(axis[0].out, axis[0].in), ceil_div(axis[1].out, axis[1].in)), 2, 4));
  const bool is_cube =
      side == 2 && 2 * axis[2].out > 3 * axis[2].in && axis[2].out <= 2 * axis[2].in;
  FillGroups fill{job.rule, {side, side, is_cube ? 2 : 1}};
  for (int a = 0; a < 3; ++a) {
    if (fill.sides[a] > 1) {
      const Cut cut = fill.cuts[a] = Cut(axis[a], fill.sides[a]);
      threads.size[D + a] = cut.in_first + (axis[a].in - 1) * cut.in_others;
    }
    fill.first[a + 1] = fill.first[a] + int(threads.size[D + a]);
  }
  fill.table = scratch_array<Group>(context, fill.first[3]);
  launch(context, fill.first[3], fill);
  with_model_float(job.dtype, [&](auto value) {
    using T = decltype(value);
    if (grows)
      launch(context, winners.numel(),
             FindWinners<T>{job.source, {winners, false}, reinterpret_cast<int*>(winners.data)});
    const auto choose = [&](auto square, auto columns, auto classes) {
      launch(context, threads.numel(),
             ChooseInCell<T, square.value, columns.value, classes.value>{
                 job,
                 winners,
                 {fill.table, fill.table + fill.first[1], fill.table + fill.first[2]},
                 {threads, false}});
    };
    const auto with_side = [&](auto classes) {
      const Constant<1> one;
      const Constant<2> two;
      if (side == 2) return is_cube ? choose(two, two, classes) : choose(two, one, classes);
      side == 3 ? choose(Constant<3>{}, one, classes) : choose(Constant<4>{}, one, classes);
    };
    packs_along(C, job.source, 4, sizeof(T)) ? with_side(Constant<4>{}) : with_side(Constant<1>{});
  });
}

}  // namespace volops::cuda::label_resize::argmax_by_cell
