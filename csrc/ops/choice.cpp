#include "ops/choice.h"

#include <cstdio>
#include <cstdlib>

namespace volops {

const Kernels* cpu_kernels = nullptr;
const Kernels* cuda_kernels = nullptr;
const CpuOnlyKernels* cpu_only_kernels = nullptr;
const NetworkKernels* network_kernels = nullptr;
Forcing& forcing = *new Forcing;  // a thread may run an op during exit

namespace {

const char* (*cuda_probe)(int device) = nullptr;

bool verbose() {
  static const char* const setting = std::getenv("VOLOPS_VERBOSE");
  return setting && *setting == '1';
}

thread_local std::string line, objections;

std::string shape_of(const View& view) {
  std::string text = std::to_string(view.size[N]);
  for (Dim dim : {C, D, H, W}) text += "x" + std::to_string(view.size[dim]);
  return text;
}

}  // namespace

void require_working_device(int device) {
  static std::atomic<bool> works[128];  // torch's device indices are signed bytes
  if (works[device]) return;
  const char* const fault = cuda_probe(device);
  works[device] = !fault;
  if (fault && *fault)
    fail("the CUDA kernels do not run on device ", device, ": ", fault,
         ". Rebuild on this machine, with an nvcc that its driver supports (see nvidia-smi) and "
         "TORCH_CUDA_ARCH_LIST unset: VOLOPS_CUDA=1 pip install --no-build-isolation "
         "--force-reinstall --no-deps .");
}

Report::Report(const char* op) {
  if (!verbose()) return;
  line = std::string("volops::") + op;
  objections.clear();
}

Report::~Report() {
  if (verbose()) std::fprintf(stderr, "%s\n%s", line.c_str(), objections.c_str());
}

void Report::add(const char* kernels, const Problem& problem) {
  if (!verbose() || line.find(' ') != line.npos) return;
  line += " " + shape_of(problem.source) + " -> " + shape_of(problem.target) + " " +
          name_of(problem.dtype) + (problem.channels_last ? " channels-last " : " ncdhw ") +
          kernels;
}

void Report::add(const char* variant, Verdict verdict) {
  if (!verbose()) return;
  if (verdict) {
    line += std::string(" ") + variant;
  } else {
    objections += std::string("  ") + variant + " needs " + verdict.lacking + "\n";
  }
}

Verdict Chooser::overrule(const char* variant, Verdict preference) {
  if (forcing.variant.empty() || forcing.variant != variant) return preference;
  return needs(!forcing.bars, "its bar lifted");
}

void Chooser::report(const char* variant, Verdict verdict) {
  if (verdict && !forcing.variant.empty() && forcing.variant == variant) ++forcing.jobs;
  Report::add(variant, verdict);
}

// Tests also pass the host build of the CUDA kernels.
VOLOPS_EXPORT void volops_use_cpu_kernels(const Kernels* kernels) {
  cpu_kernels = kernels;
  if (kernels->cpu_only) cpu_only_kernels = kernels->cpu_only;
}

VOLOPS_EXPORT void volops_use_network_kernels(const NetworkKernels* kernels) {
  network_kernels = kernels;
}

VOLOPS_EXPORT void volops_use_cuda_kernels(const Kernels* kernels, const char* (*probe)(int)) {
  cuda_kernels = kernels;
  cuda_probe = probe;
}

VOLOPS_EXPORT const char* volops_cpu_kernels_in_use() { return cpu_kernels->name; }

// One line for each variant: its name, then its dtypes.
VOLOPS_EXPORT const char* volops_variants(const Kernels* kernels) {
  static thread_local std::string text;
  text.clear();
  const auto list = [](const auto& table) {
    for (const auto& variant : table) {
      text += variant.name;
      for (const auto& [name, dtype] : kDtypes) {
        if (variant.dtypes & dtype.bit()) text += std::string(" ") + name;
      }
      text += "\n";
    }
  };
#define VOLOPS_LIST_TABLE(Job, constant, member) list(kernels->member);
  VOLOPS_FOR_EACH_TABLE(VOLOPS_LIST_TABLE)
#define VOLOPS_LIST_CPU_ONLY_TABLE(Job, constant, member) list(kernels->cpu_only->member);
  if (kernels->cpu_only) {
    VOLOPS_FOR_EACH_CPU_ONLY_TABLE(VOLOPS_LIST_CPU_ONLY_TABLE)
  }
  if (kernels->cpu_only && network_kernels) {
    list(network_kernels->conv);
    list(network_kernels->sum);
  }
  return text.c_str();
}

// Call while no op runs. An empty name ends the forcing.
VOLOPS_EXPORT void volops_force_variant(const char* name, bool bars) {
  forcing.variant = name;
  forcing.bars = bars;
  forcing.jobs = 0;
}

VOLOPS_EXPORT int64_t volops_forced_jobs() { return forcing.jobs; }

}  // namespace volops
