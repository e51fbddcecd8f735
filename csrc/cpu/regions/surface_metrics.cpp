// Compares two label maps. The surface voxels of each are listed by label, and each then finds its
// nearest in a tree of the other's. The cost follows the surfaces, not the labels or their boxes.
#include <numeric>

#include "cpu/regions/each_volume.h"
#include "cpu/regions/kd_tree.h"

namespace volops::VOLOPS_ISA::regions::surface_metrics {
namespace {

// Calls f(label, d, h, w) for each surface voxel of a label that has a row, other than 0.
template <class Word, class F>
void for_each_surface_voxel(const Operand& map, int64_t rows, F f) {
  for (int64_t d = 0; d < map.depth; ++d) {
    for (int64_t h = 0; h < map.height; ++h) {
      const bool is_border = d == 0 || h == 0 || d == map.depth - 1 || h == map.height - 1;
      const auto beside = [&](int64_t by_d, int64_t by_h) {
        return is_border ? nullptr : map.row<Word>(d + by_d, h + by_h);
      };
      const Word *const a = beside(-1, 0), *const b = beside(1, 0), *const c = beside(0, -1),
                        *const e = beside(0, 1);
      for_each_run(map.row<Word>(d, h), map.width, map.keys, [&](Range voxels, Word key) {
        const int64_t label = row_of(key, map.dtype, rows);
        for (int64_t w = voxels.first; label > 0 && w < voxels.end; ++w) {
          if (is_border || w == voxels.first || w == voxels.end - 1 ||
              ((a[w] ^ key) | (b[w] ^ key) | (c[w] ^ key) | (e[w] ^ key)))
            f(label, d, h, w);
        }
      });
    }
  }
}

template <class Code>
class Comparer {
 public:
  explicit Comparer(const MetricsJob& job)
      : job_(job),
        packing_(job.source),
        sides_{{{job.source, job.dtype}}, {{job.other.view, job.other.dtype}}} {}

  void operator()(int64_t volume, const Threads& threads) {
    for (Side& side : sides_) {
      side.map.seek(volume, threads);
      side.surfaces.assign(job_.rows, {});
    }
    threads.share_unevenly(3, [&] {
      return [&](int64_t task) { task < 2 ? list_surfaces(sides_[task]) : count_voxels(); };
    });
    threads.share_unevenly(2 * job_.rows, [&] {
      return [&](int64_t task) {
        if (is_on_both_sides(task / 2)) sides_[task % 2].trees[task / 2].build();
      };
    });
    for (int s = 0; s < 2; ++s) measure(volume, sides_[s], sides_[1 - s], threads);
    for (int64_t row = 0; row < job_.rows; ++row)
      job_.rule.write(sides_[0].surfaces[row], sides_[1].surfaces[row], job_.results,
                      volume * job_.rows + row);
  }

 private:
  struct Side {
    Operand map;
    std::vector<Surface> surfaces;
    std::vector<int64_t> first;  // of each label's points
    std::vector<Code> points;
    std::vector<KdTree<Code>> trees;
  };

  bool is_on_both_sides(int64_t label) const {
    return sides_[0].surfaces[label].points && sides_[1].surfaces[label].points;
  }

  void list_surfaces(Side& side) {
    side.first.assign(job_.rows + 2, 0);
    with_width(side.map.dtype.bytes, [&](auto word) {
      using Word = decltype(word);
      // Counted two places on, each start is one place on, and filling moves it to its own.
      for_each_surface_voxel<Word>(side.map, job_.rows,
                                   [&](int64_t label, auto...) { ++side.first[label + 2]; });
      std::partial_sum(side.first.begin(), side.first.end(), side.first.begin());
      side.points.resize(side.first.back());
      for_each_surface_voxel<Word>(side.map, job_.rows,
                                   [&](int64_t label, int64_t d, int64_t h, int64_t w) {
                                     side.points[side.first[label + 1]++] = packing_.pack(d, h, w);
                                   });
    });
    side.trees.clear();
    for (int64_t label = 0; label < job_.rows; ++label) {
      side.surfaces[label].points = side.first[label + 1] - side.first[label];
      side.trees.emplace_back(side.points.data() + side.first[label],
                              side.points.data() + side.first[label + 1], packing_,
                              job_.rule.spacing);
    }
  }

  void count_voxels() {
    std::vector<LabelRun> runs[2];
    for (int64_t row = 0; row < sides_[0].map.rows(); ++row) {
      for (int s = 0; s < 2; ++s) list_runs(sides_[s].map, row, runs[s]);
      const LabelRun* run[] = {runs[0].data(), runs[1].data()};
      for (int64_t w = 0, end; w < sides_[0].map.width; w = end) {
        end = lesser(run[0]->voxels.end, run[1]->voxels.end);
        int64_t labels[2];
        for (int s = 0; s < 2; ++s) {
          labels[s] = row_of(run[s]->key, sides_[s].map.dtype, job_.rows);
          if (labels[s] > 0) sides_[s].surfaces[labels[s]].voxels += end - w;
          run[s] += run[s]->voxels.end == end;
        }
        if (labels[0] > 0 && labels[0] == labels[1])
          sides_[0].surfaces[labels[0]].shared += end - w;
      }
    }
  }

  void measure(int64_t volume, Side& from, const Side& to, const Threads& threads) {
    constexpr int64_t kPiece = 256;
    const int64_t count = from.points.size();
    distances_.resize(count);
    threads.share_unevenly(ceil_div(count, kPiece), [&] {
      return [&](int64_t piece) {
        int64_t i = piece * kPiece,
                label = std::upper_bound(from.first.begin(), from.first.end(), i) -
                        from.first.begin() - 1;
        for (const int64_t end = lesser(i + kPiece, count); i < end; i = from.first[++label]) {
          if (!is_on_both_sides(label)) continue;
          for (; i < lesser(end, from.first[label + 1]); ++i)
            distances_[i] =
                job_.rule.distance(to.trees[label].nearest(packing_.unpack(from.points[i])));
        }
      };
    });
    threads.share_unevenly(job_.rows, [&] {
      return [&](int64_t label) {
        const int64_t channels = job_.source.size[C];
        if (is_on_both_sides(label))
          summarize(&distances_[from.first[label]],
                    job_.rule.tolerance_of(volume / channels, volume % channels, label),
                    from.surfaces[label]);
      };
    });
  }

  void summarize(float* distances, float tolerance, Surface& surface) const {
    const MetricsRule& rule = job_.rule;
    float *const end = distances + surface.points, *const ranked =
                                                       distances + rule.rank(surface.points, 0);
    for (const float* distance = distances; distance < end; ++distance) {
      surface.within += *distance <= tolerance;
      surface.total += rule.fixed(*distance);
      surface.farthest = greater(surface.farthest, *distance);
    }
    std::nth_element(distances, ranked, end);
    surface.ranked[0] = *ranked;
    surface.ranked[1] = *std::min_element(distances + rule.rank(surface.points, 1), end);
  }

  const MetricsJob& job_;
  const Packing<Code> packing_;
  Side sides_[2];
  std::vector<float> distances_;
};

}  // namespace

void run(Context& context, const MetricsJob& job) {
  const auto bits = [&](Dim dim) { return Packing<uint64_t>::bits_for(job.source.size[dim]); };
  const auto compare_with = [&](auto code) {
    for_each_volume(context, job.source, [&] { return Comparer<decltype(code)>(job); });
  };
  bits(D) + bits(H) + bits(W) <= 32 ? compare_with(uint32_t{}) : compare_with(uint64_t{});
}

}  // namespace volops::VOLOPS_ISA::regions::surface_metrics
