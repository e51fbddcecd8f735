// Registers the ops with torch's dispatcher, through its stable ABI. This is the only native code
// that sees torch, but for the CUDA kernels' stream.
#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <cstdio>
#include <variant>

#include "geometry/errors.h"
#include "ops/op.h"

namespace volops {
namespace {

namespace abi = torch::stable::detail;
using torch::headeronly::ScalarType;
using TorchTensor = torch::stable::Tensor;
using TorchTensors = std::vector<TorchTensor>;

constexpr std::pair<ScalarType, Dtype> kScalarTypes[] = {
    {ScalarType::Float, kFloat32},
    {ScalarType::Double, kFloat64},
    {ScalarType::Half, kFloat16},
    {ScalarType::BFloat16, kBFloat16},
    {ScalarType::Bool, kBool},
    {ScalarType::Byte, kUInt8},
    {ScalarType::UInt16, {Dtype::kUnsigned, 2}},
    {ScalarType::UInt32, {Dtype::kUnsigned, 4}},
    {ScalarType::UInt64, {Dtype::kUnsigned, 8}},
    {ScalarType::Char, {Dtype::kSigned, 1}},
    {ScalarType::Short, kInt16},
    {ScalarType::Int, kInt32},
    {ScalarType::Long, kInt64}};

Dtype dtype_of(const std::string& name, ScalarType type) {
  for (const auto& [theirs, ours] : kScalarTypes) {
    if (theirs == type) return ours;
  }
  refuse(name, name == "dtype" ? "" : " dtype",
         " must be bool, an integer type, float16, bfloat16, float32 or float64, got ",
         torch::headeronly::toString(type));
}

int32_t code_of(Dtype dtype) {
  const auto* pair = kScalarTypes;
  while (!(pair->second == dtype)) ++pair;
  return abi::to<int32_t>(abi::from(pair->first));
}

int32_t device_type_of(const TorchTensor& tensor) {
  int32_t type;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_device_type(tensor.get(), &type));
  return type;
}

class TorchBinding final : public Binding {
 public:
  explicit TorchBinding(const TorchTensor& first) : device_type_(device_type_of(first)) {
    device = first.is_cpu() ? kCpu : first.is_cuda() ? kCuda : kRehearsal;
    device_index = first.get_device_index();
    if (device == kCuda) guard_.emplace(device_index);
  }

  Tensor describe(const std::string& name, const TorchTensor& tensor) const {
    const Ints sizes = tensor.sizes().vec();
    VOLOPS_CHECK(device_type_of(tensor) == device_type_ &&
                     (device != kCuda || tensor.get_device_index() == device_index) &&
                     (device != kRehearsal || device_type_ == aoti_torch_device_type_meta()),
                 name,
                 " must be on the same device as the other tensors, the CPU or a CUDA device");
    VOLOPS_CHECK(sizes.size() <= Tensor::kMostDims, name,
                 " must have at most the five dimensions of (N, C, D, H, W), got shape ", sizes);
    Tensor described{nullptr, dtype_of(name, tensor.scalar_type()), int(sizes.size())};
    std::copy(sizes.begin(), sizes.end(), described.size);
    std::copy_n(tensor.strides().data(), sizes.size(), described.stride);
    if (device == kRehearsal || tensor.numel() == 0) return described;
    // A storage can be resized under its tensor, as FSDP does to free parameters.
    int64_t bytes, last;
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_storage_size(tensor.get(), &bytes));
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_storage_offset(tensor.get(), &last));
    for (size_t i = 0; i < sizes.size(); ++i) last += (sizes[i] - 1) * described.stride[i];
    if (last >= bytes / described.dtype.bytes)
      fail("the storage of ", name, " has ", bytes, " bytes, too few for shape ", sizes);
    described.data = const_cast<void*>(tensor.const_data_ptr());
    return described;
  }

  const TorchTensor& allocated(int number) const { return allocated_[number]; }

  bool allocate(Tensor& result) override {
    AtenTensorHandle handle;
    if (aoti_torch_empty_strided(result.dims, result.size, result.stride, code_of(result.dtype),
                                 device_type_, device_index, &handle))
      return false;
    result.number = int(allocated_.size());
    allocated_.emplace_back(handle);
    return !torch_get_mutable_data_ptr(handle, &result.data);
  }

  void* scratch(int64_t bytes) override {
    Tensor memory{nullptr, kUInt8, 1, 0, {bytes}, {1}};
    return allocate(memory) ? memory.data : nullptr;
  }

  bool zero(const Tensor& result) override {
    return !aoti_torch_zero_(allocated(result.number).get());
  }

  bool narrow(const Tensor& from, const Tensor& to) override {
    return !aoti_torch_copy_(allocated(to.number).get(), allocated(from.number).get(), false);
  }

  int threads() const override { return torch::stable::get_num_threads(); }

  bool parallel(int64_t count, int64_t grain, Context::Task task, void* state) override {
    return !torch_parallel_for(0, count, grain, task, state);
  }

 private:
  int32_t device_type_;
  std::optional<torch::stable::accelerator::DeviceGuard> guard_;
  std::vector<TorchTensor> allocated_;
};

using Value = std::variant<std::monostate, TorchTensor, TorchTensors, Ints, std::vector<double>,
                           std::string, ScalarType, int64_t, double, bool>;

