// The exact Euclidean distance transform, in the result's own memory.
//
// A squared distance is a sum over the axes, so its minimum can be taken one axis at a time (Saito
// and Toriwaki, 1994). Along W a voxel is as far as the ends of its run of one label. Along H and D
// it takes the lower envelope of the parabolas that the line's voxels stand for, or the nearest
// voxel of another label on the line if that is nearer. The envelope may ignore labels: a source of
// another label costs at least as much as that voxel does. A voxel costs a constant along W, and
// the logarithm of the length along H and D.
#include <algorithm>
#include <numeric>

#include "cpu/regions/each_volume.h"
#include "cpu/regions/lower_envelope.h"

namespace volops::VOLOPS_ISA::regions::distance_transform {
namespace {

// One volume's arrays.
template <class Real>
struct Field {
  const DistanceJob& job;
  const Operand& labels;
  Real* squares;
  int64_t* indices;
};

// Widens `span` to the voxels that are not 0.
template <class Real>
void scan_row(const Field<Real>& field, int64_t row, const std::vector<LabelRun>& runs,
              Span<int>& span) {
  const int width = int(field.labels.width);
  const Real step = Real(field.job.spacing.step[2]);
  Real* const squares = field.squares + row * width;
  for (const auto& [voxels, key] : runs) {
    const int first = int(voxels.first), end = int(voxels.end), count = end - first;
    if (!key && !field.job.is_signed) {
      std::fill_n(squares + first, count, 0);
      if (field.indices)
        std::iota(field.indices + row * width + first, field.indices + row * width + end,
                  row * width + first);
      continue;
    }
    span = {lesser(span.first, first), end};
    const Real left = first > 0 ? 1 : INFINITY, right = end < width ? 0 : INFINITY;
    for (int i = 0; i < count; ++i) {
      const Real length = lesser(Real(i) + left, Real(count - i) + right) * step;
      squares[first + i] = length * length;
    }
    for (int i = 0; field.indices && i < count; ++i) {
      const bool leftwards = first > 0 && (end == width || i + 1 <= count - i);
      field.indices[row * width + first + i] = leftwards     ? row * width + first - 1
                                               : end < width ? row * width + end
                                                             : -1;
    }
  }
}

// Works along H or D on strips, which are a vector wide.
template <class Real>
class AxisPass {
  using V = Vector<Real>;
  using Places = Vector<Signed<sizeof(Real)>>;
  static constexpr int kCount = kLanes<Real>;

 public:
  AxisPass(const Field<Real>& field, int axis, const Real* squares)
      : field_(field),
        axis_(axis),
        length_(field.job.source.size[D + axis]),
        step_(axis == 0 ? field.labels.height * field.labels.width : field.labels.width),
        squares_(squares),
        sources_(length_),
        costs_(length_),
        changes_(length_ + 1),
        chosen_(field.indices ? length_ : 0),
        found_(field.indices ? length_ * kCount : 0) {}

  // `sheet` is the place along the other of H and D. Only `spans` of its rows hold anything but 0.
  void sweep(int64_t sheet, const Span<int>* all_spans) {
    const int64_t height = field_.labels.height, width = field_.labels.width;
    const auto span = [&](int64_t t) {
      return all_spans[axis_ == 0 ? t * height + sheet : sheet * height + t];
    };
    Span<int> used{INT32_MAX, 0};
    for (int64_t t = 0; t < length_; ++t)
      used = {lesser(used.first, span(t).first), greater(used.end, span(t).end)};
    sheet_ = sheet;
    for (w_ = used.first / kCount * kCount; w_ < used.end; w_ += kCount) {
      lanes_ = lesser<int64_t>(kCount, width - w_);
      origin_ = sheet * (axis_ == 0 ? width : height * width) + w_;
      // A row of zeros hides all that lies beyond it, so the parts between those stand alone.
      for (int64_t t = 0, first = 0; t <= length_; ++t) {
        if (t < length_) {
          const bool reached = span(t).first < w_ + kCount && span(t).end > w_;
          if (any(Places(sources_[t] = reached ? read(t) : V{}))) continue;
        }
        if (t > first) finish({first, t}, {greater<int64_t>(first - 1, 0), lesser(t + 1, length_)});
        first = t + 1;
      }
    }
  }

 private:
  template <class T>
  VOLOPS_INLINE Vector<T, kCount> load_lanes(const T* from) const {
    if (lanes_ == kCount) return load<Vector<T, kCount>>(from);
    Vector<T, kCount> v{};
    memcpy(&v, from, lanes_ * sizeof(T));
    return v;
  }

  V read(int64_t t) const {
    const Real* const from = field_.squares + origin_ + t * step_;
    prefetch(reinterpret_cast<const char*>(from), 128);
    return load_lanes(from);
  }

  // Bit 0 of changes_[t] says that a label differs from the one before, and bit 1 that it is not 0.
  template <class Word>
  void find_changes(Range line) {
    const Operand& labels = field_.labels;
    Vector<Word, kCount> before{};
    for (int64_t t = line.first; t < line.end; ++t) {
      const auto own = labels.keys.of<Word>(load_lanes(
          (axis_ == 0 ? labels.row<Word>(t, sheet_) : labels.row<Word>(sheet_, t)) + w_));
      changes_[t] = __builtin_convertvector(((own != before) & 1) | ((own != 0) & 2), Places);
      before = own;
    }
    changes_[line.first] &= 2;
    changes_[line.end] = Places{};
  }

