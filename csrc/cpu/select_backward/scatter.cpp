// Select backward for any problem: each output adds its gradient to the voxel that it chose.
#include "cpu/select_backward/positions.h"

namespace volops::VOLOPS_ISA::select_backward::scatter {

namespace {

// Adds each output's gradient to the voxel it chose, in output order. A thread owns whole input
// planes and revisits the outputs that straddle its border.
template <class Real>
class Scatterer {
 public:
  Scatterer(const Problem& problem, const SelectRule& rule, Offsets offsets)
      : problem_(problem),
        rule_(rule),
        offsets_(offsets),
        grad_(problem.source, problem.dtype.bytes, problem.channels_last),
        positions_(rule, grad_.channels(), true, problem.source.numel()),
        plane_(problem.target.stride[D]) {}

  void operator()(int64_t volume, Range owned) {
    grad_.seek(volume);
    positions_.seek(grad_.n(), grad_.c());
    target_ = problem_.target.data + volume * rule_.axis[0].in * plane_ * problem_.dtype.bytes;
    live_ = {owned.first, owned.first};
    if (!halves()) sums_ = reinterpret_cast<Real*>(target_) + owned.first * plane_;
    const WindowAxis& axis = rule_.axis[0];
    for (int64_t od = 0; od < axis.out; ++od) {
      const Range planes = positions_.planes(od);
      if (planes.first >= owned.end || planes.end <= owned.first) continue;
      // Under dilation a later window can have an earlier first real voxel.
      const int64_t done =
          axis.kind == WindowAxis::kPool ? od * axis.stride - axis.pad : planes.first;
      advance(clamp(done, live_.first, owned.end), clamp(planes.end, live_.end, owned.end));
      scatter_plane(volume, od);
    }
    advance(owned.end, owned.end);
    if (halves()) retire(owned.end);
  }

 private:
  bool halves() const { return problem_.dtype.bytes == 2; }

  // Zeroes planes up to `end` just before use. Planes before `done` will not be added to again.
  void advance(int64_t done, int64_t end) {
    if (halves() && end - live_.first > capacity_) {
      retire(done);
      if (2 * (end - done) > capacity_) {
        capacity_ = lesser(2 * (end - done), rule_.axis[0].in);
        Buffer larger;
        Real* moved =
            reinterpret_cast<Real*>(larger.rows(1, capacity_ * plane_ * sizeof(Real)).data);
        if (live_.size() > 0) memcpy(moved, sums_, live_.size() * plane_ * sizeof(Real));
        sums_ = moved;
        half_sums_ = std::move(larger);
      }
    }
    if (end > live_.end)
      memset(sums_ + live_.size() * plane_, 0, (end - live_.end) * plane_ * sizeof(Real));
    live_.end = end;
  }

  // Half types sum in scratch planes; this rounds those before `done` into the target.
  void retire(int64_t done) {
    const int64_t summed = lesser(done, live_.end) - live_.first, plane_bytes = plane_ * 2;
    if (summed > 0) {
      round_row(problem_.dtype, reinterpret_cast<const char*>(sums_),
                target_ + live_.first * plane_bytes, summed * plane_);
      memmove(sums_, sums_ + summed * plane_, (live_.size() - summed) * plane_ * sizeof(Real));
    }
    if (done > live_.end)
      memset(target_ + live_.end * plane_bytes, 0, (done - live_.end) * plane_bytes);
    live_ = {done, greater(done, live_.end)};
  }

  void scatter_plane(int64_t volume, int64_t od) {
    const int64_t height = grad_.size(1), length = grad_.size(2) * grad_.channels();
    const uint64_t limit = live_.size() * plane_;
    Real* const sums = sums_;
    const Rows grad = reader_.read(grad_, problem_.dtype, od, {0, height}, {0, grad_.size(2)});
    for (int64_t oh = 0; oh < height; ++oh) {
      const Real* row = reinterpret_cast<const Real*>(grad[oh]);
      const int64_t first = ((volume * grad_.size(0) + od) * height + oh) * length;
      positions_.for_each_in_row(offsets_, first, od, oh, live_.first * plane_,
                                 [=](int64_t i, uint64_t position) {
                                   if (position < limit) sums[position] += row[i];
                                 });
    }
  }

  const Problem& problem_;
  const SelectRule& rule_;
  Offsets offsets_;
  Volumes grad_;
  Positions positions_;
  SumReader reader_;
  Buffer half_sums_;
  int64_t plane_, capacity_ = 0;
  char* target_ = nullptr;
  Real* sums_ = nullptr;  // holds the `live_` planes
  Range live_{};
};

template <class Real>
void scatter_all(Context& context, const Problem& problem, const SelectRule& rule,
                 Offsets offsets) {
  const Volumes target(problem.target, problem.dtype.bytes, problem.channels_last);
  parallel(context, target.count() * target.size(0),
           problem.target.numel() + problem.source.numel(), [&](int64_t first, int64_t end) {
             Scatterer<Real> scatterer(problem, rule, offsets);
             for_each_group(first, end, target.size(0),
                            [&](int64_t volume, Range planes) { scatterer(volume, planes); });
           });
}

}  // namespace

void run(Context& context, const SelectJob& job) {
  (job.dtype.bytes == 8 ? scatter_all<double> : scatter_all<float>)(context, job, job.rule,
                                                                    job.offsets);
}

}  // namespace volops::VOLOPS_ISA::select_backward::scatter
