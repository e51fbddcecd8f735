// Samples with float32 sums and 32-bit offsets. A thread sweeps along D with its part of the
// matrix in registers. A float64 matrix takes two float64 operations for each axis of a point, and
// no more.
#include <algorithm>

#include "cuda/common/corner_vote.h"
#include "cuda/common/tiles.h"
#include "cuda/warp/cells.h"

namespace volops::cuda::warp::plane_sweep {
namespace {

// Each sampler gives a function of a channel's first corner.
template <class T>
struct Interpolating {
  using Value = T;
  static constexpr bool kIsCommon = !std::is_integral_v<T>;
  float fill;

  explicit Interpolating(const WarpJob& job) : fill(float(job.rule.fill)) {}

  VOLOPS_HD auto at(const Cell& cell) const {
    const auto mix = [&](int axis, float low, float high) {
      return multiply_add(cell.weight(axis, 1), high, cell.weight(axis, 0) * low);
    };
    float added = 0;
    if (fill != 0) {
      float inside = 1;
      VOLOPS_UNROLL
      for (int a = 2; a >= 0; --a)
        inside = mix(a, cell.is_real(a, 0) ? inside : 0, cell.is_real(a, 1) ? inside : 0);
      if (inside != 1) added = (1 - inside) * fill;
    }
    return [&cell, mix, added](const T* first) {
      const auto corner = [&](int k) {
        const T* const address = element_at(first, cell.steps[k]);
        return promote(cell.is_real(k) ? fetch(address) : T{});
      };
      const auto in_row = [&](int k) { return mix(2, corner(k), corner(k + 1)); };
      const auto in_plane = [&](int k) { return mix(1, in_row(k), in_row(k + 2)); };
      return round_to<T>(mix(0, in_plane(0), in_plane(4)) + added);
    };
  }
};

template <class Bits>
struct Nearest {
  using Value = Bits;
  static constexpr bool kIsCommon = false;
  Bits fill;

  explicit Nearest(const WarpJob& job) : fill(Bits(job.rule.fill_bits)) {}

  VOLOPS_HD auto at(const Cell& cell) const {
    bool real = true;
    int step = 0;
    VOLOPS_UNROLL
    for (int a = 0; a < 3; ++a) {
      real &= cell.is_real(a, cell.rounds_up(a));
      step += cell.rounds_up(a) ? cell.steps[4 >> a] : 0;
    }
    return [=, fill = fill](const Bits* first) { return real ? fetch(first, step) : fill; };
  }
};

template <class Bits>
struct Voting {
  using Value = Bits;
  static constexpr bool kIsCommon = true;
  Label<Bits> fill;
  Ballot<Bits> ballot;

  explicit Voting(const WarpJob& job) : fill(Bits(job.rule.fill_bits)), ballot(job.dtype) {}

  VOLOPS_HD auto at(const Cell& cell) const {
    return [this, &cell](const Bits* first) {
      Label<Bits> corners[8];
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k) {
        const Bits* const address = element_at(first, cell.steps[k]);
        corners[k] = cell.is_real(k) ? fetch(address) : fill;
      }
      if (!differences(corners)) return Bits(corners[0]);
      float weights[8];
      VOLOPS_UNROLL
      for (int k = 0; k < 8; ++k)
        weights[k] = cell.weight(0, k / 4) * cell.weight(1, k / 2 % 2) * cell.weight(2, k % 2);
      const auto nearest =
          corner_at(corners, cell.rounds_up(0), cell.rounds_up(1), cell.rounds_up(2));
      const float score = quick_score(nearest, corners, weights);
      return score > kMajority ? Bits(nearest) : ballot.winner(corners, weights, nearest, score);
    };
  }
};

// `IsPlain` says that it has one channel, a matrix alone, and zeros beyond the border.
template <class Sampler, class Real, bool IsPlain>
struct Sweep {
  using T = typename Sampler::Value;
  WarpRule rule;
  View source, target;
  WarpAxis<Real> axes[3];
  Cell geometry;
  int lanes;
  Tiles tiles;
  Sampler sampler;

