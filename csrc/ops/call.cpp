#include "ops/call.h"

#include <torch/csrc/stable/ops.h>

#include <atomic>
#include <cstdlib>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace volops {

Dtype dtype_of(const char* name, ScalarType type) {
  switch (type) {
    case ScalarType::Bool:
      return {Dtype::kBool, 1};
    case ScalarType::Byte:
      return {Dtype::kUnsigned, 1};
    case ScalarType::UInt16:
      return {Dtype::kUnsigned, 2};
    case ScalarType::UInt32:
      return {Dtype::kUnsigned, 4};
    case ScalarType::UInt64:
      return {Dtype::kUnsigned, 8};
    case ScalarType::Char:
      return {Dtype::kSigned, 1};
    case ScalarType::Short:
      return {Dtype::kSigned, 2};
    case ScalarType::Int:
      return {Dtype::kSigned, 4};
    case ScalarType::Long:
      return {Dtype::kSigned, 8};
    case ScalarType::Half:
      return {Dtype::kFloat, 2};
    case ScalarType::Float:
      return {Dtype::kFloat, 4};
    case ScalarType::Double:
      return {Dtype::kFloat, 8};
    case ScalarType::BFloat16:
      return {Dtype::kBFloat, 2};
    default:
      refuse(name,
             " dtype must be bool, an integer type, float16, bfloat16, float32 or float64, got ",
             torch::headeronly::toString(type));
  }
}

Ints sizes_of(const Tensor& tensor) { return tensor.sizes().vec(); }

namespace {

int32_t device_type_of(const Tensor& tensor) {
  int32_t type;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_device_type(tensor.get(), &type));
  return type;
}

View view_of(const Tensor& tensor, const void* data) {
  View view{static_cast<char*>(const_cast<void*>(data)), {1, 1}};
  const auto sizes = tensor.sizes(), strides = tensor.strides();
  const size_t missing = 5 - sizes.size();
  for (size_t i = 0; i < sizes.size(); ++i) {
    view.size[i + missing] = sizes[i];
    view.stride[i + missing] = sizes[i] > 1 ? strides[i] : 0;
  }
  return view;
}

// A storage can be resized under its tensor, as FSDP does to free parameters.
void check_storage(const char* name, const Tensor& tensor) {
  if (tensor.numel() == 0 || is_rehearsal(tensor)) return;
  int64_t bytes, last;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_storage_size(tensor.get(), &bytes));
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_storage_offset(tensor.get(), &last));
  const auto sizes = tensor.sizes(), strides = tensor.strides();
  for (size_t i = 0; i < sizes.size(); ++i) last += (sizes[i] - 1) * strides[i];
  if (last >= bytes / int64_t(tensor.element_size()))
    fail("the storage of ", name, " has ", bytes, " bytes, too few for shape ", sizes_of(tensor));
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

bool is_rehearsal(const Tensor& tensor) {
  return device_type_of(tensor) == aoti_torch_device_type_meta();
}

bool is_channels_last(const Tensor& tensor) {
  if (tensor.dim() != 5) return false;
  const auto size = tensor.sizes(), stride = tensor.strides();
  int64_t covered = 1;
  for (Dim dim : {C, W, H, D, N}) {
    if (size[dim] == 0 || stride[dim] < covered || (dim == N && covered == stride[C])) return false;
    if (__builtin_mul_overflow(stride[dim], size[dim], &covered)) return false;
  }
  return true;
}

Call::Call(const char* name, const Tensor& source, bool channels_last)
    : source_(source),
      dtype_(dtype_of(name, source.scalar_type())),
      channels_last_(channels_last && source.dim() == 5) {
  VOLOPS_CHECK(source.dim() >= 3 && source.dim() <= 5, name,
               " must be (N, C, D, H, W), (C, D, H, W) or (D, H, W), got shape ", sizes_of(source));
  VOLOPS_CHECK(source.is_cpu() || (source.is_cuda() && cuda_kernels) || is_rehearsal(source), name,
               " must be on the same device as the other tensors, the CPU or a CUDA device");
  check_storage(name, source);
  view_ = view_of(source, source.const_data_ptr());
  if (source.is_cuda()) {
    guard_.emplace(device());
    require_working_device(device());
  }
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
  VOLOPS_CHECK(source_.is_cpu() && source_.dim() == 3,
               "input must be (D, H, W) and on the CPU, got shape ", sizes_of(source_));
  return volume();
}

Volume Call::volume(const Ints& input_size) const {
  const Triple size = per_axis("input_size", input_size, 1, kLongestAxis);
  VOLOPS_CHECK(double(size[0]) * double(size[1]) * double(size[2]) <= 0x1p58,
               "input_size must hold at most 2^58 voxels, got ", input_size);
  return {size, dtype_};
}

Ints Call::shape(const Triple& size) const {
  const int64_t all[] = {view_.size[N], view_.size[C], size[0], size[1], size[2]};
  return {all + 5 - source_.dim(), all + 5};
}

