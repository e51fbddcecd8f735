// Max pooling for windows so long that keeping their taps would take more than a tile.
#include <numeric>

#include "core/ordering.h"
#include "cpu/common/long_windows.h"

namespace volops::VOLOPS_ISA::max_pool::long_windows {
namespace {

template <class T>
void select_all(Context& context, const MaxPoolJob& job) {
  using Bits = Signed<sizeof(T)>;
  struct Choice {
    Bits value;
    int64_t offset;
  };
  const MaxPoolRule& rule = job.rule;
  const Ordering ordering(job.dtype, rule.minimum);
  const Bits flip = Bits(ordering.flip);
  const auto merge = [&](Choice earlier, Choice later) {
    return wins<T>(later.value, earlier.value, ordering.half_infinity) ? later : earlier;
  };
  const auto fold = [&](int axis, int64_t n, int64_t c, int64_t length, Choice* target,
                        std::vector<Choice>& scratch, auto read) {
    const WindowAxis& along = rule.axis[axis];
    const int64_t gap = along.dilation, radix = rule.radix(axis);
    const double sample = rule.samples.at(n, c, axis);
    const LongWindows windows{along.out, gap / std::gcd(gap, along.stride), gap,
                              [&](int64_t o) { return along.window(o, sample); }};
    // Offsets count from the start of the axis while folding, and from the window's afterwards.
    const auto shift = [&](Choice* line, int64_t position) {
      const int64_t by = (gap == 1 ? position : position / gap) * radix;
      for (int64_t i = 0; i < length; ++i) line[i].offset += by;
    };
    fold_long_windows(
        windows, length, Choice{Bits(Bits(ordering.empty) ^ flip), 0}, target, scratch,
        [&](int64_t i, Choice* line) {
          read(i, line);
          shift(line, i);
        },
        merge);
    for (int64_t o = 0; o < along.out; ++o) shift(target + o * length, -windows.window(o).first);
  };
  fold_long_volumes<Choice>(
      context, job, job.channels_last && !rule.samples.data ? job.source.size[C] : 1,
      [&](int64_t at) {
        return Choice{Bits(load<Bits>(job.source.data + at * sizeof(T)) ^ flip), 0};
      },
      fold,
      [&](int64_t at, Choice choice) {
        store(job.target.data + at * sizeof(T), Bits(choice.value ^ flip));
        job.offsets.set(at, choice.offset);
      });
}

}  // namespace

void run(Context& context, const MaxPoolJob& job) {
  with_compared_type(job.dtype, [&](auto value) { select_all<decltype(value)>(context, job); });
}

}  // namespace volops::VOLOPS_ISA::max_pool::long_windows
