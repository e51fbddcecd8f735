// Which variant serves a layer of a network.
#include "cpu/conv/winograd.h"

namespace volops::VOLOPS_ISA {
namespace conv {

VOLOPS_DECLARE_VARIANT(direct, ConvJob)
VOLOPS_DECLARE_VARIANT(sum, NetworkJob)

namespace {

using winograd::Kept;

// Unlike always(), this is not shared with other instruction sets.
template <class Job>
Verdict any_job(const Job&) {
  return {};
}

Verdict supports_winograd(const ConvJob& job) {
  const auto& [d, h, w] = job.axes;
  return needs(!job.transposed, "a convolution that is not transposed") &
         needs(d.taps != 2 && h.taps != 2 && w.taps != 2, "1 or 3 taps along each axis");
}

bool has_whole_weights(const ConvJob& job) {
  const int64_t* const stride = job.weight_strides;
  for (int64_t target = 0; target < job.target.size[C]; ++target) {
    for (int64_t source = 0; source < job.source.size[C]; ++source) {
      for (int64_t tap = 0; tap < job.taps(); ++tap) {
        const float weight = job.weights[target * stride[0] + source * stride[1] + tap * stride[2]];
        if (weight != __builtin_truncf(weight)) return false;
      }
    }
  }
  return true;
}

// Each axis with four outputs has 1.7 times the error of one with two, and the whole must stay
// under three times torch's. That grows with the channels, but not in a small volume, where torch
// multiplies matrices in blocks.
bool is_accurate(const ConvJob& job, int fours) {
  const int64_t* const size = job.source.size;
  const bool is_small = size[C] * size[D] * size[H] <= 20480;
  int long_axes = 0;
  for (int a = 3 - fours; a < 3; ++a) long_axes += job.axes[a].taps == 3;
  return long_axes <= (is_small ? 1 : size[C] < 32 ? 2 : 3);
}

// Whether none of the variants after this one would be faster.
bool is_fastest(const ConvJob& job, int fours, Kept kept) {
  const double cycles = winograd::plan_for(job, fours, kept).cycles;
  for (int fewer = fours; fewer >= 0; --fewer) {
    if (winograd::plan_for(job, fewer, Kept::kInput).cycles < cycles) return false;
  }
  for (int fewer = fours - 1; fewer >= 0; --fewer) {
    if (winograd::plan_for(job, fewer, Kept::kWeights).cycles < cycles) return false;
  }
  const double terms = job.taps() * job.source.size[C] * job.targets.count;
  return cycles < terms * (1.2 * job.target.voxels() + 20);  // packing a weight takes 20
}

template <int Fours, Kept kKept>
Verdict prefers_winograd(const ConvJob& job) {
  // Where the true sum is 0, Winograd leaves a rounding error, which would show in a filter.
  if (job.source.size[C] <= 8 || job.taps() == 1) return {"over 8 input channels and over one tap"};
  if (!is_accurate(job, Fours)) return {"more channels or voxels, to be accurate enough"};
  if (!is_fastest(job, Fours, kKept)) return {"to be the fastest"};
  return needs(!has_whole_weights(job), "a weight that is not a whole number");
}

template <int Fours, Kept kKept>
constexpr Variant<ConvJob> winograd_variant(const char* name) {
  return {name, kFloat32.bit(), supports_winograd, prefers_winograd<Fours, kKept>,
          [](Context& context, const ConvJob& job) {
            const auto run =
                kKept == Kept::kInput ? winograd::run_keeping_input : winograd::run_keeping_weights;
            run(context, job, winograd::plan_for(job, Fours, kKept));
          }};
}

constexpr Variant<ConvJob> kVariants[] = {
    winograd_variant<3, Kept::kWeights>("conv/winograd_4x4x4"),
    winograd_variant<3, Kept::kInput>("conv/few_tiles_4x4x4"),
    winograd_variant<2, Kept::kWeights>("conv/winograd_2x4x4"),
    winograd_variant<2, Kept::kInput>("conv/few_tiles_2x4x4"),
    winograd_variant<1, Kept::kWeights>("conv/winograd_2x2x4"),
    winograd_variant<1, Kept::kInput>("conv/few_tiles_2x2x4"),
    winograd_variant<0, Kept::kWeights>("conv/winograd_2x2x2"),
    winograd_variant<0, Kept::kInput>("conv/few_tiles_2x2x2"),
    {"conv/direct", kFloat32.bit(), any_job, any_job, direct::run},
};

constexpr Variant<NetworkJob> kSumVariants[] = {
    {"conv/sum", kFloat32.bit(), any_job, any_job, sum::run},
};

}  // namespace
}  // namespace conv

#define VOLOPS_TEXT(name) #name
#define VOLOPS_NAME_OF(name) VOLOPS_TEXT(name)
extern constexpr NetworkKernels kNetworkKernels{VOLOPS_NAME_OF(VOLOPS_ISA), conv::kVariants,
                                                conv::kSumVariants};

#ifdef VOLOPS_SIXTEEN_LANES
VOLOPS_EXPORT const NetworkKernels* volops_sixteen_lanes() { return &kNetworkKernels; }
#endif

}  // namespace volops::VOLOPS_ISA
