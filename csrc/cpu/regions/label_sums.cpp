// Sums over each label in float64, one voxel after another in C order. That is the order of
// np.bincount, on which SciPy's measurements rest, and it leaves no work for a second thread.
#include <algorithm>

#include "cpu/common/as_float64.h"

namespace volops::VOLOPS_ISA::regions::label_sums {
namespace {

using Four = Vector<double, 4>;

// add(of_image, row, value, place) takes in one voxel, whose place is (1, d, h, w).
template <class Add>
void add_voxels(const LabelSumsJob& job, Four start, Add add) {
  constexpr int kPiece = 1024;
  const View &shape = job.source, &image = job.image.view;
  std::fill_n(job.sums, job.rows, LabelSums{0, {start[0], start[1], start[2], start[3]}});
  double labels[kPiece], values[kPiece];
  for (int64_t line = 0; line < shape.size[D] * shape.size[H]; ++line) {
    const int64_t d = line / shape.size[H], h = line % shape.size[H];
    for (int64_t w = 0; w < shape.size[W]; w += kPiece) {
      const int count = int(lesser<int64_t>(kPiece, shape.size[W] - w));
      read_doubles({shape, job.dtype}, shape.offset<int64_t>(0, 0, d, h, w), shape.stride[W], count,
                   labels);
      read_doubles(job.image, image.offset<int64_t>(0, 0, d, h, w), image.stride[W], count, values);
      for (int i = 0; i < count;) {
        const double label = labels[i], row = label - double(job.first_label);
        if (!(row >= 0 && row < double(job.rows) && double(int64_t(label)) == label)) {
          ++i;
          continue;
        }
        LabelSums& sums = job.sums[int64_t(row)];
        Four total = load<Four>(sums.of_image), place{1, double(d), double(h), double(w + i)};
        const int first = i;
        do {
          add(total, int64_t(row), values[i], place);
          place += Four{0, 0, 0, 1};
        } while (++i < count && labels[i] == label);
        store(sums.of_image, total);
        sums.count += i - first;
      }
    }
  }
}

}  // namespace

void run(Context&, const LabelSumsJob& job) {
  if (job.task == LabelSumsJob::kMoments) {
    return add_voxels(job, Four{}, [](Four& total, int64_t, double value, const Four& place) {
      total += value * place;
    });
  }
  if (job.task == LabelSumsJob::kSquares) {
    return add_voxels(job, Four{}, [&](Four& total, int64_t row, double value, const Four&) {
      total += (value - job.centres[row]) * (value - job.centres[row]);
    });
  }
  const double height = double(job.source.size[H]), width = double(job.source.size[W]);
  add_voxels(job, Four{INFINITY, -INFINITY, -1, -1},
             [=](Four& best, int64_t, double value, const Four& place) {
               if (value > best[0] && value < best[1]) return;
               const double flat = (place[1] * height + place[2]) * width + place[3];
               const auto tied = [](double first) { return first < 0 ? first : -1 - first; };
               best = Four{lesser(best[0], value), greater(best[1], value),
                           value < best[0]    ? flat
                           : value == best[0] ? tied(best[2])
                                              : best[2],
                           value > best[1]    ? flat
                           : value == best[1] ? tied(best[3])
                                              : best[3]};
             });
}

}  // namespace volops::VOLOPS_ISA::regions::label_sums
