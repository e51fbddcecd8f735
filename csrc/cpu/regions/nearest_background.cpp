// Each voxel's nearest background voxel and its distance, with SciPy's choice among ties and its
// bits. That takes SciPy's algorithm (Maurer, Qi and Raghavan, 2003), and its order of operations.
//
// Along D a voxel takes the nearer end of its run. Along H and then W, each voxel of a line offers
// what it has found so far. Offers that are nowhere the nearest are dropped from a stack, and one
// walk along the rest serves every voxel, the earlier offer winning a tie. The cost is linear.
// Where nothing is rounded, any search with that rule for ties will do, and one in vectors serves.
#include <algorithm>
#include <numeric>

#include "cpu/common/as_float64.h"
#include "cpu/regions/lower_envelope.h"

namespace volops::VOLOPS_ISA::regions::nearest_background {
namespace {

class LineSolver {
 public:
  explicit LineSolver(double step) : step_(step) {}

  // Turns each voxel's squared distance across the line into the least in all. `sources` gets the
  // voxel whose offer won, if it is not null.
  void operator()(double* squares, int32_t* sources, int length) {
    offers_.resize(length + 1);
    if (sources) std::iota(sources, sources + length, 0);
    // Background hides all that lies beyond it, so the runs between it stand alone.
    for (int first = 0, end; first < length; first = end + 1) {
      for (end = first; end < length && squares[end] != 0;) ++end;
      if (end == first) continue;
      if (const int count = keep_offers(squares, greater(first - 1, 0), lesser(end + 1, length)))
        serve(count, squares, sources, first, end);
    }
  }

 private:
  struct Offer {
    double place, square;
  };

  bool is_hidden(const Offer& before, const Offer& own, const Offer& after) const {
    const double a = (own.place - before.place) * step_, b = (after.place - own.place) * step_,
                 c = a + b;
    return c * own.square - b * before.square - a * after.square - a * b * c > 0;
  }

  int keep_offers(const double* squares, int first, int end) {
    Offer* const offers = offers_.data();
    int count = 0;
    for (int i = first; i < end; ++i) {
      const Offer offer{double(i), squares[i]};
      if (offer.square == INFINITY) continue;
      while (count >= 2 && is_hidden(offers[count - 2], offers[count - 1], offer)) --count;
      offers[count++] = offer;
    }
    return count;
  }

  void serve(int count, double* squares, int32_t* sources, int first, int end) {
    const double step = step_;
    const Offer* offer = offers_.data();
    offers_[count] = {0, INFINITY};
    for (int i = first; i < end; ++i) {
      const auto cost = [&](const Offer& of) {
        const double along = (of.place - i) * step;
        return of.square + along * along;
      };
      double least = cost(*offer);
      for (double next; (next = cost(offer[1])) < least; ++offer) least = next;
      squares[i] = least;
      if (sources) sources[i] = int32_t(offer->place);
    }
  }

  double step_;
  std::vector<Offer> offers_;
};

// Does a LineSolver's work on a vector of lines at once, in float32.
class StripSolver {
 public:
  static constexpr int64_t kLines = kLanes<float>;

  static bool is_exact(const NearestBackgroundJob& job) {
    for (double unit = 1; unit >= 1. / 16; unit /= 2) {
      double diagonal = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const double step = job.spacing[axis] / unit, length = step * job.target.size[D + axis];
        diagonal += step == std::floor(step) ? length * length : INFINITY;
      }
      if (diagonal < 0x1p24) return true;
    }
    return false;
  }

  StripSolver(double step, int64_t length) : offers_(length), costs_(length), chosen_(length) {
    for (int64_t i = -length - kSpareSquares; i <= length + kSpareSquares; ++i)
      squares_.push_back(float(i * step * (i * step)));
  }

  // Voxel t of a line lies at t * along + line * across.
  void operator()(double* squares, int32_t* sources, int64_t lines, int64_t along, int64_t across) {
    const int64_t length = offers_.size();
    for (int64_t t = 0; t < length; ++t) {
      for (int64_t line = 0; line < kLines; ++line)
        offers_[t][line] = float(squares[t * along + lesser(line, lines - 1) * across]);
    }
    Envelope<float, true>(offers_.data(), &squares_[squares_.size() / 2], costs_.data(),
                          chosen_.data())
        .solve({0, length});
    for (int64_t t = 0; t < length; ++t) {
      for (int64_t line = 0; line < lines; ++line) {
        squares[t * along + line * across] = costs_[t][line];
        if (sources) sources[t * along + line * across] = greater(chosen_[t][line], 0);
      }
    }
  }

 private:
  std::vector<float> squares_;
  std::vector<Vector<float>> offers_, costs_;
  std::vector<Vector<int32_t>> chosen_;
};

class Transform {
 public:
  Transform(const Context& context, const NearestBackgroundJob& job)
      : context_(context),
        job_(job),
        depth_(job.target.size[D]),
        height_(job.target.size[H]),
        width_(job.target.size[W]),
        area_(height_ * width_),
        squares_(reinterpret_cast<double*>(job.target.data)) {}

  void run() const {
    along_d();
    if (StripSolver::is_exact(job_)) {
      along_h_and_w_in_strips();
    } else {
      along_h();
      along_w();
    }
    if (job_.indices) follow_sources();
  }

 private:
  // Until the last step these hold the sources of each pass.
  int32_t* indices(int axis, int64_t voxel) const {
    return job_.indices ? job_.indices + axis * depth_ * area_ + voxel : nullptr;
  }

  template <class F>
  void share(int64_t count, F f) const {
    parallel(context_, count, 4 * depth_ * area_, f);
  }

