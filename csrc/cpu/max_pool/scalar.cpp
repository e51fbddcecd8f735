// Max pooling for jobs too small to pay for any set-up: each output scans its window in order.
#include "core/ordering.h"
#include "kernels.h"

namespace volops::VOLOPS_ISA::max_pool::scalar {
namespace {

template <class T>
void select_volume(const MaxPoolJob& job, int64_t n, int64_t c) {
  using Bits = Signed<sizeof(T)>;
  const MaxPoolRule& rule = job.rule;
  const Ordering ordering(job.dtype, rule.minimum);
  const Bits flip = Bits(ordering.flip), *const source = reinterpret_cast<Bits*>(job.source.data);
  const auto window = [&](int a, int64_t o) {
    return rule.axis[a].window(o, rule.samples.at(n, c, a));
  };
  const auto step = [&](int a) { return rule.axis[a].dilation * job.source.stride[D + a]; };
  const int64_t steps[] = {step(0), step(1), step(2)}, radix[] = {rule.radix(0), rule.radix(1)};
  const auto select = [&](Window<int64_t> d, Window<int64_t> h, Window<int64_t> w, int64_t at) {
    const Bits* const first = source + job.source.offset(n, c, d.first, h.first, w.first);
    Bits best = Bits(ordering.empty) ^ flip;
    int64_t offset = 0;
    for (int64_t i = 0; i < d.count; ++i) {
      for (int64_t j = 0; j < h.count; ++j) {
        for (int64_t k = 0; k < w.count; ++k) {
          const Bits value = first[i * steps[0] + j * steps[1] + k * steps[2]] ^ flip;
          const bool is_better = wins<T>(value, best, ordering.half_infinity);
          best = is_better ? value : best;
          offset = is_better ? i * radix[0] + j * radix[1] + k : offset;
        }
      }
    }
    reinterpret_cast<Bits*>(job.target.data)[at] = best ^ flip;
    if (job.offsets.data) job.offsets.set(at, offset);
  };
  for (int64_t od = 0; od < rule.axis[0].out; ++od) {
    const Window<int64_t> d = window(0, od);
    for (int64_t oh = 0; oh < rule.axis[1].out; ++oh) {
      const Window<int64_t> h = window(1, oh);
      for (int64_t ow = 0; ow < rule.axis[2].out; ++ow)
        select(d, h, window(2, ow), job.target.offset(n, c, od, oh, ow));
    }
  }
}

}  // namespace

void run(Context&, const MaxPoolJob& job) {
  with_compared_type(job.dtype, [&](auto value) {
    for (int64_t n = 0; n < job.source.size[N]; ++n) {
      for (int64_t c = 0; c < job.source.size[C]; ++c) select_volume<decltype(value)>(job, n, c);
    }
  });
}

}  // namespace volops::VOLOPS_ISA::max_pool::scalar
