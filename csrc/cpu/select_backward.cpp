// Everything that follows saved offsets: the gradient, and flat indices.
#include <vector>

#include "cpu/select_kernels.h"
#include "cpu/tiling.h"

namespace volops::VOLOPS_ISA {
namespace {

// Stays negative after adding any position, and three of them do not overflow.
constexpr int64_t kNowhere = -(int64_t(1) << 61);

// Calls use(i, find(i)) over a range. Finding several first keeps loads from waiting on stores
// whose address is not yet known.
template <class Find, class Use>
VOLOPS_INLINE void in_batches(int64_t first, int64_t end, Find find, Use use) {
  constexpr int kBatch = 7;  // what the registers hold
  for (; first + kBatch <= end; first += kBatch) {
    int64_t found[kBatch];
    VOLOPS_UNROLL
    for (int i = 0; i < kBatch; ++i) found[i] = find(first + i);
    asm volatile("" ::: "memory");
    VOLOPS_UNROLL
    for (int i = 0; i < kBatch; ++i) use(first + i, found[i]);
  }
  for (; first < end; ++first) use(first, find(first));
}

// Turns offsets into positions in one input volume, as window start plus distance.
class Positions {
 public:
  // A position is voxel * lanes + lane, or just the voxel if not `interleaved`.
  Positions(const SelectRule& rule, int64_t lanes, bool interleaved, int64_t outputs)
      : rule_(rule),
        lanes_(lanes),
        variants_(rule.samples.data ? lanes : 1),
        interleaved_(interleaved) {
    step_[2] = interleaved ? lanes : 1;
    step_[1] = step_[2] * rule.axis[2].in;
    step_[0] = step_[1] * rule.axis[1].in;
    // A table pays only if there are more outputs than entries.
    const bool tabled = rule.taps() <= greater<int64_t>(256, lesser<int64_t>(outputs, 1 << 15));
    distances_.assign(tabled ? greater<int64_t>(rule.taps(), 255) + 1 : 0, kNowhere / 2);
    for (int64_t offset = 0; tabled && offset < rule.taps(); ++offset)
      distances_[offset] = distance(offset);
  }

  void seek(int64_t n, int64_t c) {
    if (!starts_[0].empty() && !rule_.samples.data) return;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t count = axis == 2 ? lanes_ : variants_;
      starts_[axis].resize(rule_.axis[axis].out * count);
      for (int64_t o = 0; o < rule_.axis[axis].out; ++o) {
        Window<int64_t> window{};
        for (int64_t lane = 0; lane < count; ++lane) {
          if (lane < variants_)
            window = rule_.axis[axis].window(o, rule_.samples.at(n, c + lane, axis));
          starts_[axis][o * count + lane] =
              window.count ? window.first * step_[axis] + (axis == 2 && interleaved_ ? lane : 0)
                           : kNowhere;
        }
      }
    }
  }

  // The input planes that an output plane may refer to.
  Range planes(int64_t od) const {
    const WindowAxis& axis = rule_.axis[0];
    Range range{axis.in, 0};
    for (int64_t lane = 0; lane < variants_; ++lane) {
      const int64_t start = starts_[0][od * variants_ + lane], first = start / step_[0];
      if (start >= 0)
        range = {lesser(range.first, first),
                 greater(range.end, lesser(first + axis.extent(), axis.in))};
    }
    return range;
  }

  // Calls f(i, position - origin) for each element i of an output row, whose offsets start at
  // `first`.
  template <class F>
  VOLOPS_INLINE void for_each_in_row(Offsets offsets, int64_t first, int64_t od, int64_t oh,
                                     int64_t origin, F f) const {
    const int64_t length = starts_[2].size(), variants = variants_;
    const int64_t *start_d = &starts_[0][od * variants], *start_h = &starts_[1][oh * variants],
                  *start_w = starts_[2].data();
    const auto run = [&](auto distance_of) VOLOPS_INLINE_LAMBDA {
      if (variants == 1) {
        const int64_t row = *start_d + *start_h - origin;
        return in_batches(
            0, length, [=](int64_t i) { return row + start_w[i] + distance_of(i); }, f);
      }
      for (int64_t voxel = 0; voxel < length; voxel += variants) {
        in_batches(
            voxel, voxel + variants,
            [=](int64_t i) {
              return start_d[i - voxel] + start_h[i - voxel] - origin + start_w[i] + distance_of(i);
            },
            f);
      }
    };
    const int64_t* table = distances_.data();
    if (offsets.bytes == 1) {
      const uint8_t* bytes = reinterpret_cast<const uint8_t*>(offsets.data) + first;
      return run([=](int64_t i) { return table[bytes[i]]; });
    }
    if (offsets.bytes == 2 && !distances_.empty()) {
      const uint16_t* words = reinterpret_cast<const uint16_t*>(offsets.data) + first;
      return run([=, last = distances_.size() - 1](int64_t i) {
        return table[lesser<size_t>(words[i], last)];
      });
    }
    run([&](int64_t i) { return distance(offsets.get(first + i)); });
  }

