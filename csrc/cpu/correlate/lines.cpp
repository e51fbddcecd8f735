// Copies a piece of some lines to float64, with its border, and slides the kernel over the copy.
// Along D and H the lines are neighbours along W, so that either way one flat loop does the sums.
#include <vector>

#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::correlate::lines {
namespace {

// Along W, a piece of one line is copied at once, and otherwise a shorter one of many. Both fit in
// L2.
constexpr int64_t kPieceOfOne = 2048, kPieceOfMany = 128, kLines = 256, kRowsInTurn = 16;

// Several sums hide the latency of each. GCC would keep one vector of that length in memory.
struct Sums {
  Vector<double> a, b, c, d;

  static Sums at(const double* from) {
    const auto part = [=](int i) { return load<Vector<double>>(from + i * kLanes<double>); };
    return {part(0), part(1), part(2), part(3)};
  }
  Sums operator+(const Sums& other) const {
    return {a + other.a, b + other.b, c + other.c, d + other.d};
  }
  Sums operator*(double weight) const { return {a * weight, b * weight, c * weight, d * weight}; }
  void operator+=(const Sums& other) { *this = *this + other; }
};
constexpr int64_t kCount = 4 * kLanes<double>;

void slide(const CorrelationRule& rule, const double* centre, int64_t step, int64_t count,
           double* sums) {
  for (int64_t i = 0; i < count; i += kCount) {
    const auto [a, b, c, d] = rule.sum([=](int k) { return Sums::at(centre + i + k * step); });
    store(sums + i, a);
    store(sums + i + kLanes<double>, b);
    store(sums + i + 2 * kLanes<double>, c);
    store(sums + i + 3 * kLanes<double>, d);
  }
}

template <class T>
class Correlator {
 public:
  explicit Correlator(const CorrelationJob& job) : job_(job), dim_(Dim(D + job.rule.axis)) {
    const int64_t length = job.source.size[dim_];
    for (int k = 0; k < job.rule.radius; ++k) {
      before_.push_back(voxel_at(job.rule.border, int64_t(-1 - k), length));
      after_.push_back(voxel_at(job.rule.border, length + k, length));
    }
  }

  // `from` and `to` are the starts of the first of `count` lines.
  void operator()(const T* from, T* to, int64_t count, Range piece) {
    const CorrelationRule& rule = job_.rule;
    const Range padded{piece.first - rule.radius, piece.end + rule.radius},
        real{greater<int64_t>(padded.first, 0), lesser(padded.end, job_.source.size[dim_])};
    values_.resize(padded.size() * count + kCount);
    sums_.resize(piece.size() * count + kCount);
    const auto read = [&](Range voxels, int64_t place) {
      for_each(job_.source, from, voxels, count, &values_[(place - padded.first) * count],
               [](T voxel, double& value) { value = promote(voxel); });
    };
    read(real, real.first);
    for (const Range side : {Range{padded.first, real.first}, Range{real.end, padded.end}}) {
      for (int64_t place = side.first; place < side.end; ++place) {
        const int64_t voxel = place < 0 ? before_[-1 - place] : after_[place - real.end];
        voxel < 0 ? void(std::fill_n(&values_[(place - padded.first) * count], count, rule.fill))
                  : read({voxel, voxel + 1}, place);
      }
    }
    slide(rule, &values_[rule.radius * count], count, piece.size() * count, sums_.data());
    for_each(job_.target, to, piece, count, sums_.data(),
             [](T& voxel, double sum) { voxel = CorrelationRule::stored<T>(sum); });
  }

 private:
  template <class Voxel, class F>
  void for_each(const View& view, Voxel* start, Range places, int64_t count, double* copy,
                F f) const {
    const int64_t rows = dim_ == W ? 1 : places.size(), length = dim_ == W ? places.size() : count;
    for (int64_t row = 0; row < rows; ++row, copy += length) {
      Voxel* const voxels = start + (places.first + row) * view.stride[dim_];
      const auto walk = [&](auto step) {
        for (int64_t i = 0; i < length; ++i) f(voxels[i * step], copy[i]);
      };
      view.stride[W] == 1 ? walk(Constant<1>{}) : walk(view.stride[W]);
    }
  }

  const CorrelationJob& job_;
  Dim dim_;
  std::vector<int64_t> before_, after_;  // the voxels that the border repeats, outwards
  std::vector<double> values_, sums_;
};

template <class T>
void correlate_all(Context& context, const CorrelationJob& job) {
  const View &source = job.source, &target = job.target;
  const int dim = D + job.rule.axis;
  // How far a task reaches along each dimension, and how many there are.
  int64_t extent[] = {1, 1, 1, dim == W ? kRowsInTurn : 1, kLines}, tasks[5], all = 1;
  extent[dim] = dim == W ? kPieceOfOne : kPieceOfMany;
  for (int d = 0; d < 5; ++d) all *= tasks[d] = ceil_div(target.size[d], extent[d]);
  parallel(context, all, target.numel() * (2 + job.rule.radius / 2),
           [&](int64_t first, int64_t end) {
             Correlator<T> correlate(job);
             for (int64_t task = first; task < end; ++task) {
               int64_t at[5], rest = task;
               for (int d = 4; d >= 0; rest /= tasks[d--]) at[d] = rest % tasks[d] * extent[d];
               const int64_t start = std::exchange(at[dim], 0);
               const auto offset = [&](const View& view) {
                 return view.offset(at[N], at[C], at[D], at[H], at[W]);
               };
               const Range piece{start, lesser(start + extent[dim], target.size[dim])};
               const int64_t lines = dim == W ? 1 : lesser(kLines, target.size[W] - at[W]),
                             rows = dim == W ? lesser(kRowsInTurn, target.size[H] - at[H]) : 1;
               for (int64_t row = 0; row < rows; ++row, ++at[H]) {
                 correlate(reinterpret_cast<const T*>(source.data) + offset(source),
                           reinterpret_cast<T*>(target.data) + offset(target), lines, piece);
               }
             }
           });
}

}  // namespace

void run(Context& context, const CorrelationJob& job) {
  with_number(job.dtype, [&](auto value) { correlate_all<decltype(value)>(context, job); });
}

}  // namespace volops::VOLOPS_ISA::correlate::lines
