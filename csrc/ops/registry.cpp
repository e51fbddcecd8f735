#include "ops/registry.h"

#include "geometry/limits.h"

namespace volops {

const char* error_of(const Op& op, const std::function<void()>& body) {
  static thread_local std::string message;
  try {
    const Report report(op.name);
    body();
    return nullptr;
  } catch (const std::bad_alloc&) {
    return "torch_volops: CPU out of memory. Tried to allocate scratch space";
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  }
}

void Registry::add(const std::string& name, const std::string& schema, decltype(Op::run) run) {
  ops.push_back({strdup(name.c_str()), strdup(schema.c_str()), run});
}

// The last has no name. Nothing here is ever freed, since a thread may run an op during exit.
VOLOPS_EXPORT const Op* volops_ops() {
  static const Op* const all = [] {
    Registry& registry = *new Registry;
    for (const auto add :
         {add_max_pool_ops, add_linear_ops, add_unpool_ops, add_label_resize_ops, add_warp_ops,
          add_median_ops, add_region_ops, add_correlation_ops, add_interpolation_ops,
          add_morphology_ops, add_conv_ops, add_accumulation_ops, add_eigenvalue_ops})
      add(registry);
    registry.ops.push_back({});
    return registry.ops.data();
  }();
  return all;
}

// Python reads the limits here, to choose another way before an op would refuse.
VOLOPS_EXPORT const Limits* volops_limits() { return &kLimits; }

}  // namespace volops
