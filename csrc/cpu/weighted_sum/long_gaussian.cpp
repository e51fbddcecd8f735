// Gaussians, one line at a time in float64: the line is extended by its border, and the taps slide
// along it. Unlike bands it keeps no weights for each target, which a long radius or a thin volume
// could not repay.
#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::weighted_sum::long_gaussian {
namespace {

using V = Vector<double>;
constexpr int64_t kPiece = 4096, kGroup = 8, kSpare = kGroup * kLanes<double>;

class Kernel {
 public:
  Kernel(const LinearAxis& axis, bool transposed)
      : length_(axis.in), border_(axis.filter.border), transposed_(transposed) {
    // A tap beyond the axis's length reads what a nearer one does, and joins that.
    const int64_t radius = int64_t(axis.filter.reach);
    radius_ = lesser(radius, length_);
    taps_.resize(2 * radius_ + 1);
    for (int64_t t = -radius; t <= radius; ++t) {
      const int64_t near = mirrors() ? wrapped(t + radius_) : clamp(t, -radius_, radius_) + radius_;
      taps_[radius_ == radius ? t + radius : near] += axis.filter.at(t) / axis.filter.total;
    }
    limit_sum_to_one(taps_.size(), [&](int64_t t) -> double& { return taps_[t]; });
  }

  // Calls write(i, sum) for some targets of the line that read(i) gives.
  template <class Read, class Write>
  void apply(Range targets, std::vector<double>& line, Read read, Write write) const {
    line.assign(targets.size() + 2 * radius_ + kSpare, 0);
    for (int64_t i = 0; i < targets.size() + 2 * radius_; ++i) {
      const int64_t voxel = voxel_at(read_border(), targets.first - radius_ + i, length_);
      if (voxel >= 0) line[i] = read(voxel) * mirror_factor(voxel);
    }
    for (int64_t first = 0; first < targets.size(); first += kSpare) {
      V sums[kGroup] = {};
      for (size_t t = 0; t < taps_.size(); ++t) {
        if (taps_[t] == 0) continue;
        VOLOPS_UNROLL
        for (int v = 0; v < kGroup; ++v)
          sums[v] += taps_[t] * load<V>(&line[first + t + v * kLanes<double>]);
      }
      double values[kSpare];
      memcpy(values, sums, sizeof(sums));
      for (int64_t i = 0; i < lesser(kSpare, targets.size() - first); ++i) {
        const int64_t target = targets.first + first + i;
        write(target, values[i] / mirror_factor(target) + replicas(target, read));
      }
    }
  }

 private:
  bool mirrors() const { return border_ == Border::kReflect || border_ == Border::kSymmetric; }
  int64_t period() const {
    return greater<int64_t>(2 * length_ - (border_ == Border::kReflect ? 2 : 0), 1);
  }
  int64_t wrapped(int64_t place) const { return (place % period() + period()) % period(); }

  Border read_border() const {
    return transposed_ && border_ == Border::kReplicate ? Border::kZeros : border_;
  }

  // The next two make the gradient. The other borders are their own adjoints, and so is reflection
  // once its end voxels, which have no mirror image, count twice.
  double mirror_factor(int64_t i) const {
    return transposed_ && border_ == Border::kReflect && (i == 0 || i == length_ - 1) ? 2 : 1;
  }

  // An end voxel also collects what its replicas would.
  template <class Read>
  double replicas(int64_t target, Read read) const {
    double sum = 0;
    if (!transposed_ || border_ != Border::kReplicate) return sum;
    for (const bool last : {false, true}) {
      if (target != (last ? length_ - 1 : 0)) continue;
      double beyond = 0;
      for (int64_t distance = radius_ - 1; distance >= 0; --distance) {
        beyond += taps_[radius_ - 1 - distance];
        sum += beyond * read(last ? target - distance : distance);
      }
    }
    return sum;
  }

  int64_t length_, radius_;
  Border border_;
  bool transposed_;
  std::vector<double> taps_;
};

// Both arrays are dense NCDHW.
void blur_along(Context& context, const LinearJob& job, int axis, const View& from,
                const View& to) {
  const Kernel kernel(job.rule.axis[axis], job.transposed);
  const int64_t length = to.size[D + axis], step = to.stride[D + axis],
                pieces = ceil_div(length, kPiece),
                work = to.numel() * (4 + job.rule.axis[axis].typical_terms(false) / 4);
  parallel(context, to.numel() / length * pieces, work, [&](int64_t first, int64_t end) {
    std::vector<double> extended;
    for (int64_t task = first; task < end; ++task) {
      const int64_t line = task / pieces, start = task % pieces * kPiece,
                    origin = line / step * step * length + line % step;
      const double* const source = reinterpret_cast<const double*>(from.data) + origin;
      double* const target = reinterpret_cast<double*>(to.data) + origin;
      kernel.apply(
          {start, lesser(start + kPiece, length)}, extended,
          [=](int64_t i) { return source[i * step]; },
          [=](int64_t i, double sum) { target[i * step] = sum; });
    }
  });
}

template <class From, class To>
void convert(Context& context, const View& from, const View& to) {
  for_each_row(context, to, [&](int64_t n, int64_t c, int64_t d, int64_t h) {
    const From* source =
        reinterpret_cast<const From*>(from.data) + from.offset<int64_t>(n, c, d, h, 0);
    To* target = reinterpret_cast<To*>(to.data) + to.offset<int64_t>(n, c, d, h, 0);
    for (int64_t w = 0; w < to.size[W]; ++w)
      target[w * to.stride[W]] = round_to<To>(Sum<To>(promote(source[w * from.stride[W]])));
  });
}

}  // namespace

Verdict supports(const LinearJob& job) {
  for (const LinearAxis& axis : job.rule.axis) {
    if (!axis.identity() && axis.filter.shape != Filter::kGaussian) return {"a Gaussian"};
  }
  return {};
}

void run(Context& context, const LinearJob& job) {
  const auto scratch = [&] {
    return View::dense(context.scratch(job.target.numel() * sizeof(double)), job.target.size,
                       false);
  };
  View values = scratch(), spare = scratch();
  with_number(job.dtype,
              [&](auto value) { convert<decltype(value), double>(context, job.source, values); });
  for (int axis = 0; axis < 3; ++axis) {
    if (job.rule.axis[axis].identity()) continue;
    blur_along(context, job, axis, values, spare);
    std::swap(values, spare);
  }
  with_number(job.dtype,
              [&](auto value) { convert<double, decltype(value)>(context, values, job.target); });
}

}  // namespace volops::VOLOPS_ISA::weighted_sum::long_gaussian
