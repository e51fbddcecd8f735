// What the region ops share on both devices: what a label is, and how results follow from sums.
#pragma once

#include "core/view.h"

namespace volops {

// Labels compare by their bits, once every kind of background is 0: in floats also -0 and NaN.
struct LabelKeys {
  uint64_t magnitude = ~uint64_t(0), largest = ~uint64_t(0);

  VOLOPS_HD explicit LabelKeys(Dtype dtype) {
    if (!dtype.floating()) return;
    magnitude >>= 65 - 8 * dtype.bytes;
    largest = dtype.bytes == 8               ? uint64_t(0x7ff) << 52
              : dtype.bytes == 4             ? 0x7f800000
              : dtype.kind == Dtype::kBFloat ? 0x7f80
                                             : 0x7c00;
  }

  // For an unsigned word, or a vector of them.
  template <class Word, class V>
  VOLOPS_HD V of(V bits) const {
    return V((bits & Word(magnitude)) - 1) < Word(largest) ? bits : V{};
  }
};

// A number of any dtype, from its bits.
VOLOPS_HD double value_of(uint64_t bits, Dtype dtype) {
  const int unused = 64 - 8 * dtype.bytes;
  if (dtype.kind == Dtype::kSigned) return double(int64_t(bits << unused) >> unused);
  if (dtype.kind == Dtype::kBFloat) return promote(BFloat16{uint16_t(bits)});
  if (dtype.kind != Dtype::kFloat) return double(bits);
  if (dtype.bytes == 2) return promote(Float16{uint16_t(bits)});
  return dtype.bytes == 4 ? bit_cast<float>(uint32_t(bits)) : bit_cast<double>(bits);
}

// The row of a label in a table, or -1 if it has none.
VOLOPS_HD int64_t row_of(uint64_t key, Dtype dtype, int64_t rows) {
  if (!dtype.floating() && dtype.kind != Dtype::kSigned)
    return key < uint64_t(rows) ? int64_t(key) : -1;
  const double value = value_of(key, dtype);
  return value >= 0 && value < double(rows) && double(int64_t(value)) == value ? int64_t(value)
                                                                               : -1;
}

// Squares are summed in units of a power of two, so that they stay within float32's range.
struct Spacing {
  double step[3], unit;

  template <class Real>
  VOLOPS_HD Real squared(int axis, Real voxels) const {
    const Real length = voxels * Real(step[axis]);
    return length * length;
  }
  template <class Real>
  VOLOPS_HD Real distance(Real squared) const {
    return std::sqrt(squared) * Real(unit);
  }

  // Between two voxels. Each term only grows with its argument, also as rounded.
  VOLOPS_HD double squared(double d, double h, double w) const {
    return d * step[0] * (d * step[0]) + h * step[1] * (h * step[1]) + w * step[2] * (w * step[2]);
  }
};

struct Statistics {
  int64_t *count, *start, *stop;
  double *centroid, *mean, *deviation, *lowest, *highest;
};

struct LabelSums {
  double count;
  double of_image[4];  // as the job's task says
};

// Where the voxels of one label lie. All zeros is an absent label.
struct Extent {
  int64_t count, doubled_sum[3], stop[3];
  int64_t from_end[3];  // the axis's length less the start, so that it too is a maximum

  VOLOPS_HD static Extent of_run(const View& view, int64_t d, int64_t h, Range w) {
    const int64_t n = w.size();
    return {n,
            {2 * d * n, 2 * h * n, (w.first + w.end - 1) * n},
            {d + 1, h + 1, w.end},
            {view.size[D] - d, view.size[H] - h, view.size[W] - w.first}};
  }

  // Calls add(mine, theirs) or raise(mine, theirs) on each member.
  template <class Add, class Raise>
  VOLOPS_HD void merge(const Extent& other, Add add, Raise raise) {
    add(count, other.count);
    VOLOPS_UNROLL
    for (int a = 0; a < 3; ++a) {
      add(doubled_sum[a], other.doubled_sum[a]);
      raise(stop[a], other.stop[a]);
      raise(from_end[a], other.from_end[a]);
    }
  }

  VOLOPS_HD void write(const View& view, const Statistics& results, int64_t row) const {
    results.count[row] = count;
    VOLOPS_UNROLL
    for (int a = 0; a < 3; ++a) {
      results.start[3 * row + a] = count ? view.size[D + a] - from_end[a] : 0;
      results.stop[3 * row + a] = stop[a];
      results.centroid[3 * row + a] = count ? double(doubled_sum[a]) / double(2 * count) : NAN;
    }
  }
};

struct Metrics {
  double *dice, *hausdorff, *hausdorff_percentile, *average_distance, *surface_dice;
};

// What is known of one label on one side, and of its surface's distances to the other's.
struct Surface {
  int64_t voxels, shared, points, within;
  int64_t total;              // in fixed point, so that the order of the sum does not matter
  float farthest, ranked[2];  // the last are the two distances around the percentile
};

struct MetricsRule {
  Spacing spacing;
  double share;      // the percentile, from 0 to 1
  float tolerance;   // MONAI compares in float32
  double scale;      // of Surface::total
  Samples by_label;  // tolerances as (N, C, label), if there is not one for all

  VOLOPS_HD float tolerance_of(int64_t n, int64_t c, int64_t label) const {
    return by_label.data ? float(by_label.at(n, c, int(label))) : tolerance;
  }
  VOLOPS_HD float distance(double squared) const {
    return float(std::sqrt(squared) * spacing.unit);
  }
  VOLOPS_HD int64_t fixed(float distance) const { return std::llrint(distance * scale); }
  // Of ranked[0] or ranked[1], among the distances in ascending order.
  VOLOPS_HD int64_t rank(int64_t points, int upper) const {
    return lesser(int64_t(share * double(points - 1)) + upper, points - 1);
  }

  VOLOPS_HD void write(const Surface& a, const Surface& b, const Metrics& results,
                       int64_t row) const {
    const auto percentile = [&](const Surface& side) {
      const double fraction = share * double(side.points - 1) - double(rank(side.points, 0));
      return side.ranked[0] + fraction * (double(side.ranked[1]) - side.ranked[0]);
    };
    const bool both = a.points && b.points;
    const double points = double(a.points + b.points), missing = points ? INFINITY : NAN;
    results.dice[row] = points ? double(2 * a.shared) / double(a.voxels + b.voxels) : NAN;
    results.hausdorff[row] = both ? greater(a.farthest, b.farthest) : missing;
    results.hausdorff_percentile[row] = both ? greater(percentile(a), percentile(b)) : missing;
    results.average_distance[row] = both ? double(a.total + b.total) / scale / points : missing;
    results.surface_dice[row] = points ? double(a.within + b.within) / points : NAN;
  }
};

}  // namespace volops