  // `line` also has the rows of zeros at both ends of the targets.
  void finish(Range targets, Range line) {
    with_width(field_.labels.dtype.bytes, [&](auto word) { find_changes<decltype(word)>(line); });
    if (field_.indices) {
      Envelope<Real, true>(sources_.data(), squares_, costs_.data(), chosen_.data()).solve(line);
      meet_other_labels<true>(line);
      follow_indices(targets);
    } else {
      Envelope<Real, false>(sources_.data(), squares_, costs_.data(), nullptr).solve(line);
      meet_other_labels<false>(line);
    }
    const Real unit = Real(field_.job.spacing.unit);
    for (int64_t t = targets.first; t < targets.end; ++t) {
      V result = costs_[t];
      if (axis_ == 0) {
        result = square_root(result) * unit;
        if (field_.job.is_signed) result = changes_[t] > 1 ? -result : result;
      }
      Real* const to = field_.squares + origin_ + t * step_;
      lanes_ == kCount ? store(to, result) : void(memcpy(to, &result, lanes_ * sizeof(Real)));
    }
  }

  // Such a voxel wins a tie, and the earlier of two. It is chosen as -2 - its place.
  template <bool Tracks>
  VOLOPS_INLINE void meet_other_labels(Range line) {
    const Real step = Real(field_.job.spacing.step[axis_]);
    for (const int way : {-1, 1}) {
      V voxels = INFINITY - V{};
      Places other{};
      for (int64_t i = 0, t = way > 0 ? line.first : line.end - 1; i < line.size(); ++i, t += way) {
        const Places changed = (changes_[t + (way < 0)] & 1) != 0;
        voxels = changed ? 1 - V{} : voxels + 1;
        const V cost = voxels * step * (voxels * step);
        if (Tracks) {
          other = changed ? int(t - way) - Places{} : other;
          chosen_[t] = ((cost <= costs_[t]) & (cost < INFINITY)) ? -2 - other : chosen_[t];
        }
        costs_[t] = lesser_or_second(cost, costs_[t]);
      }
    }
  }

  void follow_indices(Range targets) {
    int64_t* const indices = field_.indices + origin_;
    for (int64_t t = targets.first; t < targets.end; ++t) {
      for (int lane = 0; lane < lanes_; ++lane) {
        const int64_t j = chosen_[t][lane];
        found_[t * kCount + lane] = j >= 0    ? indices[j * step_ + lane]
                                    : j == -1 ? -1
                                              : origin_ + (-2 - j) * step_ + lane;
      }
    }
    for (int64_t t = targets.first; t < targets.end; ++t)
      std::copy_n(&found_[t * kCount], lanes_, indices + t * step_);
  }

  const Field<Real>& field_;
  const int axis_;
  const int64_t length_, step_;
  const Real* squares_;
  int64_t sheet_ = 0, w_ = 0, lanes_ = 0, origin_ = 0;
  std::vector<V> sources_, costs_;
  std::vector<Places> changes_, chosen_;
  std::vector<int64_t> found_;
};

template <class Real>
class DistanceTransform {
 public:
  explicit DistanceTransform(const DistanceJob& job)
      : job_(job),
        labels_(job.source, job.dtype),
        distances_(job.target, job.target.data),
        indices_(job.target, job.indices),
        spans_(labels_.rows()) {
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t reach = job.source.size[D + axis] + kSpareSquares;
      for (int64_t i = -reach; i <= reach; ++i)
        squares_[axis].push_back(job.spacing.squared(axis, Real(i)));
    }
  }

  void operator()(int64_t volume, const Threads& threads) {
    labels_.seek(volume, threads);
    const Field<Real> field{job_, labels_, distances_.open(volume), indices_.open(volume)};
    const auto squares = [&](int axis) {
      return squares_[axis].data() + squares_[axis].size() / 2;
    };
    // Each plane goes along H while it is still in the cache.
    threads.share_unevenly(labels_.depth, [&] {
      return [&, along_h = AxisPass<Real>(field, 1, squares(1)),
              runs = std::vector<LabelRun>()](int64_t d) mutable {
        for (int64_t row = d * labels_.height; row < (d + 1) * labels_.height; ++row) {
          list_runs(labels_, row, runs);
          scan_row(field, row, runs, spans_[row] = {INT32_MAX, 0});
        }
        if (labels_.height > 1) along_h.sweep(d, spans_.data());
      };
    });
    threads.share_unevenly(labels_.height, [&] {
      return [&, along_d = AxisPass<Real>(field, 0, squares(0))](int64_t h) mutable {
        along_d.sweep(h, spans_.data());
      };
    });
    distances_.commit(threads);
    indices_.commit(threads);
  }

 private:
  const DistanceJob& job_;
  Operand labels_;
  Result<Real> distances_;
  Result<int64_t> indices_;
  std::vector<Span<int>> spans_;
  std::vector<Real> squares_[2];
};

}  // namespace

void run(Context& context, const DistanceJob& job) {
  if (job.in_double)
    return for_each_volume(context, job.source, [&] { return DistanceTransform<double>(job); });
  for_each_volume(context, job.source, [&] { return DistanceTransform<float>(job); });
}

}  // namespace volops::VOLOPS_ISA::regions::distance_transform
