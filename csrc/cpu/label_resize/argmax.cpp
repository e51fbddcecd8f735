// The argmax of resized logits. Most segments have one class that may win (candidates.h), and need
// no sums. In the others, the classes that may win are interpolated in full.
#include "cpu/label_resize/candidates.h"
#include "cpu/label_resize/near_ties.h"

namespace volops::VOLOPS_ISA::label_resize::argmax {
namespace {

template <class Half>
VOLOPS_INLINE Floats rounded(Floats v) {
  char halves[sizeof(Floats) / 2];
  store_rounded<Half>(halves, v);
  return load_promoted<Half>(halves);
}

template <class Real, class Label>
class Chooser {
 public:
  Chooser(const ArgmaxJob& job)
      : job_(job),
        classes_(job.source.size[C]),
        source_(job.source, job.dtype.bytes,
                job.channels_last && job.source.stride[C] == 1 && classes_ >= 4),
        candidates_(job),
        lines_(4 * classes_),
        scores_(classes_) {}

  void operator()(const Block& block) {
    volume_ = block.volume;
    d_.update(job_.rule.axis[0], block.d);
    h_.update(job_.rule.axis[1], block.h);
    w_.update(job_.rule.axis[2], block.w);
    pitch_ =
        ((w_.inputs.size() / kLanes<Real> + 2) | 1) * sizeof(V);  // odd, to spread over the cache
    target_ = job_.target.data + job_.target.offset<int64_t>(block.volume, 0, block.d.first,
                                                             block.h.first, block.w.first) *
                                     sizeof(Label);
    for (const auto& d : d_.list) {
      pairs_.forget();
      for (const auto& h : h_.list) {
        pairs_.fetch(h.input, classes_ * pitch_, rows_, [&](int plane, int64_t row, char* to) {
          read(block.volume, d.input[plane], row, {to, pitch_});
        });
        for (const auto& segment : w_.list) choose_in(segment, d.outputs, h.outputs);
      }
    }
  }

 private:
  using V = Vector<Real>;
  using Classes = Vector<Signed<sizeof(Real)>>;
  using Segment = typename Segments<Real>::Segment;
  using Column = typename Segments<Real>::Column;

  // Reads a row of every class, with zeros after it.
  void read(int64_t n, int64_t d, int64_t h, Rows to) {
    const int64_t width = w_.inputs.size();
    for (int64_t c = 0; c < classes_; ++c) store(to[c] + width * sizeof(Real), V{});
    if (source_.channels() > 1) {
      source_.seek(n);
      const Rows voxels = reader_.read(source_, job_.dtype, d, {h, h + 1}, w_.inputs);
      return transpose({voxels.data, classes_ * int64_t(sizeof(Real))}, to, width, classes_,
                       sizeof(Real));
    }
    const View& view = job_.source;
    const int bytes = job_.dtype.bytes;
    const char* from = view.data + view.offset<int64_t>(n, 0, d, h, w_.inputs.first) * bytes;
    with_float(job_.dtype, [&](auto value) {
      using T = decltype(value);
      if constexpr (std::is_same_v<Sum<T>, Real>) {
        for (int64_t c = 0; c < classes_; ++c) {
          const char* const row = from + c * view.stride[C] * bytes;
          Real* const sums = reinterpret_cast<Real*>(to[c]);
          if (view.stride[W] != 1 || width < kLanes<Real>) {
            for (int64_t i = 0; i < width; ++i)
              sums[i] = promote(load<T>(row + i * view.stride[W] * bytes));
            continue;
          }
          // The hardware cannot follow this many rows at once.
          const int64_t ahead = view.stride[H] * bytes;
          for_each_vector<kLanes<Real>>(width, [=](int64_t i) {
            prefetch(row, ahead + i * sizeof(T));
            store(sums + i, load_promoted<T>(row + i * sizeof(T)));
          });
        }
      }
    });
  }

  void choose_in(const Segment& segment, Range planes, Range rows) {
    const bool finite = candidates_.find(segment, rows_, pitch_);
    const int count = candidates_.count();
    for (int i = 0; i < segment.columns; ++i) {
      const auto& column = w_.columns[segment.first_column + i];
      if (count == 1) {
        write(column.output, planes, rows,
              [label = Classes{} + candidates_[0]](int64_t, int64_t) { return label; });
        continue;
      }
      V magnitude{};
      for (int k = 0; k < count; ++k) {
        VOLOPS_UNROLL
        for (int r = 0; r < 4; ++r) {
          const V voxels =
              load<V>(rows_[r] + candidates_[k] * pitch_ + segment.input * sizeof(Real));
          const V left = column.corner(0, voxels), right = column.corner(1, voxels);
          lines_[4 * k + r] = column.weight[0] * left + column.weight[1] * right;
          if (job_.settles_near_ties)
            magnitude = larger(magnitude, larger(larger(left, -left), larger(right, -right)));
        }
      }
      write(column.output, planes, rows, [&](int64_t d, int64_t h) {
        if (finite && job_.settles_near_ties) return settled(count, d, h, column, magnitude);
        return finite ? best_of<false>(count, d, h) : best_of<true>(count, d, h);
      });
    }
  }