template <class T>
Value take(StableIValue boxed, bool is_optional) {
  if (!is_optional) return Value(std::in_place_type<T>, abi::to<T>(boxed));
  std::optional<T> value = abi::to<std::optional<T>>(boxed);
  return value ? Value(std::in_place_type<T>, std::move(*value)) : Value();
}

struct Parameter {
  std::string name;
  bool is_optional;
  Value (*take)(StableIValue, bool is_optional);
};

// From a schema's "float[]?" and "scales=None,".
Parameter parameter_of(const std::string& type, const std::string& rest) {
  const auto has = [&](const char* word) { return type.find(word) != type.npos; };
  return {rest.substr(0, rest.find_first_of("=,)")), has("?"),
          has("Tensor")       ? (has("[") ? take<TorchTensors> : take<TorchTensor>)
          : has("ScalarType") ? take<ScalarType>
          : has("str")        ? take<std::string>
          : has("bool")       ? take<bool>
          : has("float")      ? (has("[") ? take<std::vector<double>> : take<double>)
                              : (has("[") ? take<Ints> : take<int64_t>)};
}

struct RegisteredOp {
  const Op& op;
  std::vector<Parameter> parameters;

  explicit RegisteredOp(const Op& op) : op(op) {
    std::istringstream words(op.schema);
    for (std::string type, rest; words >> type >> rest && type != "->";)
      parameters.push_back(parameter_of(type, rest));
  }

  void run(StableIValue* stack, int result_count) const {
    // The stack owns its values, so all are taken before any can be refused.
    Value values[Op::kMostArguments];
    const size_t count = parameters.size();
    for (size_t i = 0; i < count; ++i)
      values[i] = parameters[i].take(stack[i], parameters[i].is_optional);

    const TorchTensors* const list = std::get_if<TorchTensors>(&values[0]);
    VOLOPS_CHECK(!list || !list->empty(), parameters[0].name, " must not be empty");
    TorchBinding binding(list ? list->front() : std::get<TorchTensor>(values[0]));
    std::variant<int64_t, Dtype, Tensor, std::vector<Tensor>> converted[Op::kMostArguments];
    Argument arguments[Op::kMostArguments];
    for (size_t i = 0; i < count; ++i) {
      const auto argument_of = [&](const auto& value) -> Argument {
        using T = std::decay_t<decltype(value)>;
        const std::string& name = parameters[i].name;
        if constexpr (std::is_same_v<T, std::monostate>) {
          return {nullptr, -1};
        } else if constexpr (std::is_same_v<T, TorchTensor>) {
          return {&converted[i].emplace<Tensor>(binding.describe(name, value)), 1};
        } else if constexpr (std::is_same_v<T, TorchTensors>) {
          auto& tensors = converted[i].emplace<std::vector<Tensor>>();
          for (const TorchTensor& tensor : value) tensors.push_back(binding.describe(name, tensor));
          return {tensors.data(), int64_t(tensors.size())};
        } else if constexpr (std::is_same_v<T, ScalarType>) {
          return {&converted[i].emplace<Dtype>(dtype_of(name, value)), 1};
        } else if constexpr (std::is_same_v<T, bool>) {
          return {&converted[i].emplace<int64_t>(value), 1};
        } else if constexpr (std::is_arithmetic_v<T>) {
          return {&value, 1};
        } else {
          return {value.data(), int64_t(value.size())};
        }
      };
      arguments[i] = std::visit(argument_of, values[i]);
    }
    int results[Op::kMostResults];
    if (const char* error = op.run(op, binding, arguments, results))
      throw std::runtime_error(error);
    for (int i = 0; i < result_count; ++i) stack[i] = abi::from(binding.allocated(results[i]));
  }
};

std::vector<RegisteredOp>& registered = *new std::vector<RegisteredOp>;

void run_boxed(size_t place, StableIValue* stack, int result_count) {
#ifdef _WIN32
  // There torch is built by MSVC, whose runtime cannot catch our exceptions. So torch throws.
  char message[1024];  // its exception runs none of our destructors
  try {
    return registered[place].run(stack, result_count);
  } catch (const std::exception& error) {
    std::snprintf(message, sizeof(message), "%s", error.what());
  }
  aoti_torch_check(false, "volops", "", 0, message);
#else
  registered[place].run(stack, result_count);
#endif
}

// Torch passes a kernel no state, so each op needs a function of its own.
template <size_t... Places>
void implement(abi::StableLibrary& library, std::index_sequence<Places...>) {
  using Kernel = void (*)(StableIValue*, uint64_t, uint64_t);
  const std::array<Kernel, sizeof...(Places)> kernels{
      [](StableIValue* stack, uint64_t, uint64_t results) {
        run_boxed(Places, stack, int(results));
      }...};
  for (size_t i = 0; i < registered.size(); ++i) library.impl(registered[i].op.name, kernels.at(i));
}

}  // namespace

// Call once with each dispatch key that has kernels. The first call defines the ops.
VOLOPS_EXPORT void volops_register_ops(const Op* ops, const char* key) {
  using Library = abi::StableLibrary;
  constexpr size_t kMostOps = 128;
  if (registered.empty()) {
    auto& definitions = *new Library(Library::Kind::DEF, "volops", nullptr, __FILE__, __LINE__);
    for (const Op* op = ops; op->name; ++op) {
      definitions.def((std::string(op->name) + op->schema).c_str());
      registered.emplace_back(*op);
    }
  }
  implement(*new Library(Library::Kind::IMPL, "volops", key, __FILE__, __LINE__),
            std::make_index_sequence<kMostOps>());
}

}  // namespace volops
