// Compares two label maps, with the CPU's results and no synchronisation.
//
// Each surface voxel finds the nearest of the other map's in a tree of boxes. The percentile is
// then found bit by bit, by counting the distances under a bound.
#include "cuda/regions/box_tree.h"
#include "cuda/regions/prefix_sums.h"

namespace volops::cuda::regions::surface_metrics {
namespace {

// One of the maps. Its table has a row for each label of each volume.
struct Side {
  Labels labels;
  Surface* surfaces;
  int64_t rows;

  // -1 for the background too.
  VOLOPS_HD int64_t row(const Voxel& p) const {
    const int64_t label = row_of(labels(p), labels.dtype, rows);
    return label > 0 ? labels.volume(p) * rows + label : -1;
  }

  VOLOPS_HD bool on_surface(const Voxel& p) const {
    if (labels.on_border(p)) return true;
    const int64_t at = p.in(labels.view);
    const uint64_t key = labels.at(at);
    VOLOPS_KEEP_LOOP
    for (int face = 0; face < 6; ++face) {
      if (labels.at(at + (face % 2 * 2 - 1) * labels.view.stride[D + face / 2]) != key) return true;
    }
    return false;
  }

  VOLOPS_HD int64_t surface_row(const Voxel& p) const {
    const int64_t own = row(p);
    return own >= 0 && on_surface(p) ? own : -1;
  }
};

struct CountVoxels {
  Side own, other;
  Pieces pieces;

  VOLOPS_HD void operator()(int64_t thread) const {
    pieces.for_each_run(
        thread, [&](const Voxel& p) { return own.row(p); },
        [&](Voxel p, int64_t length, int64_t row) {
          if (row < 0) return;
          int64_t shared = 0, points = 0;
          VOLOPS_KEEP_LOOP
          for (int64_t i = 0; i < length; ++i, ++p.w) {
            shared += other.row(p) == row;
            points += own.on_surface(p);
          }
          atomic_add(&own.surfaces[row].voxels, length);
          if (shared) atomic_add(&own.surfaces[row].shared, shared);
          if (points) atomic_add(&own.surfaces[row].points, points);
        });
  }
};

// From one side to the other.
struct Direction {
  Side from, to;
  MetricsRule rule;
  AnyGrid grid;
  int64_t* starts;   // of each row's part of the other side's surface voxels
  float* distances;  // of each voxel, or -1
  int64_t* below;  // for each row and ranked distance: those under its next bit, then all under it
};

struct CopyCounts {
  Direction way;

  VOLOPS_HD void operator()(int64_t row) const { way.starts[row] = way.to.surfaces[row].points; }
};

template <class I>
struct PlacePoints {
  Direction way;
  I* places;

  VOLOPS_HD void operator()(int64_t thread) const {
    const int64_t row = way.to.surface_row(way.grid(thread));
    places[thread] = row < 0 ? -1 : I(way.starts[row]);
  }
};

template <class I>
struct Measure {
  Direction way;
  BoxTree<I> tree;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Voxel p = way.grid(thread);
    const int64_t row = way.from.surface_row(p);
    way.distances[thread] = -1;
    if (row < 0 || !way.to.surfaces[row].points) return;
    const Range part{way.starts[row], way.starts[row] + way.to.surfaces[row].points};
    const double squared =
        way.to.surface_row(p) == row ? 0 : tree.nearest(p, part, way.rule.spacing);
    const float distance = way.distances[thread] = way.rule.distance(squared);
    Surface& surface = way.from.surfaces[row];
    if (distance <= way.rule.tolerance_of(p.n, p.c, row % way.from.rows))
      atomic_add<int64_t>(&surface.within, 1);
    if (distance > 0) atomic_add(&surface.total, way.rule.fixed(distance));
    raise_to(reinterpret_cast<int*>(&surface.farthest), bit_cast<int>(distance));
  }
};

// The bits of a distance order as it does. A ranked one takes a bit if few enough lie under that.
struct CountBelow {
  Direction way;
  int bit;

  VOLOPS_HD void operator()(int64_t thread) const {
    if (way.distances[thread] < 0) return;
    const int64_t row = way.from.row(way.grid(thread));
    VOLOPS_UNROLL
    for (int upper = 0; upper < 2; ++upper) {
      // Those that an earlier bit has settled are counted already.
      const int known = bit_cast<int>(way.from.surfaces[row].ranked[upper]);
      if (bit_cast<int>(way.distances[thread]) >> bit == known >> bit)
        atomic_add<int64_t>(way.below + 4 * row + upper, 1);
    }
  }
};

struct SettleBit {
  Direction way;
  int bit;

  VOLOPS_HD void operator()(int64_t thread) const {
    const int upper = thread % 2;
    Surface& surface = way.from.surfaces[thread / 2];
    int64_t &fresh = way.below[thread / 2 * 4 + upper], &settled = (&fresh)[2];
    if (settled + fresh <= way.rule.rank(surface.points, upper)) {
      surface.ranked[upper] = bit_cast<float>(bit_cast<int>(surface.ranked[upper]) | 1 << bit);
      settled += fresh;
    }
    fresh = 0;
  }
};

struct Finish {
  MetricsJob job;
  const Surface *first, *second;

  VOLOPS_HD void operator()(int64_t row) const {
    job.rule.write(first[row], second[row], job.results, row);
  }
};

template <class I>
void compare(Context& context, const MetricsJob& job) {
  const View layout = View::dense(nullptr, job.source.size, false);
  const int64_t voxels = layout.numel(), rows = layout.size[N] * layout.size[C] * job.rows;
  const Side sides[] = {
      {{job.source, job.dtype}, zeroed_array<Surface>(context, rows), job.rows},
      {{job.other.view, job.other.dtype}, zeroed_array<Surface>(context, rows), job.rows}};
  const Pieces pieces(layout);
  for (int s = 0; s < 2; ++s)
    launch(context, pieces.count(), CountVoxels{sides[s], sides[1 - s], pieces});
  const BoxTree<I> tree = make_room_for_tree<I>(context, layout);
  I* const places = scratch_array<I>(context, voxels);
  Direction way{sides[0],
                sides[1],
                job.rule,
                {layout, false},
                scratch_array<int64_t>(context, rows),
                scratch_array<float>(context, voxels),
                scratch_array<int64_t>(context, 4 * rows)};
  for (int s = 0; s < 2; ++s, std::swap(way.from, way.to)) {
    launch(context, rows, CopyCounts{way});
    make_prefix_sums(context, way.starts, rows);
    launch(context, voxels, PlacePoints<I>{way, places});
    build(context, tree, layout, places);
    launch(context, voxels, Measure<I>{way, tree});
    clear(context, way.below, 4 * rows * sizeof(int64_t));
    for (int bit = 30; bit >= 0; --bit) {
      launch(context, voxels, CountBelow{way, bit});
      launch(context, 2 * rows, SettleBit{way, bit});
    }
  }
  launch(context, rows, Finish{job, sides[0].surfaces, sides[1].surfaces});
}

}  // namespace

void run(Context& context, const MetricsJob& job) {
  with_index(job.source.numel() <= largest_int32_index,
             [&](auto index) { compare<decltype(index)>(context, job); });
}

}  // namespace volops::cuda::regions::surface_metrics