  VOLOPS_INLINE V interpolated(const V* line, int64_t plane, int64_t row) const {
    const Real d = d_.fractions[plane], h = h_.fractions[row];
    return (1 - d) * ((1 - h) * line[0] + h * line[1]) + d * ((1 - h) * line[2] + h * line[3]);
  }

  // Where another class comes within rounding of the best, those are worked out again.
  VOLOPS_INLINE Classes settled(int count, int64_t d, int64_t h, const Column& column,
                                V magnitude) {
    V best = scores_[0] = interpolated(lines_.data(), d, h), second = -INFINITY - V{};
    Classes label = Classes{} + candidates_[0];
    for (int k = 1; k < count; ++k) {
      const V later = scores_[k] = interpolated(&lines_[4 * k], d, h);
      label = larger(label, Classes(later > best) & candidates_[k]);
      second = larger(second, smaller(later, best));
      best = larger(later, best);
    }
    const V floor =
        candidates_.surely_below(best) - magnitude * (16 * std::numeric_limits<Real>::epsilon());
    const Classes is_near = (second >= floor) & (column.weight[0] + column.weight[1] > 0);
    for (int lane = 0; any(is_near) && lane < kLanes<Real>; ++lane) {
      if (is_near[lane]) label[lane] = winner_above(floor[lane], lane, d, h, column.output + lane);
    }
    return label;
  }

  [[gnu::noinline]] int winner_above(Real floor, int lane, int64_t d, int64_t h, int64_t w) const {
    const StoredLogits logits(job_, volume_,
                              {d_.targets.first + d, h_.targets.first + h, w_.targets.first + w});
    int winner = -1;
    double best = 0;
    for (int k = 0; k < candidates_.count(); ++k) {
      if (scores_[k][lane] < floor) continue;
      if (const double logit = logits[candidates_[k]]; winner < 0 || logit > best) {
        winner = candidates_[k];
        best = logit;
      }
    }
    return winner;
  }

  // `Careful` lets the first NaN win, and rounds scores if the job asks for that.
  template <bool Careful>
  VOLOPS_INLINE Classes best_of(int count, int64_t d, int64_t h) const {
    const auto score = [&](const V* line) {
      const V sum = interpolated(line, d, h);
      if constexpr (Careful && sizeof(Real) == 4) {
        if (job_.rounds)
          return job_.dtype == kFloat16 ? rounded<Float16>(sum) : rounded<BFloat16>(sum);
      }
      return sum;
    };
    V best = score(lines_.data());
    Classes label = Classes{} + candidates_[0];
    for (int k = 1; k < count; ++k) {
      const V later = score(&lines_[4 * k]);
      const Classes wins = Careful ? ~(later <= best) & (best == best) : later > best;
      // Candidates ascend, so the largest that has won is the last.
      label = larger(label, wins & candidates_[k]);
      best = Careful ? choose(wins, later, best) : larger(later, best);
    }
    return label;
  }

  template <class LabelsAt>
  VOLOPS_INLINE void write(int64_t at, Range planes, Range rows, LabelsAt labels_at) const {
    const int64_t width = w_.targets.size(), plane_step = job_.target.stride[D],
                  row_step = job_.target.stride[H];
    char* const target = target_;
    for (int64_t d = planes.first; d < planes.end; ++d) {
      for (int64_t h = rows.first; h < rows.end; ++h)
        store_labels<Label>(target + (d * plane_step + h * row_step) * sizeof(Label), at, width,
                            labels_at(d, h));
    }
  }

  const ArgmaxJob& job_;
  int64_t classes_, pitch_ = 0, volume_ = 0;
  Volumes source_;
  SumReader reader_;
  Cells<Real> d_, h_;
  Segments<Real> w_;
  RowPairs pairs_;
  const char* rows_[4];
  char* target_ = nullptr;
  Candidates<Real> candidates_;
  std::vector<V> lines_;  // for each candidate, the four rows interpolated along W
  std::vector<V> scores_;
};

}  // namespace

void run(Context& context, const ArgmaxJob& job) {
  const Volumes source(job.source, job.dtype.bytes, true),
      target(job.target, job.label_bytes, false);
  with_width(job.label_bytes, [&](auto label) {
    const auto choose_as = [&](auto real) {
      // Blocks of whole rows of up to 2048 voxels, since each reads all classes of its own border.
      constexpr int64_t kVoxelBytes = 8, kSharedRows = 32;
      for_each_block(context, source, target, kVoxelBytes, {0, kSharedRows, 0},
                     [&] { return Chooser<decltype(real), decltype(label)>(job); });
    };
    job.dtype.bytes == 8 ? choose_as(double{}) : choose_as(float{});
  });
}

}  // namespace volops::VOLOPS_ISA::label_resize::argmax
