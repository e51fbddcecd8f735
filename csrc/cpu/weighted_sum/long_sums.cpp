// Sums along a single line, so long that a table of their terms would outgrow the job.
#include "cpu/common/long_windows.h"

namespace volops::VOLOPS_ISA::weighted_sum::long_sums {
namespace {

template <class Real>
void sum_all(Context& context, const LinearJob& job) {
  const bool transposed = job.transposed;
  const auto fold = [&](int axis, int64_t, int64_t, int64_t length, double* target,
                        std::vector<double>& scratch, auto read) {
    const LinearAxis& along = job.rule.axis[axis];
    const int64_t targets = job.target.size[D + axis];
    if (!along.averages()) {
      scratch.resize(length);
      std::fill_n(target, targets * length, 0);
      for (int64_t o = 0; o < targets; ++o) {
        along.terms(o, transposed).for_each([&](int64_t term) {
          const double weight = along.weight<Real>(o, term, transposed);
          read(term, scratch.data());
          for (int64_t i = 0; i < length; ++i) target[o * length + i] += weight * scratch[i];
        });
      }
      return;
    }
    // An average has one divisor for each output, so overlapping sums can share their parts.
    const auto divide = [&](double* line, int64_t o) {
      const double divisor = along.divisor<double>(o);
      for (int64_t i = 0; i < length; ++i) line[i] /= divisor;
    };
    const LongWindows windows{targets, 1, 1, [&](int64_t o) {
                                const Range run = along.terms(o, transposed).run;
                                return Window<int64_t>{run.first, greater<int64_t>(run.size(), 0)};
                              }};
    const auto read_term = [&](int64_t term, double* line) {
      read(term, line);
      if (transposed) divide(line, term);
    };
    fold_long_windows(windows, length, 0.0, target, scratch, read_term, std::plus<double>());
    for (int64_t o = 0; !transposed && o < targets; ++o) divide(target + o * length, o);
  };
  double (*read)(const char*, int64_t);
  void (*write)(char*, int64_t, double);
  with_number(job.dtype, [&](auto value) {
    using T = decltype(value);
    read = [](const char* from, int64_t at) {
      return double(promote(load<T>(from + at * sizeof(T))));
    };
    write = [](char* to, int64_t at, double sum) {
      store(to + at * sizeof(T), round_to<T>(Sum<T>(sum)));
    };
  });
  const bool is_float32 = job.dtype == kFloat32;
  fold_long_volumes<double>(
      context, job, job.channels_last ? job.source.size[C] : 1,
      [&](int64_t at) {
        return is_float32 ? load<float>(job.source.data + at * 4) : read(job.source.data, at);
      },
      fold, [&](int64_t at, double sum) { write(job.target.data, at, sum); });
}

}  // namespace

void run(Context& context, const LinearJob& job) {
  (job.dtype.sum_bytes() == 8 ? sum_all<double> : sum_all<float>)(context, job);
}

}  // namespace volops::VOLOPS_ISA::weighted_sum::long_sums
