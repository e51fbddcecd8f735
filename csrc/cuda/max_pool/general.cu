// Max pooling for any job: a thread scans one window.
#include "cuda/common/direct_windows.h"

namespace volops::cuda::max_pool::general {
namespace {

template <class T, class I>
struct Scan {
  using Bits = Signed<sizeof(T)>;
  View source, target;
  MaxPoolRule rule;
  Offsets offsets;
  Ordering ordering;
  Grid<I> grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    const Point<I> p = grid(I(thread));
    const auto window = [&](int axis) {
      return rule.axis[axis].window(p.along(axis), rule.samples.at(p.n, p.c, axis));
    };
    const auto step = [&](int axis) { return rule.axis[axis].dilation * source.stride[D + axis]; };
    const Window<I> d = window(0), h = window(1), w = window(2);
    const I first = source.offset(p.n, p.c, d.first, h.first, w.first);
    // Offset 0 is the first real voxel, so the lowest value may stand in for that one.
    const Bits flip = Bits(ordering.flip);
    Bits best = Bits(ordering.empty) ^ flip;
    I offset = 0;
    for (I td = 0; td < d.count; ++td) {
      for (I th = 0; th < h.count; ++th) {
        const I row = first + td * I(step(0)) + th * I(step(1)),
                code = td * I(rule.radix(0)) + th * I(rule.radix(1));
        for (I tw = 0; tw < w.count; ++tw) {
          const Bits later = load_one<Bits>(source.data, row + tw * I(step(2))) ^ flip;
          if (wins<T>(later, best, ordering.half_infinity)) {
            best = later;
            offset = code + tw;
          }
        }
      }
    }
    store_one<Bits>(target.data, thread, best ^ flip);
    offsets.set(thread, offset);
  }
};

}  // namespace

void run(Context& context, const MaxPoolJob& job) {
  with_compared_type(job.dtype, [&](auto value) {
    with_index(fits_int32(job, job.rule), [&](auto index) {
      using I = decltype(index);
      launch(context, job.target.numel(),
             Scan<decltype(value), I>{job.source, job.target, job.rule, job.offsets,
                                      Ordering(job.dtype, job.rule.minimum), Grid<I>(job)});
    });
  });
}

}  // namespace volops::cuda::max_pool::general