  // A point is origin + slope * d, plus the field's value.
  VOLOPS_HD void read_matrix(const Tile& tile, Real (&origin)[3], Real (&slope)[3]) const {
    const View& view = rule.matrix.view;
    VOLOPS_UNROLL
    for (int a = 0; a < 3; ++a) {
      const auto entry = [&](int i) {
        return IsPlain || view.data ? fetch(reinterpret_cast<const Real*>(view.data),
                                            view.offset(0, 0, tile.n, a, i))
                                    : Real(i == a);
      };
      origin[a] = entry(1) * Real(tile.h.index) + entry(3) + entry(2) * Real(tile.w);
      slope[a] = entry(0);
    }
  }

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const View& field = rule.field.view;
    const Span<int> depths = tile.depths(target);
    Real origin[3], slope[3], d = Real(depths.first);
    read_matrix(tile, origin, slope);
    const auto first_of = [&](const View& view, int c) {
      return tile.n * view.stride[N] + view.offset(0, c, depths.first, tile.h.index, tile.w);
    };
    const T* const volume = tile.volume<T>(source);
    const float* values = reinterpret_cast<const float*>(field.data);
    const bool has_field = !IsPlain && field.data;
    if (has_field) values += first_of(field, 0);
    T* results = reinterpret_cast<T*>(target.data) + first_of(target, tile.c);
    Cell cell = geometry;
    cell.is_grid &= !IsPlain && sizeof(Real) == 4;
    cell.steps[0] = 0;
    VOLOPS_UNROLL
    for (int k = 1; k < 8; ++k) cell.steps[k] = kept(cell.steps[k]);
    VOLOPS_KEEP_LOOP
    for (int left = depths.size(); left > 0;
         --left, ++d, results = element_at(results, int(target.stride[D]))) {
      Real x[3];
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a) x[a] = multiply_add(slope[a], d, origin[a]);
      if (has_field) {
        VOLOPS_UNROLL
        for (int a = 0; a < 3; ++a) {
          const Real value = fetch(values, a * int(field.stride[C]));
          x[a] = cell.is_grid ? axes[a].from_grid(value) : x[a] + value;
        }
        values = element_at(values, int(field.stride[D]));
      }
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a) cell.places[a] = split(x[a]);
      if (!IsPlain && rule.border != Border::kZeros) {
        VOLOPS_UNROLL
        for (int a = 0; a < 3; ++a) {
          if (!cell.is_inside(a)) cell.places[a] = folded(axes[a], x[a]);
        }
      }
      const auto sample = sampler.at(cell);
      const T* from = element_at(volume, cell.first_corner());
      T* to = results;
      VOLOPS_KEEP_LOOP
      for (int c = tile.c;;) {
        *to = sample(from);
        if (IsPlain || (c += lanes) >= int(source.size[C])) break;
        from = element_at(from, lanes * int(source.stride[C]));
        to = element_at(to, lanes * int(target.stride[C]));
      }
    }
  }
};

// The most elements between two of one sample, with room for the border and a step of channels.
double sample_reach(const View& view) {
  double reach = 0;
  for (Dim dim : {C, D, H, W})
    reach += double(view.size[dim] + 4) * std::fabs(double(view.stride[dim]));
  return reach;
}

template <class Sampler, class Real>
void sweep(Context& context, const WarpJob& job) {
  const WarpRule& rule = job.rule;
  View shape = job.target;
  shape.size[C] = channel_lanes(rule, job.source, job.channels_last);
  const Tiles tiles(job.target.numel(), shape, job.channels_last, 1, 16);
  Cell geometry{{}, {int(rule.in[0]), int(rule.in[1]), int(rule.in[2])}, {}, rule.is_grid};
  for (int k = 0; k < 8; ++k) geometry.steps[k] = job.source.offset(0, 0, k / 4, k / 2 % 2, k % 2);
  const auto launch_as = [&](auto is_plain) {
    launch(context, tiles.threads(),
           Sweep<Sampler, Real, is_plain.value>{rule,
                                                job.source,
                                                job.target,
                                                {{rule, 0}, {rule, 1}, {rule, 2}},
                                                geometry,
                                                int(shape.size[C]),
                                                tiles,
                                                Sampler(job)});
  };
  const bool is_plain = job.source.size[C] == 1 && rule.matrix.view.data && !rule.field.view.data &&
                        rule.border == Border::kZeros;
  is_plain ? launch_as(std::bool_constant<Sampler::kIsCommon>{}) : launch_as(std::false_type{});
}

}  // namespace

Verdict supports(const WarpJob& job) {
  const WarpRule& rule = job.rule;
  const bool has_field = rule.field.view.data;
  const double reach = greater(greater(sample_reach(job.source), sample_reach(job.target)),
                               has_field ? sample_reach(rule.field.view) : 0);
  const int64_t longest = *std::max_element(rule.in, rule.in + 3);
  const bool folds_a_tie =
      rule.sampler == WarpRule::kNearest && !rule.is_grid && rule.border == Border::kReflect;
  return needs(!rule.differentiated, "no derivative") &
         needs(!rule.has_taps() && !rule.bounded && !folds_a_tie,
               "a cell, and none of SciPy's own rules") &
         needs(rule.copies() || job.dtype.sum_bytes() == 4, "sums in float32") &
         needs((!has_field || rule.field.dtype == kFloat32) && !(rule.is_grid && rule.in_double),
               "a grid or a displacement in float32") &
         needs(!rule.matrix.view.data || (rule.matrix.dtype.bytes == (rule.in_double ? 8 : 4) &&
                                          rule.matrix.view.reach() <= INT32_MAX),
               "a matrix as precise as the coordinates") &
         needs(longest <= (rule.in_double ? kLongestSplitAxis<double> : kLongestSplitAxis<float>),
               "shorter axes") &
         fits_tiles(job) &
         needs(reach <= double(largest_int32_index), "32-bit offsets within a sample");
}

void run(Context& context, const WarpJob& job) {
  with_coordinate_type<float>(job.rule, [&](auto real) {
    using Real = decltype(real);
    if (job.rule.interpolates()) {
      return with_number(job.dtype, [&](auto value) {
        using T = decltype(value);
        if constexpr (sizeof(Sum<T>) == 4) sweep<Interpolating<T>, Real>(context, job);
      });
    }
    with_width(job.dtype.bytes, [&](auto word) {
      using Bits = Signed<sizeof(word)>;
      (job.rule.sampler == WarpRule::kNearest ? sweep<Nearest<Bits>, Real>
                                              : sweep<Voting<Bits>, Real>)(context, job);
    });
  });
}

}  // namespace volops::cuda::warp::plane_sweep
