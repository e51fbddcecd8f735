// Box means, at a cost that does not follow the window. The targets along an axis form groups whose
// windows all meet at a pivot, so each is a sum back from the pivot plus a sum on from it. Nothing
// is subtracted, so nothing drifts and a NaN stays put. This is the running maximum of van Herk
// (1992) with sums, at about three additions for each voxel and axis.
#include <array>

#include "cpu/weighted_sum/blocks.h"
#include "cpu/weighted_sum/plane_writer.h"

namespace volops::VOLOPS_ISA::weighted_sum::box_mean {
namespace {

struct Box {
  int64_t kernel, stride, pad, length, group_size;
  bool transposed;

  Box(const LinearAxis& axis, bool transposed)
      : kernel(axis.kernel),
        stride(axis.stride),
        pad(axis.pad),
        length(transposed ? axis.out : axis.in),
        group_size(transposed ? kernel : greater<int64_t>(kernel / stride, 1)),
        transposed(transposed) {}

  bool copies() const { return kernel == 1 && stride == 1; }

  // Where the terms of a target start, and where they end.
  VOLOPS_INLINE int64_t first(int64_t o) const {
    return transposed ? windows_through(o - kernel) : greater<int64_t>(o * stride - pad, 0);
  }
  VOLOPS_INLINE int64_t end(int64_t o) const {
    return lesser(transposed ? windows_through(o) : o * stride - pad + kernel, length);
  }
  // How many windows start at or before an input.
  VOLOPS_INLINE int64_t windows_through(int64_t i) const {
    return i + pad < 0 ? 0 : (stride == 1 ? i + pad : (i + pad) / stride) + 1;
  }

  // Never empty.
  Range inputs(Range targets) const {
    const int64_t start = lesser(first(targets.first), length - 1);
    return {start, greater(end(targets.end - 1), start + 1)};
  }

  // For targets of one group. Calls add(sum, i) to add input i, and keep(o, sum) with each suffix
  // and then finish(o, sum) with each prefix. Groups are fixed, so blocks do not change the bits.
  template <class Start, class Add, class Keep, class Finish>
  VOLOPS_INLINE void slide(int64_t group, Range targets, Start start, Add add, Keep keep,
                           Finish finish) const {
    const int64_t pivot = end(group * group_size);
    auto sum = start();
    for (int64_t o = targets.end - 1, i = pivot - 1; o >= targets.first; --o) {
      for (const int64_t stop = first(o); i >= stop; --i) add(sum, i);
      keep(o, sum);
    }
    sum = start();
    for (int64_t o = targets.first, i = pivot; o < targets.end; ++o) {
      for (const int64_t stop = end(o); i < stop; ++i) add(sum, i);
      finish(o, sum);
    }
  }

  template <class F>
  VOLOPS_INLINE void for_each_part(Range targets, F f) const {
    for_each_group(targets.first, targets.end, group_size,
                   [&](int64_t group, Range part) VOLOPS_INLINE_LAMBDA {
                     f(group,
                       Range{group * group_size + part.first, group * group_size + part.end});
                   });
  }
};

// Sums down rows, a few vectors at a time. Both sets of rows start at the first that is needed.
template <class Real>
void slide_rows(const Box box, Range targets, Rows source, Rows target, int64_t length) {
  using V = Vector<Real>;
  const int64_t first = box.inputs(targets).first;
  box.for_each_part(targets, [&](int64_t group, Range part) VOLOPS_INLINE_LAMBDA {
    for_each_vector_group<kLanes<Real>, 4>(
        greater<int64_t>(length, kLanes<Real>), [&](int64_t at, auto count) VOLOPS_INLINE_LAMBDA {
          using Sums = std::array<V, count>;
          const auto each = [=](Rows rows, int64_t row, auto f) VOLOPS_INLINE_LAMBDA {
            VOLOPS_UNROLL
            for (int v = 0; v < decltype(count)::value; ++v)
              f(v, rows[row] + at * sizeof(Real) + v * sizeof(V));
          };
          box.slide(
              group, part, [] { return Sums{}; },
              [=](Sums& sum, int64_t i) {
                each(source, i - first, [&](int v, char* from) { sum[v] += load<V>(from); });
              },
              [=](int64_t o, Sums& sum) {
                each(target, o - targets.first, [&](int v, char* to) { store(to, sum[v]); });
              },
              [=](int64_t o, Sums& sum) {
                each(target, o - targets.first,
                     [&](int v, char* to) { store(to, load<V>(to) + sum[v]); });
              });
        });
  });
}

template <class Real>
class BoxMean {
 public:
  BoxMean(const Volumes& source, const Volumes& target, const LinearJob& job)
      : source_(source),
        job_(job),
        writer_(target, job),
        d_(job.rule.axis[0], job.transposed),
        h_(job.rule.axis[1], job.transposed),
        w_(job.rule.axis[2], job.transposed) {}