Tensor Call::empty(const Ints& sizes, const int64_t* strides, ScalarType type,
                   int64_t bytes) const {
  namespace abi = torch::stable::detail;
  AtenTensorHandle handle;
  const auto error = aoti_torch_empty_strided(sizes.size(), sizes.data(), strides,
                                              abi::to<int32_t>(abi::from(type)),
                                              device_type_of(source_), device(), &handle);
  if (error && source_.is_cuda())
    fail("torch could not allocate ", bytes, " bytes on cuda:", device(), " for shape ", sizes);
  if (error)
    fail("CPU out of memory. Tried to allocate ", bytes, " bytes for a tensor of shape ", sizes);
  Tensor tensor(handle);
  if (source_.is_cpu()) advise_huge_pages(tensor.mutable_data_ptr(), bytes);
  return tensor;
}

Tensor Call::allocate_shape(const Ints& sizes, ScalarType type) const {
  const int bytes = dtype_of("output", type).bytes;
  double bound = bytes;
  for (int64_t length : sizes) bound *= double(greater<int64_t>(length, 1));
  VOLOPS_CHECK(bound <= 0x1p62, "an output of shape ", sizes, " is too large to address");
  int64_t all[] = {1, 1, 1, 1, 1};
  std::copy(sizes.begin(), sizes.end(), all + 5 - sizes.size());
  const View view = View::dense(nullptr, all, channels_last_ && sizes.size() == 5);
  return empty(sizes, view.stride + 5 - sizes.size(), type, view.numel() * bytes);
}

Problem Call::problem(const Tensor& target) const {
  const View written = view_of(target, target.mutable_data_ptr());
  const bool channels_last = channels_last_ && view_.size[C] > 1;
  return {dtype_, channels_last, view_, View::dense(written.data, written.size, channels_last)};
}

void Call::check_shape(const char* name, const Tensor& tensor, const Triple& size) const {
  VOLOPS_CHECK(sizes_of(tensor) == shape(size), name, " must have shape ", shape(size), ", got ",
               sizes_of(tensor));
}

void Call::check_memory(const char* name, const Tensor& tensor) const {
  VOLOPS_CHECK(device_type_of(tensor) == device_type_of(source_) &&
                   (!tensor.is_cuda() || tensor.get_device_index() == device()),
               name, " must be on the same device as the input");
  check_storage(name, tensor);
}

Tensor Call::dense_operand(const char* name, const Tensor& tensor, const Triple& size,
                           ScalarType type) const {
  using torch::headeronly::MemoryFormat;
  using torch::headeronly::toString;
  check_memory(name, tensor);
  check_shape(name, tensor, size);
  VOLOPS_CHECK(tensor.scalar_type() == type, name, " dtype must be ", toString(type), ", got ",
               toString(tensor.scalar_type()));
  if (!channels_last_ && tensor.is_contiguous()) return tensor;
  return torch::stable::contiguous(
      tensor, channels_last_ ? MemoryFormat::ChannelsLast3d : MemoryFormat::Contiguous);
}

Array Call::array(const char* name, const Tensor& tensor) const {
  check_memory(name, tensor);
  return {view_of(tensor, tensor.const_data_ptr()), dtype_of(name, tensor.scalar_type())};
}

Samples Call::samples(const Tensor& tensor) const {
  const int64_t batch = view_.size[N], channels = view_.size[C];
  check_memory("random_samples", tensor);
  VOLOPS_CHECK(tensor.dim() == 3 && tensor.size(0) >= batch && tensor.size(1) == channels &&
                   tensor.size(2) == 3,
               "random_samples must have shape [at least ", batch, ", ", channels, ", 3], got ",
               sizes_of(tensor));
  const Samples samples{static_cast<const char*>(tensor.const_data_ptr()),
                        dtype_of("random_samples", tensor.scalar_type()),
                        {tensor.stride(0), tensor.stride(1), tensor.stride(2)}};
  VOLOPS_CHECK(samples.dtype.floating(), "random_samples must have a floating dtype, got ",
               torch::headeronly::toString(tensor.scalar_type()));
  // Reading device memory would synchronise; there the rule clamps instead.
  for (int64_t i = 0; tensor.is_cpu() && i < batch * channels * 3; ++i) {
    const double u = samples.at(i / 3 / channels, i / 3 % channels, i % 3);
    VOLOPS_CHECK(u >= 0 && u <= 1, "random_samples must be from 0 to 1, got ", u);
  }
  return samples;
}

int Call::threads() const { return torch::stable::get_num_threads(); }

void Call::parallel(int64_t count, int64_t grain, Task task, void* state) const {
  if (count <= grain) return task(0, count, state);
  // Tasks throw only when they cannot allocate. Torch may have another C++ runtime than ours.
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
  if (torch_parallel_for(0, count, grain, call, &guarded) || failed) throw std::bad_alloc();
}

void* Call::scratch(int64_t bytes) {
  const int64_t stride = 1;
  return scratch_.emplace_back(empty({bytes}, &stride, ScalarType::Byte, bytes)).mutable_data_ptr();
}

}  // namespace volops
