#include "ops/call.h"

#include <atomic>
#include <cstdlib>
#include <memory>
#include <numeric>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace volops {
namespace {

View view_of(const Tensor& tensor) {
  View view{static_cast<char*>(tensor.data), {1, 1}};
  const int missing = 5 - tensor.dims;
  for (int i = 0; i < tensor.dims; ++i) {
    view.size[i + missing] = tensor.size[i];
    view.stride[i + missing] = tensor.size[i] > 1 ? tensor.stride[i] : 0;
  }
  return view;
}

// Page faults dominate the time to fill a large fresh tensor.
void advise_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] int64_t bytes) {
#ifdef MADV_HUGEPAGE
  static const char* const setting = std::getenv("VOLOPS_HUGE_PAGES");
  if (bytes < (4 << 20) || (setting && *setting == '0')) return;
  const uintptr_t address = reinterpret_cast<uintptr_t>(data), page = address & ~uintptr_t(0xfff);
  madvise(reinterpret_cast<void*>(page), address - page + bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace

Ints sizes_of(const Tensor& tensor) { return {tensor.size, tensor.size + tensor.dims}; }

int64_t numel_of(const Tensor& tensor) {
  return std::accumulate(tensor.size, tensor.size + tensor.dims, int64_t(1), std::multiplies());
}

Array array_of(const Tensor& tensor) { return {view_of(tensor), tensor.dtype}; }

bool is_dense(const Tensor& tensor, bool channels_last) {
  const View view = view_of(tensor), dense = View::dense(nullptr, view.size, channels_last);
  for (int dim = 0; dim < 5; ++dim) {
    if (view.size[dim] > 1 && view.stride[dim] != dense.stride[dim]) return false;
  }
  return true;
}

bool is_channels_last(const Tensor& tensor) {
  if (tensor.dims != 5) return false;
  const int64_t *size = tensor.size, *stride = tensor.stride;
  int64_t covered = 1;
  for (Dim dim : {C, W, H, D, N}) {
    if (size[dim] == 0 || stride[dim] < covered || (dim == N && covered == stride[C])) return false;
    if (__builtin_mul_overflow(stride[dim], size[dim], &covered)) return false;
  }
  return true;
}

Call::Call(const char* name, const Tensor& source, bool channels_last)
    : source_(source),
      binding_(*source.binding),
      view_(view_of(source)),
      channels_last_(channels_last && source.dims == 5) {
  VOLOPS_CHECK(source.dims >= 3, name,
               " must be (N, C, D, H, W), (C, D, H, W) or (D, H, W), got shape ", sizes_of(source));
  if (is_cuda()) require_working_device(device());
}

Volume Call::volume() const {
  const Triple size = source_size();
  for (int64_t length : {view_.size[C], size[0], size[1], size[2]}) {
    VOLOPS_CHECK(length >= 1 && length <= kLongestAxis, "input must have from 1 to ", kLongestAxis,
                 " elements along C, D, H and W, got shape ", sizes_of(source_));
  }
  return volume({size[0], size[1], size[2]});
}

Volume Call::single_volume() const {
  VOLOPS_CHECK(!is_cuda() && source_.dims == 3,
               "input must be (D, H, W) and on the CPU, got shape ", sizes_of(source_));
  return volume();
}

Volume Call::volume(const Ints& input_size) const {
  const Triple size = per_axis("input_size", input_size, 1, kLongestAxis);
  VOLOPS_CHECK(double(size[0]) * double(size[1]) * double(size[2]) <= 0x1p58,
               "input_size must hold at most 2^58 voxels, got ", input_size);
  return {size, source_.dtype};
}

Ints Call::shape(const Triple& size) const {
  const int64_t all[] = {view_.size[N], view_.size[C], size[0], size[1], size[2]};
  return {all + 5 - source_.dims, all + 5};
}

void Call::fail_to_allocate(int64_t bytes, const Ints& shape) const {
  if (is_cuda())
    fail("torch could not allocate ", bytes, " bytes on cuda:", device(), " for shape ", shape);
  fail("CPU out of memory. Tried to allocate ", bytes, " bytes for a tensor of shape ", shape);
}

Tensor Call::allocate_shape(const Ints& sizes, Dtype dtype) const {
  double bound = dtype.bytes;
  for (int64_t length : sizes) bound *= double(greater<int64_t>(length, 1));
  VOLOPS_CHECK(bound <= 0x1p62, "an output of shape ", sizes, " is too large to address");
  int64_t all[] = {1, 1, 1, 1, 1};
  std::copy(sizes.begin(), sizes.end(), all + 5 - sizes.size());
  const View view = View::dense(nullptr, all, channels_last_ && sizes.size() == 5);
  Tensor result{nullptr, dtype, int(sizes.size())};
  std::copy(sizes.begin(), sizes.end(), result.size);
  std::copy(view.stride + 5 - sizes.size(), view.stride + 5, result.stride);
  const int64_t bytes = view.numel() * dtype.bytes;
  if (!binding_.allocate(result)) fail_to_allocate(bytes, sizes);
  if (binding_.device == Binding::kCpu) advise_huge_pages(result.data, bytes);
  return result;
}

Tensor Call::zeros(const Triple& size) const {
  const Tensor result = allocate(size);
  if (!is_rehearsal() && !binding_.zero(result)) fail("a gradient could not be zeroed");
  return result;
}

Tensor Call::narrowed(const Tensor& result) const {
  const Tensor narrow = allocate_shape(sizes_of(result), kFloat32);
  if (!is_rehearsal() && !binding_.narrow(result, narrow)) fail("a gradient could not be cast");
  return narrow;
}

Problem Call::problem(const Tensor& target) const {
  const View written = view_of(target);
  const bool channels_last = channels_last_ && view_.size[C] > 1;
  return {source_.dtype, channels_last, view_,
          View::dense(written.data, written.size, channels_last)};
}

void Call::check_shape(const char* name, const Tensor& tensor, const Triple& size) const {
  VOLOPS_CHECK(sizes_of(tensor) == shape(size), name, " must have shape ", shape(size), ", got ",
               sizes_of(tensor));
}

Tensor Call::dense_operand(const char* name, const Tensor& tensor, const Triple& size,
                           Dtype dtype) {
  check_shape(name, tensor, size);
  VOLOPS_CHECK(tensor.dtype == dtype, name, " dtype must be ", dtype, ", got ", tensor.dtype);
  if (numel_of(tensor) == 0 || is_dense(tensor, channels_last_)) return tensor;
  const Tensor dense = allocate(size, dtype);
  Problem copy = problem(dense);
  copy.dtype = dtype;
  copy.source = view_of(tensor);
  run(kernels().gather, {copy, LinearRule::unchanged(copy.source), false});
  return dense;
}

Samples Call::samples(const Tensor& tensor) const {
  VOLOPS_CHECK(tensor.dims == 3 && tensor.size[0] >= batch() && tensor.size[1] == channels() &&
                   tensor.size[2] == 3,
               "random_samples must have shape [at least ", batch(), ", ", channels(), ", 3], got ",
               sizes_of(tensor));
  VOLOPS_CHECK(tensor.dtype.floating(), "random_samples must have a floating dtype, got ",
               tensor.dtype);
  const Samples samples{static_cast<const char*>(tensor.data),
                        tensor.dtype,
                        {tensor.stride[0], tensor.stride[1], tensor.stride[2]}};
  // Reading device memory would synchronise; there the rule clamps instead.
  for (int64_t i = 0; binding_.device == Binding::kCpu && i < batch() * channels() * 3; ++i) {
    const double u = samples.at(i / 3 / channels(), i / 3 % channels(), i % 3);
    VOLOPS_CHECK(u >= 0 && u <= 1, "random_samples must be from 0 to 1, got ", u);
  }
  return samples;
}

void Call::parallel(int64_t count, int64_t grain, Task task, void* state) const {
  if (count <= grain) return task(0, count, state);
  // Tasks throw only when they cannot allocate.
  std::atomic<bool> failed{false};
  auto guarded = [&](int64_t first, int64_t end) {
    try {
      task(first, end, state);
    } catch (...) {
      failed = true;
    }
  };
  const auto call = [](int64_t first, int64_t end, void* f) {
    (*static_cast<decltype(guarded)*>(f))(first, end);
  };
  if (!binding_.parallel(count, grain, call, &guarded) || failed) throw std::bad_alloc();
}

void Call::lend(const Tensor& spare) {
  VOLOPS_CHECK(is_dense(spare, false), "spare must be dense");
  spare_ = spare.data;
  spare_bytes_ = numel_of(spare) * spare.dtype.bytes;
}

void* Call::scratch(int64_t bytes) {
  constexpr size_t kCacheLine = 64;
  if (is_rehearsal() || bytes == 0) return nullptr;
  if (std::align(kCacheLine, bytes, spare_, spare_bytes_)) {
    spare_bytes_ -= bytes;
    return std::exchange(spare_, static_cast<char*>(spare_) + bytes);
  }
  void* const data = binding_.scratch(bytes);
  if (!data) fail_to_allocate(bytes, {bytes});
  if (!is_cuda()) advise_huge_pages(data, bytes);
  return data;
}

}  // namespace volops
