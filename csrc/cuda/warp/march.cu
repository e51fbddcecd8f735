// Samples with float32 sums and 32-bit offsets. A thread marches along D with its part of the
// matrix in registers. A float64 matrix takes two float64 operations for each axis of a point, and
// no more.
#include <algorithm>

#include "cuda/common/tiles.h"
#include "cuda/common/votes.h"
#include "cuda/warp/cells.h"

namespace volops::cuda::warp::march {
namespace {

// A point among its eight corners, of which only the real ones may be read.
template <class Real>
struct Cell {
  const CellAxis<Real> (&axes)[3];
  const int (&steps)[8];
  Place places[3];

  VOLOPS_HD bool is_real(int axis, int side) const {
    return axes[axis].holds(places[axis].low + side);
  }
  VOLOPS_HD bool is_real(int k) const {
    return is_real(0, k / 4) && is_real(1, k / 2 % 2) && is_real(2, k % 2);
  }
  VOLOPS_HD float weight(int axis, int side) const {
    return side ? places[axis].fraction : 1 - places[axis].fraction;
  }
  VOLOPS_HD bool rounds_up(int axis) const { return axes[axis].rounds_up(places[axis]); }
};

// Each sampler gives a function of a channel's first corner.
template <class T>
struct Interpolating {
  using Value = T;
  float fill;

  explicit Interpolating(const WarpJob& job) : fill(float(job.rule.fill)) {}

  template <class Real>
  VOLOPS_HD auto at(const Cell<Real>& cell) const {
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
  Bits fill;

  explicit Nearest(const WarpJob& job) : fill(Bits(job.rule.fill_bits)) {}

  template <class Real>
  VOLOPS_HD auto at(const Cell<Real>& cell) const {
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
  Label<Bits> fill;
  Ballot<Bits> ballot;

  explicit Voting(const WarpJob& job) : fill(Bits(job.rule.fill_bits)), ballot(job.dtype) {}

  template <class Real>
  VOLOPS_HD auto at(const Cell<Real>& cell) const {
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
      return ballot.winner(
          corners, weights,
          corner_at(corners, cell.rounds_up(0), cell.rounds_up(1), cell.rounds_up(2)));
    };
  }
};

template <class Sampler, class Real>
struct March {
  using T = typename Sampler::Value;
  WarpRule rule;
  View source, target;
  CellAxis<Real> axes[3];
  int steps[8], lanes;
  Tiles tiles;
  Sampler sampler;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Tile tile = tiles.at(thread);
    const View& field = rule.field.view;
    const Span<int> depths = tile.depths(target);
    // A point is origin + slope * d, plus the field's value.
    Real origin[3] = {}, slope[3] = {};
    VOLOPS_UNROLL
    for (int a = 0; a < 3 && !rule.is_grid; ++a) {
      const MatrixRow<Real> row(rule, a, tile.n);
      origin[a] = row.at(row.start(0, Real(tile.h.index)), Real(tile.w));
      slope[a] = row.entry[0];
    }
    const auto first_of = [&](const View& view, int c) {
      return view.offset<int64_t>(tile.n, c, depths.first, tile.h.index, tile.w);
    };
    const T* const volume = tile.volume<T>(source);
    const float* values =
        field.data ? reinterpret_cast<const float*>(field.data) + first_of(field, 0) : nullptr;
    T* results = reinterpret_cast<T*>(target.data) + first_of(target, tile.c);
    Real d = Real(depths.first);
    VOLOPS_KEEP_LOOP
    for (int left = depths.size(); left > 0; --left, ++d, results += target.stride[D]) {
      Real x[3];
      VOLOPS_UNROLL
      for (int a = 0; a < 3; ++a) x[a] = multiply_add(slope[a], d, origin[a]);
      if (field.data) {
        VOLOPS_UNROLL
        for (int a = 0; a < 3; ++a) {
          const Real value = fetch(values, a * int(field.stride[C]));
          x[a] = sizeof(Real) == 4 && rule.is_grid ? axes[a].rule.from_grid(value) : x[a] + value;
        }
        values += field.stride[D];
      }
      const Cell<Real> cell{
          axes, steps, {axes[0].locate(x[0]), axes[1].locate(x[1]), axes[2].locate(x[2])}};
      const auto sample = sampler.at(cell);
      const T* from =
          element_at(volume, cell.places[0].low * steps[4] + cell.places[1].low * steps[2] +
                                 cell.places[2].low * steps[1]);
      T* to = results;
      VOLOPS_KEEP_LOOP
      for (int c = tile.c;;) {
        *to = sample(from);
        if ((c += lanes) >= int(source.size[C])) break;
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
void march(Context& context, const WarpJob& job) {
  const WarpRule& rule = job.rule;
  View shape = job.target;
  shape.size[C] = channel_lanes(rule, job.source, job.channels_last);
  March<Sampler, Real> body{rule,
                            job.source,
                            job.target,
                            {{rule, 0}, {rule, 1}, {rule, 2}},
                            {},
                            int(shape.size[C]),
                            Tiles(job.target.numel(), shape, job.channels_last, 1, 16),
                            Sampler(job)};
  for (int k = 0; k < 8; ++k) body.steps[k] = int(CornerSteps(job.source)[k]);
  launch(context, body.tiles.threads(), body);
}

}  // namespace

Verdict supports(const WarpJob& job) {
  const WarpRule& rule = job.rule;
  const bool has_field = rule.field.view.data;
  const double reach = greater(greater(sample_reach(job.source), sample_reach(job.target)),
                               has_field ? sample_reach(rule.field.view) : 0);
  const int64_t longest = *std::max_element(rule.in, rule.in + 3);
  return needs(!rule.differentiated, "no derivative") &
         needs(rule.copies() || job.dtype.sum_bytes() == 4, "sums in float32") &
         needs((!has_field || rule.field.dtype == kFloat32) && !(rule.is_grid && rule.in_double),
               "a grid or a displacement in float32") &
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
        if constexpr (sizeof(Sum<T>) == 4) march<Interpolating<T>, Real>(context, job);
      });
    }
    with_width(job.dtype.bytes, [&](auto word) {
      using Bits = Signed<sizeof(word)>;
      (job.rule.sampler == WarpRule::kNearest ? march<Nearest<Bits>, Real>
                                              : march<Voting<Bits>, Real>)(context, job);
    });
  });
}

}  // namespace volops::cuda::warp::march
