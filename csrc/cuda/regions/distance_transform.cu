// Exact distances, one axis at a time, with the CPU's results.
//
// A target takes the cheaper of two things on its line: the best source, which costs its own square
// plus the step's, and the nearest change of label. Neither moves backwards as the target moves on.
// So every 256th target, say, searches the whole line, every 16th between their answers, and at
// last each one between those. That is the divide and conquer of cpu/regions/lower_envelope.h with
// 16 parts in the place of two, so each of its few levels reads a line about 16 times.
#include "cuda/regions/each_volume.h"

namespace volops::cuda::regions::distance_transform {
namespace {

constexpr int kFan = 16;

// Change j lies between voxels j and j + 1. Either is -1 if the line has none.
struct Answer {
  int source, change;
};

template <class Real>
struct Pass {
  Labels labels;
  View layout, sparse;  // of the squares, and of the answers of every 16th target
  const Real* squares;  // null along W, which comes first
  Answer* answers;
  Spacing spacing;
  int axis;

  VOLOPS_HD int length() const { return int(layout.size[D + axis]); }
  VOLOPS_HD Answer& answer(const Voxel& p, int t) const {
    return answers[p.moved(axis, t / kFan).in(sparse)];
  }
  VOLOPS_HD int other_voxel(int t, int change) const { return change < t ? change : change + 1; }

  // Between the answers of the multiples of `known` around the target, if that is not 0.
  VOLOPS_HD Answer search(const Voxel& p, int known, Real& best) const {
    const int t = int(p.along(axis)), before = known ? t / known * known : 0;
    const Answer low = known ? answer(p, before) : Answer{0, 0},
                 high = known && before + known < length() ? answer(p, before + known)
                                                           : Answer{length() - 1, length() - 2};
    Answer found{-1, -1};
    const Voxel start = p.moved(axis, 0);
    best = INFINITY;
    // Rounding may turn the answers of a very long line around.
    if (squares && low.source >= 0) {
      const int64_t step = layout.stride[D + axis];
      const Real* from = squares + start.in(layout) + lesser(low.source, high.source) * step;
      for (int j = lesser(low.source, high.source); j <= greater(low.source, high.source);
           ++j, from += step) {
        const Real cost = fetch(from) + spacing.squared(axis, Real(t - j));
        if (cost < best) {
          best = cost;
          found.source = j;
        }
      }
    }
    if (low.change < 0) return found;
    const int64_t line = start.in(labels.view), step = labels.view.stride[D + axis];
    uint64_t label = labels.at(line + low.change * step);
    VOLOPS_KEEP_LOOP
    for (int j = low.change, nearest = INT32_MAX; j <= high.change; ++j) {
      const uint64_t next = labels.at(line + (j + 1) * step);
      const int voxels = std::abs(other_voxel(t, j) - t);
      if (next != label && voxels < nearest) {
        nearest = voxels;
        found.change = j;
      }
      label = next;
    }
    return found;
  }
};

template <class Real>
struct AnswerSome {
  Pass<Real> pass;
  AnyGrid grid;
  int every, known;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Voxel p = grid(thread);
    const int t = int(p.along(pass.axis)) * every;
    Real cost;
    if (!known || t % known) pass.answer(p, t) = pass.search(p.moved(pass.axis, t), known, cost);
  }
};

template <class Real>
struct AnswerAll {
  Pass<Real> pass;
  AnyGrid grid;
  Real* results;
  Offsets earlier_indices, indices;
  bool is_signed;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Voxel p = grid(thread);
    const View& layout = pass.layout;
    const auto flat = [&](const Voxel& q) {
      return (q.d * layout.size[H] + q.h) * layout.size[W] + q.w;
    };
    const bool labelled = pass.labels(p);
    Real best = 0;
    int64_t index = flat(p);
    if (labelled || is_signed) {
      const int axis = pass.axis, t = int(p.along(axis));
      const Answer found = pass.search(p, pass.answers ? kFan : 0, best);
      const int other = pass.other_voxel(t, found.change);
      if (found.change >= 0 && pass.spacing.squared(axis, Real(t - other)) <= best) {
        best = pass.spacing.squared(axis, Real(t - other));
        index = flat(p.moved(axis, other));
      } else if (indices.data) {
        index = found.source < 0 ? -1 : earlier_indices.get(p.moved(axis, found.source).in(layout));
      }
    }
    if (pass.axis == 0) best = (labelled && is_signed ? -1 : 1) * pass.spacing.distance(best);
    results[thread] = best;
    indices.set(thread, index);
  }
};

template <class Real>
void transform(Context& context, const DistanceJob& job) {
  const View& layout = job.target;
  const auto every_so_many = [&](int axis, int64_t every) {
    View shape = layout;
    shape.size[D + axis] = ceil_div(shape.size[D + axis], every);
    return View::dense(nullptr, shape.size, job.channels_last);
  };
  int64_t most_answers = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (layout.size[D + axis] > kFan)
      most_answers = greater(most_answers, every_so_many(axis, kFan).numel());
  }
  Answer* const answers = scratch_array<Answer>(context, most_answers);
  // The passes along W and D write the results, and the one between them writes scratch.
  Real* const squares[] = {reinterpret_cast<Real*>(layout.data),
                           scratch_array<Real>(context, layout.numel())};
  Offsets indices[2];
  if (job.indices) {
    const int bytes = layout.voxels() <= largest_int32_index ? 4 : 8;
    indices[0] = {reinterpret_cast<char*>(job.indices), 8};
    indices[1] = {scratch_array<char>(context, layout.numel() * bytes), bytes};
  }
  for (int axis = 2; axis >= 0; --axis) {
    const int64_t length = layout.size[D + axis];
    const Pass<Real> pass{{job.source, job.dtype},
                          layout,
                          every_so_many(axis, kFan),
                          axis == 2 ? nullptr : squares[1 - axis % 2],
                          length > kFan ? answers : nullptr,
                          job.spacing,
                          axis};
    int widest = 1;
    while (int64_t(widest) * kFan < length) widest *= kFan;
    for (int every = widest; every >= kFan; every /= kFan) {
      const View some = every_so_many(axis, every);
      launch(context, some.numel(),
             AnswerSome<Real>{
                 pass, {some, job.channels_last}, every, every == widest ? 0 : every * kFan});
    }
    launch(context, layout.numel(),
           AnswerAll<Real>{pass,
                           {layout, job.channels_last},
                           squares[axis % 2],
                           indices[1 - axis % 2],
                           indices[axis % 2],
                           job.is_signed});
  }
}

}  // namespace

void run(Context& context, const DistanceJob& job) {
  (job.in_double ? transform<double> : transform<float>)(context, job);
}

}  // namespace volops::cuda::regions::distance_transform
