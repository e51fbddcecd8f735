#include "ops/masks.h"

#include <atomic>

#include "ops/call.h"

namespace volops {
namespace {

bool has_byte_over_one(const char* data, int64_t count) {
  typedef uint64_t Words __attribute__((vector_size(16), aligned(1), may_alias));
  Words joined{};
  int64_t i = 0;
  for (; i + 64 <= count; i += 64) {
    const Words* const line = reinterpret_cast<const Words*>(data + i);
    joined |= (line[0] | line[1]) | (line[2] | line[3]);
  }
  for (; i < count; ++i) joined[0] |= uint8_t(data[i]);
  return (joined[0] | joined[1]) & ~0x0101010101010101u;
}

struct Search {
  const char* data;
  std::atomic<bool> has_found{false};

  static void run(int64_t first, int64_t end, void* state) {
    Search& search = *static_cast<Search*>(state);
    if (has_byte_over_one(search.data + first, end - first)) search.has_found = true;
  }
};

// Narrow gaps between the elements are read too, which at worst causes a needless copy.
bool may_have_byte_over_one(const Call& call, View view) {
  if (view.reach() / 8 <= view.numel()) {
    constexpr int64_t kBytesForAThread = 1 << 20;
    Search search{view.data};
    call.parallel(view.reach(), kBytesForAThread, Search::run, &search);
    return search.has_found;
  }
  const int outer = int(std::max_element(view.stride, view.stride + 5) - view.stride);
  const int64_t count = std::exchange(view.size[outer], 1),
                step = std::exchange(view.stride[outer], 0);
  for (int64_t i = 0; i < count; ++i, view.data += step) {
    if (may_have_byte_over_one(call, view)) return true;
  }
  return false;
}

}  // namespace

Tensor with_plain_bools(const Tensor& tensor) {
  const Binding::Device device = tensor.binding->device;
  const bool is_mask = tensor.dtype == kBool && tensor.dims >= 3 && numel_of(tensor) > 0;
  if (!is_mask || device == Binding::kRehearsal) return tensor;
  Call call("input", tensor);
  const View view = array_of(tensor).view;
  if (device == Binding::kCpu && !may_have_byte_over_one(call, view)) return tensor;

  // The copy keeps the strides, so that the op allocates what its rehearsal did.
  char* const data = static_cast<char*>(call.scratch(view.reach()));
  constexpr int64_t kLongestRow = 1 << 24;
  const MorphologyRule own_voxel{false, false, 1};
  for (int64_t first = 0; first < view.reach(); first += kLongestRow) {
    const int64_t row[] = {1, 1, 1, 1, lesser(kLongestRow, view.reach() - first)};
    const Problem copy{kBool, false, View::dense(view.data + first, row, false),
                       View::dense(data + first, row, false)};
    call.run(call.kernels().morphology, {copy, own_voxel});
  }
  Tensor plain = tensor;
  plain.data = data;
  return plain;
}

}  // namespace volops
