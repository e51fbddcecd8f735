// Sums over each label in float64, one voxel after another in C order. That is the order of
// np.bincount, on which SciPy's measurements rest, and it leaves no work for a second thread.
#include <algorithm>

#include "cpu/common/as_float64.h"

namespace volops::VOLOPS_ISA::regions::label_sums {

void run(Context&, const LabelSumsJob& job) {
  using Four = Vector<double, 4>;
  constexpr int kPiece = 1024;
  const View &shape = job.source, &image = job.image.view;
  std::fill_n(job.sums, job.rows, LabelSums{});
  double labels[kPiece], values[kPiece];
  for (int64_t row = 0; row < shape.size[D] * shape.size[H]; ++row) {
    const int64_t d = row / shape.size[H], h = row % shape.size[H];
    for (int64_t w = 0; w < shape.size[W]; w += kPiece) {
      const int count = int(lesser<int64_t>(kPiece, shape.size[W] - w));
      read_doubles({shape, job.dtype}, shape.offset<int64_t>(0, 0, d, h, w), shape.stride[W], count,
                   labels);
      read_doubles(job.image, image.offset<int64_t>(0, 0, d, h, w), image.stride[W], count, values);
      for (int i = 0; i < count;) {
        const double label = labels[i];
        if (!(label >= 0 && label < double(job.rows) && double(int64_t(label)) == label)) {
          ++i;
          continue;
        }
        LabelSums& sums = job.sums[int64_t(label)];
        Four total = load<Four>(sums.of_image), factors{1, double(d), double(h), double(w + i)};
        const int first = i;
        do {
          total += values[i] * factors;
          factors += Four{0, 0, 0, 1};
        } while (++i < count && labels[i] == label);
        store(sums.of_image, total);
        sums.count += i - first;
      }
    }
  }
}

}  // namespace volops::VOLOPS_ISA::regions::label_sums
