// Resizes labels of any value, one at a time.
#include "cpu/common/tiling.h"
#include "geometry/corner_vote.h"

namespace volops::VOLOPS_ISA::label_resize::general {

void run(Context& context, const LinearJob& job) {
  with_width(job.dtype.bytes, [&](auto word) {
    using Bits = Signed<sizeof(word)>;
    for_each_row(context, job.target, [&](int64_t n, int64_t c, int64_t d, int64_t h) {
      for (int64_t w = 0; w < job.target.size[W]; ++w) {
        reinterpret_cast<Bits*>(job.target.data)[job.target.offset(n, c, d, h, w)] =
            resized_label<Bits>(job.source, job.rule.axis, {job.dtype.kind}, n, c, d, h, w);
      }
    });
  });
}

}  // namespace volops::VOLOPS_ISA::label_resize::general