  void along_d() const {
    constexpr int64_t kColumns = 256;
    constexpr int32_t kNone = 1 << 30;  // twice the longest axis
    const int64_t most = lesser(kColumns, area_);
    const double step = job_.spacing[0];
    share(ceil_div(area_, most), [&](int64_t first, int64_t end) {
      std::vector<int32_t> before((depth_ + 1) * most, -kNone), after(most);
      for (int64_t start = first * most; start < lesser(end * most, area_); start += most) {
        const int64_t count = lesser(most, area_ - start);
        for (int32_t d = 0; d < depth_; ++d) {
          const char* __restrict const mask = job_.source.data + d * area_ + start;
          int32_t* const own = &before[(d + 1) * most];
          const int32_t* __restrict const last = own - most;
          for (int64_t i = 0; i < count; ++i) own[i] = greater(last[i], mask[i] ? -kNone : d);
        }
        std::fill(after.begin(), after.end(), kNone + int32_t(depth_));
        for (int32_t d = int32_t(depth_) - 1; d >= 0; --d) {
          int32_t* __restrict const near = &before[(d + 1) * most], * __restrict const next =
                                                                        after.data();
          for (int64_t i = 0; i < count; ++i) {
            const int32_t behind = near[i],
                          ahead = next[i] = lesser(next[i], behind == d ? d : INT32_MAX);
            near[i] = d - behind <= ahead - d ? behind : ahead;
          }
          double* const squares = squares_ + d * area_ + start;
          for (int64_t i = 0; i < count; ++i) {
            const double length = (near[i] - d) * step + (near[i] < 0 ? INFINITY : 0);
            squares[i] = length * length;
          }
          if (job_.indices) std::copy_n(near, count, indices(0, d * area_ + start));
        }
      }
    });
  }

  // Some columns at a time are turned into rows.
  void along_h() const {
    const int64_t most = lesser<int64_t>(16, width_), strips = ceil_div(width_, most);
    share(depth_ * strips, [&](int64_t first, int64_t end) {
      LineSolver solve(job_.spacing[1]);
      std::vector<double> squares(most * height_);
      std::vector<int32_t> sources(job_.indices ? squares.size() : 0);
      for (int64_t task = first; task < end; ++task) {
        const int64_t w = task % strips * most, count = lesser(most, width_ - w),
                      start = task / strips * area_ + w;
        turn(squares_ + start, width_, squares.data(), height_, height_, count);
        for (int64_t at = 0; at < count * height_; at += height_)
          solve(&squares[at], job_.indices ? &sources[at] : nullptr, int(height_));
        turn(squares.data(), height_, squares_ + start, width_, count, height_);
        if (job_.indices) turn(sources.data(), height_, indices(1, start), width_, count, height_);
      }
    });
  }

  template <class T>
  static void turn(T* from, int64_t from_pitch, T* to, int64_t to_pitch, int64_t rows,
                   int64_t columns) {
    constexpr int64_t kBytes = sizeof(T);
    transpose({reinterpret_cast<char*>(from), from_pitch * kBytes},
              {reinterpret_cast<char*>(to), to_pitch * kBytes}, rows, columns, kBytes);
  }

  void along_w() const {
    share(depth_ * height_, [&](int64_t first, int64_t end) {
      LineSolver solve(job_.spacing[2]);
      for (int64_t start = first * width_; start < end * width_; start += width_) {
        double* const row = squares_ + start;
        solve(row, indices(2, start), int(width_));
        take_roots(row, width_);
      }
    });
  }

  void along_h_and_w_in_strips() const {
    constexpr int64_t kLines = StripSolver::kLines;
    const int64_t strips = ceil_div(width_, kLines), rows = depth_ * height_;
    share(depth_ * strips, [&](int64_t first, int64_t end) {
      StripSolver solve(job_.spacing[1], height_);
      for (int64_t task = first; task < end; ++task) {
        const int64_t w = task % strips * kLines, start = task / strips * area_ + w;
        solve(squares_ + start, indices(1, start), lesser(kLines, width_ - w), width_, 1);
      }
    });
    share(ceil_div(rows, kLines), [&](int64_t first, int64_t end) {
      StripSolver solve(job_.spacing[2], width_);
      for (int64_t row = first * kLines; row < end * kLines; row += kLines) {
        const int64_t lines = lesser(kLines, rows - row), start = row * width_;
        solve(squares_ + start, indices(2, start), lines, 1, width_);
        take_roots(squares_ + start, lines * width_);
      }
    });
  }

  static void take_roots(double* squares, int64_t count) {
    int64_t i = 0;
    for (; i + kLanes<double> <= count; i += kLanes<double>)
      store(squares + i, square_root(load<Vector<double>>(squares + i)));
    for (; i < count; ++i) squares[i] = std::sqrt(squares[i]);
  }

  void follow_sources() const {
    share(depth_, [&](int64_t first, int64_t end) {
      std::vector<int32_t> planes, rows;
      for (int64_t start = first * area_; start < end * area_; start += area_) {
        int32_t *const d = indices(0, start), *const h = indices(1, start);
        const int32_t* const w = indices(2, start);
        planes.assign(d, d + area_);
        for (int64_t row = 0; row < area_; row += width_) {
          rows.assign(h + row, h + row + width_);
          for (int64_t i = row; i < row + width_; ++i) {
            h[i] = rows[w[i]];
            d[i] = planes[h[i] * width_ + w[i]];
          }
        }
      }
    });
  }

  const Context& context_;
  const NearestBackgroundJob& job_;
  const int64_t depth_, height_, width_, area_;
  double* const squares_;
};

}  // namespace

void run(Context& context, const NearestBackgroundJob& job) { Transform(context, job).run(); }

}  // namespace volops::VOLOPS_ISA::regions::nearest_background