 private:
  int64_t distance(int64_t offset) const {
    const WindowAxis* axis = rule_.axis;
    if (offset < 0 || offset >= rule_.taps()) return kNowhere / 2;
    const auto split = [&](auto value) {
      using I = decltype(value);
      const I row = value / I(axis[2].taps), plane = row / I(axis[1].taps);
      return plane * axis[0].dilation * step_[0] +
             (row - plane * axis[1].taps) * axis[1].dilation * step_[1] +
             (value - row * axis[2].taps) * axis[2].dilation * step_[2];
    };
    return rule_.taps() <= UINT32_MAX ? split(uint32_t(offset)) : split(offset);
  }

  const SelectRule& rule_;
  int64_t lanes_, variants_;
  bool interleaved_;
  int64_t step_[3];
  std::vector<int64_t> starts_[3], distances_;
};

// Adds each output's gradient to the voxel it chose, in output order. A thread owns whole input
// planes and revisits the outputs that straddle its border.
template <class Real>
class Router {
 public:
  Router(const Problem& problem, const SelectRule& rule, Offsets offsets)
      : problem_(problem),
        rule_(rule),
        offsets_(offsets),
        grad_(problem.source, problem.dtype.bytes, problem.channels_last),
        positions_(rule, grad_.lanes(), true, problem.source.numel()),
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
      route_plane(volume, od);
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
      narrow_row(problem_.dtype, reinterpret_cast<const float*>(sums_),
                 target_ + live_.first * plane_bytes, summed * plane_);
      memmove(sums_, sums_ + summed * plane_, (live_.size() - summed) * plane_ * sizeof(Real));
    }
    if (done > live_.end)
      memset(target_ + live_.end * plane_bytes, 0, (done - live_.end) * plane_bytes);
    live_ = {done, greater(done, live_.end)};
  }

  void route_plane(int64_t volume, int64_t od) {
    const int64_t height = grad_.size(1), length = grad_.size(2) * grad_.lanes();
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
void route(Context& context, const Problem& problem, const SelectRule& rule, Offsets offsets) {
  const Volumes target(problem.target, problem.dtype.bytes, problem.channels_last);
  parallel(context, target.count() * target.size(0),
           problem.target.numel() + problem.source.numel(), [&](int64_t first, int64_t end) {
             Router<Real> router(problem, rule, offsets);
             for_each_group(first, end, target.size(0),
                            [&](int64_t volume, Range planes) { router(volume, planes); });
           });
}

}  // namespace

void select_backward(Context& context, const Problem& problem, const SelectRule& rule,
                     Offsets offsets) {
  if (route_voxels(context, problem, rule, offsets)) return;
  (problem.dtype.bytes == 8 ? route<double> : route<float>)(context, problem, rule, offsets);
}

void select_indices(Context& context, const Problem& problem, const SelectRule& rule,
                    Offsets offsets) {
  const Volumes shape(problem.target, sizeof(int64_t), problem.channels_last);
  const int64_t height = shape.size(1), rows = shape.size(0) * height,
                length = shape.size(2) * shape.lanes();
  const uint64_t voxels = rule.axis[0].in * rule.axis[1].in * rule.axis[2].in;
  parallel(context, shape.count() * rows, problem.target.numel(), [&](int64_t first, int64_t end) {
    Volumes target = shape;
    Positions positions(rule, target.lanes(), false, problem.target.numel());
    for_each_group(first, end, rows, [&](int64_t volume, Range part) {
      target.seek(volume);
      positions.seek(target.n(), target.c());
      for (int64_t row = part.first; row < part.end; ++row) {
        const int64_t start = (volume * rows + row) * length;
        int64_t* indices = reinterpret_cast<int64_t*>(problem.target.data) + start;
        positions.for_each_in_row(
            offsets, start, row / height, row % height, 0,
            [=](int64_t i, uint64_t position) { indices[i] = position < voxels ? position : -1; });
      }
    });
  });
}

}  // namespace volops::VOLOPS_ISA
