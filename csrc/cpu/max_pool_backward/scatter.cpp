// Max pooling's gradient for any job: each output adds its gradient to the voxel that it chose, in
// output order. A thread owns some planes and rows of the input, and revisits the outputs on their
// border.
#include "cpu/max_pool_backward/positions.h"
#include "cpu/max_pool_backward/zero_ahead.h"

namespace volops::VOLOPS_ISA::max_pool_backward::scatter {
namespace {

// Loading several positions first keeps loads from waiting on stores to unknown addresses.
constexpr int kBatch = 8;

template <class Real, class I>
[[gnu::noinline]] void add_at(Real* sums, I limit, const I* positions, const Real* terms,
                              int64_t count, ZeroAhead& shared_zeros) {
  ZeroAhead zeros = shared_zeros;  // a copy, which no store can alias
  int64_t i = 0;
  for (; i + kBatch <= count; i += kBatch) {
    if (zeros.takes_turns()) zeros.take_turn();
    fetch_ahead(terms + i);
    I found[kBatch];
    VOLOPS_UNROLL
    for (int k = 0; k < kBatch; ++k) found[k] = positions[i + k];
    asm volatile("" ::: "memory");
    VOLOPS_UNROLL
    for (int k = 0; k < kBatch; ++k) {
      if (__builtin_expect(found[k] < limit, true)) sums[found[k]] += terms[i + k];
    }
  }
  for (; i < count; ++i) {
    if (positions[i] < limit) sums[positions[i]] += terms[i];
  }
  shared_zeros = zeros;
}

// In elements. At stride 1 the adding is the slower part, and taking turns only delays it.
int64_t zeroed_for_output(const MaxPoolJob& job) {
  const int64_t inputs = job.target.numel(), outputs = job.source.numel();
  return inputs < 2 * outputs ? 0 : lesser<int64_t>(ceil_div(inputs, outputs), 64);
}

template <class Real, class I>
class GradientScatter {
 public:
  explicit GradientScatter(const MaxPoolJob& job)
      : job_(job),
        grad_(job.source, job.dtype.bytes, job.channels_last),
        target_(job.target, job.dtype.bytes, job.channels_last),
        positions_(job.rule, job.offsets, grad_.channels(), true),
        zeroed_for_output_(zeroed_for_output(job)),
        row_(target_.size(2) * target_.channels()) {}

  void operator()(int64_t volume, Range planes, Range rows) {
    grad_.seek(volume);
    target_.seek(volume);
    positions_.seek(grad_.n(), grad_.c());
    own_rows(rows);
    live_ = {planes.first, planes.first};
    if (!staged_) {
      char* const first = target_.at(planes.first, 0, 0).data;
      sums_ = reinterpret_cast<Real*>(first);
      zeros_ = ZeroAhead(first, planes.size(), plane_ * sizeof(Real),
                         zeroed_for_output_ * kBatch * sizeof(Real));
    }
    const WindowAxis& axis = job_.rule.axis[0];
    for (int64_t od = 0; od < axis.out; ++od) {
      const Range reached = positions_.inputs(0, od);
      if (reached.first >= planes.end || reached.end <= planes.first) continue;
      // Under dilation a later window can have an earlier first real voxel.
      const int64_t done =
          axis.kind == WindowAxis::kPool ? od * axis.stride - axis.pad : reached.first;
      const int64_t end = clamp(reached.end, live_.end, planes.end);
      staged_ ? stage(clamp(done, live_.first, planes.end), end)
              : zeros_.reach_planes(end - planes.first, axis.stride);
      live_.end = end;
      scatter_plane(volume, od);
    }
    staged_ ? retire(planes.end) : zeros_.finish();
  }

 private:
  // Half types and bands of rows sum in scratch planes. Those also hold the other rows that the
  // band's outputs reach, whose sums are dropped.
  void own_rows(Range rows) {
    const bool banded = rows.size() < target_.size(1);
    owned_ = held_ = rows;
    outputs_ = {0, grad_.size(1)};
    if (banded) {
      outputs_ = {grad_.size(1), 0};
      for (int64_t oh = 0; oh < grad_.size(1); ++oh) {
        const Range reached = positions_.inputs(1, oh);
        if (reached.first < rows.end && reached.end > rows.first)
          outputs_ = {lesser(outputs_.first, oh), oh + 1};
      }
      for (int64_t oh = outputs_.first; oh < outputs_.end; ++oh) {
        const Range reached = positions_.inputs(1, oh);
        held_ = {lesser(held_.first, reached.first), greater(held_.end, reached.end)};
      }
    }
    positions_.set_height(held_.size());
    plane_ = held_.size() * row_;
    staged_ = banded || !is_summed_in_place(job_.dtype);
  }

