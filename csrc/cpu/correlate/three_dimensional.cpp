// Any kernel, with its taps summed in their order and from 0. The lanes are neighbours along W.
#include "cpu/common/as_float64.h"
#include "cpu/common/window_planes.h"
#include "cpu/correlate/sums.h"

namespace volops::VOLOPS_ISA::correlate::three_dimensional {
namespace {

class Correlator {
 public:
  explicit Correlator(const WindowSumJob& job) : job_(job), planes_(job.window, job.source) {}

  void operator()(const Block& block) {
    const int64_t width = block.w.size();
    sums_.resize(width + Sums::kCount);
    const auto read = [&](int64_t d, int64_t h, int64_t w, int64_t count, double* to) {
      const View& source = job_.source;
      read_doubles({source, job_.dtype}, source.offset<int64_t>(0, 0, d, h, w), source.stride[W],
                   count, to);
    };
    for (int64_t d = block.d.first; d < block.d.end; ++d) {
      planes_.move_to(block, d, job_.fill, read);
      for (int64_t row = 0; row < block.h.size(); ++row) {
        sum_row(row * planes_.pitch(), width);
        write_doubles(sums_.data(), Rounding::kWrapping, {job_.target, job_.target_dtype},
                      job_.target.offset<int64_t>(0, 0, d, block.h.first + row, block.w.first), 1,
                      width);
      }
    }
  }

 private:
  void sum_row(int64_t shift, int64_t width) {
    for (int64_t w = 0; w < width; w += Sums::kCount) {
      Sums total{};
      const double* weight = job_.weights;
      for (const char* tap : planes_.taps())
        total += Sums::at(reinterpret_cast<const double*>(tap + shift) + w) * *weight++;
      total.store_to(&sums_[w]);
    }
  }

  const WindowSumJob& job_;
  WindowPlanes<double> planes_;
  std::vector<double> sums_;
};

}  // namespace

void run(Context& context, const WindowSumJob& job) {
  for_each_window_block(context, job, job.window, sizeof(double), [&] { return Correlator(job); });
}

}  // namespace volops::VOLOPS_ISA::correlate::three_dimensional
