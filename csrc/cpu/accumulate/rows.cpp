// Adds a tile to a total in one pass, and rounds each product and each sum as torch does.
#include "cpu/common/tiling.h"

namespace volops::VOLOPS_ISA::accumulate::rows {
namespace {

constexpr int kWidth = kLanes<float>;

template <size_t... I>
VOLOPS_INLINE Floats reversed(Floats v, std::index_sequence<I...>) {
  return __builtin_shufflevector(v, v, (kWidth - 1 - I)...);
}

// `step` is 1 or -1.
template <class T>
void add_row(const float* from, int64_t step, const float* weights, int64_t width, T* to) {
  int64_t w = 0;
  for (; w + kWidth <= width; w += kWidth) {
    Floats term = step > 0 ? load<Floats>(from + w)
                           : reversed(load<Floats>(from - w - (kWidth - 1)),
                                      std::make_index_sequence<kWidth>{});
    if (weights) term *= load<Floats>(weights + w);
    char* const total = reinterpret_cast<char*>(to + w);
    store_rounded<T>(total, load_promoted<T>(total) + term);
  }
  for (; w < width; ++w)
    to[w] = round_to<T>(promote(to[w]) + (weights ? from[w * step] * weights[w] : from[w * step]));
}

template <class T>
void add(Context& context, const AccumulateJob& job) {
  const View &source = job.source, &target = job.target;
  for_each_row(context, target, [&](int64_t n, int64_t c, int64_t d, int64_t h) {
    const int64_t width = target.size[W], row = (d * target.size[H] + h) * width;
    add_row(reinterpret_cast<const float*>(source.data) + source.offset<int64_t>(n, c, d, h, 0),
            source.stride[W], job.weights ? job.weights + row : nullptr, width,
            reinterpret_cast<T*>(target.data) + target.offset<int64_t>(n, c, d, h, 0));
  });
}

}  // namespace

void run(Context& context, const AccumulateJob& job) {
  job.target_dtype == kFloat16 ? add<Float16>(context, job) : add<float>(context, job);
}

}  // namespace volops::VOLOPS_ISA::accumulate::rows
