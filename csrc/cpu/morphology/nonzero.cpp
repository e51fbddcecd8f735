// Casts a contiguous array to bool, on all threads. NaN is true, and -0 is not.
#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::morphology::nonzero {

void run(Context& context, const Problem& job) {
  const int64_t count = job.target.numel();
  with_width(job.dtype.bytes, [&](auto word) {
    using Word = decltype(word);
    parallel(context, count, count, [&](int64_t first, int64_t end) {
      const Word magnitude = Word(-1) >> job.dtype.floating();
      const Word* const from = reinterpret_cast<const Word*>(job.source.data);
      char* const __restrict to = job.target.data;
      for (int64_t i = first; i < end; ++i) to[i] = (from[i] & magnitude) != 0;
    });
  });
}

}  // namespace volops::VOLOPS_ISA::morphology::nonzero
