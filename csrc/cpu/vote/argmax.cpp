// The argmax of resized logits. Most segments have one class that may win (candidates.h), and need
// no sums. In the others, the classes that may win are interpolated in full.
#include "cpu/vote/candidates.h"

namespace volops::VOLOPS_ISA::vote::argmax {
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
        lines_(4 * classes_) {}

  void operator()(const Block& block) {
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
              [label = Classes{} + candidates_[0]](Real, Real) { return label; });
        continue;
      }
      for (int k = 0; k < count; ++k) {
        VOLOPS_UNROLL
        for (int r = 0; r < 4; ++r) {
          const V voxels =
              load<V>(rows_[r] + candidates_[k] * pitch_ + segment.input * sizeof(Real));
          lines_[4 * k + r] = column.weight[0] * column.corner(0, voxels) +
                              column.weight[1] * column.corner(1, voxels);
        }
      }
      write(column.output, planes, rows, [&](Real d, Real h) {
        return !finite || job_.rounds ? best_of<true>(count, d, h) : best_of<false>(count, d, h);
      });
    }
  }

  // `Careful` lets the first NaN win, and rounds scores if the job asks for that.
  template <bool Careful>
  VOLOPS_INLINE Classes best_of(int count, Real d, Real h) const {
    const auto score = [&](const V* line) {
      const V sum =
          (1 - d) * ((1 - h) * line[0] + h * line[1]) + d * ((1 - h) * line[2] + h * line[3]);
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
                            labels_at(d_.fractions[d], h_.fractions[h]));
    }
  }

  const ArgmaxJob& job_;
  int64_t classes_, pitch_ = 0;
  Volumes source_;
  SumReader reader_;
  Cells<Real> d_, h_;
  Segments<Real> w_;
  RowPairs pairs_;
  const char* rows_[4];
  char* target_ = nullptr;
  Candidates<Real> candidates_;
  std::vector<V> lines_;  // for each candidate, the four rows interpolated along W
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

}  // namespace volops::VOLOPS_ISA::vote::argmax