  // Readies scratch planes up to `end`. Planes before `done` will not be added to again.
  void stage(int64_t done, int64_t end) {
    if ((end - live_.first) * plane_ > capacity_) {
      retire(done);
      if (2 * (end - done) * plane_ > capacity_) {
        capacity_ = lesser(2 * (end - done), target_.size(0)) * plane_;
        Buffer larger;
        Real* moved = reinterpret_cast<Real*>(larger.rows(1, capacity_ * sizeof(Real)).data);
        if (live_.size() > 0) memcpy(moved, sums_, live_.size() * plane_ * sizeof(Real));
        sums_ = moved;
        scratch_ = std::move(larger);
      }
    }
    if (end > live_.end)
      memset(sums_ + live_.size() * plane_, 0, (end - live_.end) * plane_ * sizeof(Real));
  }

  // Moves the scratch planes before `done` to the target.
  void retire(int64_t done) {
    for (int64_t d = live_.first; d < done; ++d) {
      char* const to = target_.at(d, owned_.first, 0).data;
      if (d >= live_.end) {
        memset(to, 0, owned_.size() * row_ * job_.dtype.bytes);
        continue;
      }
      const Real* from = sums_ + (d - live_.first) * plane_ + (owned_.first - held_.first) * row_;
      round_row(job_.dtype, reinterpret_cast<const char*>(from), to, owned_.size() * row_);
    }
    if (done < live_.end)
      memmove(sums_, sums_ + (done - live_.first) * plane_,
              (live_.end - done) * plane_ * sizeof(Real));
    live_ = {done, greater(done, live_.end)};
  }

  void scatter_plane(int64_t volume, int64_t od) {
    const int64_t length = grad_.size(2) * grad_.channels(),
                  origin = live_.first * plane_ + held_.first * row_;
    positions_.for_each_part(volume, od, outputs_, origin, [&](Range part, const I* positions) {
      const Rows grad = reader_.read(grad_, job_.dtype, od, part, {0, grad_.size(2)});
      for (int64_t oh = part.first; zeros_.goes_by_rows() && oh < part.end; ++oh)
        zeros_.reach_within_planes(positions_.inputs(1, oh).end * row_ * sizeof(Real));
      const int64_t together = grad.pitch == length * int64_t(sizeof(Real)) ? part.size() : 1;
      for (int64_t row = 0; row < part.size(); row += together)
        add_at(sums_, I(live_.size() * plane_), positions + row * length,
               reinterpret_cast<const Real*>(grad[row]), together * length, zeros_);
    });
  }

  const MaxPoolJob& job_;
  Volumes grad_, target_;
  Positions<I> positions_;
  SumReader reader_;
  Buffer scratch_;
  ZeroAhead zeros_;
  int64_t zeroed_for_output_;
  int64_t row_, plane_ = 0, capacity_ = 0;  // in elements
  bool staged_ = false;
  Real* sums_ = nullptr;  // the `held_` rows of the `live_` planes
  Range live_{}, owned_{}, held_{}, outputs_{};
};

// Into how many bands of rows each volume is cut.
int64_t bands_for(const Context& context, const MaxPoolJob& job, const Volumes& target) {
  // A share revisits up to a window of outputs, so it should be a few windows long.
  constexpr int64_t kWindowsInShare = 4, kScratchPlane = 1 << 18;
  const int64_t height = target.size(1), threads = context.threads();
  const int64_t shares_of_depth = target.size(0) / (kWindowsInShare * job.rule.axis[0].extent()),
                shares_of_height = height / (kWindowsInShare * job.rule.axis[1].extent());
  const int64_t for_threads =
      target.count() < threads && shares_of_depth < lesser(threads, shares_of_height) ? threads : 1;
  const int64_t for_scratch =
      is_summed_in_place(job.dtype) ? 1 : ceil_div(job.target.stride[D], kScratchPlane);
  return lesser(greater(for_threads, lesser(for_scratch, shares_of_height)), height);
}

}  // namespace

void run(Context& context, const MaxPoolJob& job) {
  const Volumes target(job.target, job.dtype.bytes, job.channels_last);
  const int64_t depth = target.size(0), height = target.size(1),
                bands = bands_for(context, job, target);
  const auto scatter_as = [&](auto real, auto position) {
    parallel(context, target.count() * bands * depth, job.target.numel() + job.source.numel(),
             [&](int64_t first, int64_t end) {
               GradientScatter<decltype(real), decltype(position)> scatter(job);
               for_each_group(first, end, depth, [&](int64_t group, Range planes) {
                 const int64_t band = group % bands;
                 scatter(group / bands, planes,
                         {height * band / bands, height * (band + 1) / bands});
               });
             });
  };
  with_position_type(job.rule, job.offsets, target.channels(), [&](auto position) {
    job.dtype.bytes == 8 ? scatter_as(double{}, position) : scatter_as(float{}, position);
  });
}

}  // namespace volops::VOLOPS_ISA::max_pool_backward::scatter