  void operator()(const Block& block) {
    source_.seek(block.volume);
    writer_.seek(block);
    const Range h = h_.inputs(block.h), w = w_.inputs(block.w);
    const int64_t rows = h.size(), length = w.size() * source_.channels();
    if (job_.transposed) divisors_.update(job_.rule, h, w, source_.channels());
    const auto read = [&](int64_t d) {
      const Rows plane = reader_.template read_as<Real>(source_, job_.dtype, d, h, w);
      if (!job_.transposed) return plane;
      const Rows divided = scratch(divided_, rows, length);
      divisors_.divide(plane, job_.rule.axis[0].divisor<Real>(d), divided);
      return divided;
    };
    d_.for_each_part(block.d, [&](int64_t group, Range part) {
      if (d_.copies()) return write_plane(part.first, block, read(part.first));
      sum_planes(group, part, block, rows, length, read);
    });
  }

 private:
  static Rows scratch(Buffer& buffer, int64_t rows, int64_t length) {
    return buffer.rows(rows, length * sizeof(Real));
  }

  template <class Read>
  void sum_planes(int64_t group, Range part, const Block& block, int64_t rows, int64_t length,
                  Read read) {
    const Rows planes = scratch(planes_, (part.size() + 3) * rows, length);
    const Rows zeros{static_cast<char*>(memset(scratch(zeros_, 1, length).data, 0, planes.pitch)),
                     0};
    const auto add = [&](Rows a, Rows b, int64_t slot) {
      const Rows terms[] = {a, b}, sum = planes.from(slot * rows);
      const Real ones[] = {1, 1};
      fold_sums(terms, ones, 2, sum, rows, length);
      return sum;
    };
    // Running sums alternate between slots 0 and 1, and one that is kept takes a slot from 3 on.
    int64_t kept = 0, spare = 0;
    suffixes_.resize(part.size());
    d_.slide(
        group, part, [&] { return zeros; },
        [&](Rows& sum, int64_t d) {
          const bool is_suffix = kept < part.size() && d == d_.first(part.end - 1 - kept);
          sum = add(sum, read(d), is_suffix ? 3 + kept : spare ^= 1);
        },
        [&](int64_t o, Rows sum) {
          suffixes_[o - part.first] = sum;
          ++kept;
        },
        [&](int64_t o, Rows sum) {
          write_plane(o, block, add(suffixes_[o - part.first], sum, 2));
        });
  }

  void write_plane(int64_t d, const Block& block, Rows input) {
    const int64_t channels = source_.channels(), pitch = channels * sizeof(Real),
                  rows = block.h.size(), columns = w_.inputs(block.w).size();
    const Rows sums = writer_.open(d),
               summed_h = w_.copies() ? sums : scratch(summed_h_, rows, columns * channels);
    slide_rows<Real>(h_, block.h, input, summed_h, columns * channels);
    constexpr int64_t kStrip = 32;  // rows that are transposed together, and stay in L1
    for (int64_t row = 0; !w_.copies() && row < rows; row += kStrip) {
      const int64_t count = lesser(kStrip, rows), first = lesser(row, rows - count);
      if (channels >= kLanes<Real>) {
        for (int64_t i = row; i < first + count; ++i)
          slide_rows<Real>(w_, block.w, {summed_h[i], pitch}, {sums[i], pitch}, channels);
        continue;
      }
      const Rows turned = scratch(turned_, columns, count * channels),
                 summed_w = scratch(summed_w_, block.w.size(), count * channels);
      transpose(summed_h.from(first), turned, count, columns, pitch);
      slide_rows<Real>(w_, block.w, turned, summed_w, count * channels);
      transpose(summed_w, sums.from(first), block.w.size(), count, pitch);
    }
    writer_.commit(d, sums);
  }

  Volumes source_;
  const LinearJob& job_;
  PlaneWriter<Real> writer_;
  Box d_, h_, w_;
  SumReader reader_;
  Divisors<Real> divisors_;
  std::vector<Rows> suffixes_;
  Buffer divided_, planes_, zeros_, summed_h_, turned_, summed_w_;
};

}  // namespace

Verdict supports(const LinearJob& job) {
  for (const LinearAxis& axis : job.rule.axis) {
    if (!axis.identity() && axis.kind != LinearAxis::kAverage)
      return {"averages over windows of one size"};
  }
  return {};
}

void run(Context& context, const LinearJob& job) {
  sum_blocks<BoxMean>(context, job, job.channels_last, chains_need_double(job));
}

}  // namespace volops::VOLOPS_ISA::weighted_sum::box_mean
