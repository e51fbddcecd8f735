// Which variant serves weighted sums. Variants differ in the order of a sum, so no choice here may
// depend on the vector width or the number of threads. A gain is the time without a variant over
// the time with it, by `--suites thresholds` on 2 threads of Zen 3.
#include "cpu/common/channels_last.h"
#include "cpu/common/long_windows.h"

namespace volops::VOLOPS_ISA {
namespace weighted_sum {

VOLOPS_DECLARE_VARIANT(global_mean, LinearJob)
VOLOPS_DECLARE_VARIANT(long_gaussian, LinearJob)
VOLOPS_DECLARE_VARIANT(long_sums, LinearJob)
VOLOPS_DECLARE_VARIANT(fortran_order, LinearJob)
VOLOPS_DECLARE_VARIANT(direct, LinearJob)
VOLOPS_DECLARE_VARIANT(box_mean, LinearJob)
VOLOPS_DECLARE_VARIANT(banded_matrix, LinearJob)
VOLOPS_DECLARE_VARIANT(channels_last, LinearJob)
VOLOPS_DECLARE_VARIANT(small_volumes, LinearJob)
VOLOPS_DECLARE_VARIANT(separable, LinearJob)

namespace {

// A volume goes to one thread. On Ice Lake, 2 to 128 volumes of 24^3 gain 1.4 to 2.3.
Verdict has_volumes_for_threads(const LinearJob& job) {
  constexpr int64_t kLeastVolumes = 8, kWorkOfOneThread = 1 << 17;
  const int64_t volumes = job.source.size[N] * (job.channels_last ? 1 : job.source.size[C]);
  return needs(volumes >= kLeastVolumes ||
                   greater(job.source.numel(), job.target.numel()) <= kWorkOfOneThread,
               "8 volumes or more, or a small job");
}

// The other variants take a vector for each voxel of a single line, and table its terms.
Verdict is_one_line_of_long_sums(const LinearJob& job) {
  for (int a = 0; a < 3; ++a) {
    if (is_one_long_line(job, a, job.rule.axis[a].estimated_longest_sum(job.transposed))) return {};
  }
  return {"a volume of one line, with sums of over 131,072 terms"};
}

// Bands work out a weight for each term of each target along an axis, and keep them for one block.
Verdict weights_outweigh_sums(const LinearJob& job) {
  constexpr double kWeight = 20, kVoxel = 20, kTerm = 0.06, kMostForVoxel = 40;  // nanoseconds
  constexpr int64_t kAxisOfOneBlock = 2048;
  const double volumes = double(job.source.size[N] * job.source.size[C]);
  double weights = 0, terms = 0;
  for (const LinearAxis& axis : job.rule.axis) {
    if (axis.identity()) continue;
    terms += double(axis.typical_terms(false));
    weights += double(axis.in) * (double(axis.typical_terms(false)) + axis.filter.reach) *
               (axis.in > kAxisOfOneBlock ? volumes : 1);
  }
  return needs(weights * kWeight >
                   double(job.source.numel()) * lesser(kVoxel + kTerm * terms, kMostForVoxel),
               "more weights than voxels");
}

// Passes sum a plane once for all the rows that overlap on it. With 1, 2, 3 and 4 terms the gain is
// 1.4, 1.5, 0.53 and 0.35.
Verdict rows_share_little(const LinearJob& job) {
  const LinearAxis &d = job.rule.axis[0], &h = job.rule.axis[1];
  return needs(!job.rule.axis[2].identity() && d.typical_terms(job.transposed) <= 2 &&
                   h.typical_terms(job.transposed) <= 2,
               "a rule that changes W, and at most 2 terms along D and H");
}

// With boxes of 3, 5, 7 and 9 the gain is 0.69, 0.78, 0.89 and 1.13.
Verdict boxes_are_long(const LinearJob& job) {
  constexpr int64_t kLeastStrides = 8;
  for (const LinearAxis& axis : job.rule.axis) {
    if (axis.kernel >= kLeastStrides * axis.stride) return {};
  }
  return {"a box of 8 strides or more"};
}

// For Gaussians of radius 1 to 8 the gain is 1.02 to 1.25.
Verdict sums_share_many_terms(const LinearJob& job) {
  return needs(job.rule.has(LinearAxis::kFilter), "a smooth kernel");
}

// Passes pay by sharing partial sums. Averages of 2, 3 and 4 at stride 2 gain 1.7, 1.1 and 0.49,
// and trilinear upsampling of 16 to 48 channels 1.1 to 1.7.
Verdict summing_at_once_pays(const LinearJob& job) {
  constexpr double kChannelsPerLookUp = 16;  // finding a term costs as much as adding this many
  constexpr double kMostTerms = 32, kLeastCostOfPasses = 5, kCostOfPassesPerSource = 3;
  double sources_per_target = 1;
  for (Dim dim : {D, H, W})
    sources_per_target *= greater(double(job.source.size[dim]) / double(job.target.size[dim]), 1.0);
  const double terms = job.rule.typical_terms(job.transposed),
               cost = terms * (1 + kChannelsPerLookUp / double(job.source.size[C]));
  return has_tabulable_axes(job) &
         needs(terms <= kMostTerms &&
                   cost <= greater(kLeastCostOfPasses, kCostOfPassesPerSource * sources_per_target),
               "fewer terms, or more channels");
}

// Rows of 8, 18, 30 and 44 gain 1.6, 1.3, 1.05 and 0.90.
Verdict bundling_pays(const LinearJob& job) {
  constexpr int64_t kShorterRow = 30, kLongerRow = 64;
  const LinearAxis &h = job.rule.axis[1], &w = job.rule.axis[2];
  return needs(lesser(w.in, w.out) <= kShorterRow && greater(w.in, w.out) <= kLongerRow &&
                   !(h.identity() && w.identity()),
               "short rows, and a rule that changes H or W");
}

const Variant<LinearJob> kVariants[] = {
    {"weighted_sum/global_mean", kModelFloats, global_mean::supports, has_volumes_for_threads,
     global_mean::run},
    {"weighted_sum/long_gaussian", kAnyDtype, long_gaussian::supports, weights_outweigh_sums,
     long_gaussian::run},
    {"weighted_sum/long_sums", kAnyDtype, always, is_one_line_of_long_sums, long_sums::run},
    {"weighted_sum/fortran_order", kAnyDtype, fortran_order::supports, always, fortran_order::run},
    {"weighted_sum/direct", kModelFloats, direct::supports, rows_share_little, direct::run},
    {"weighted_sum/box_mean", kAnyDtype, box_mean::supports, boxes_are_long, box_mean::run},
    {"weighted_sum/banded_matrix", kAnyDtype, banded_matrix::supports, sums_share_many_terms,
     banded_matrix::run},
    {"weighted_sum/channels_last", kAnyFloat, channels_last::supports, summing_at_once_pays,
     channels_last::run},
    {"weighted_sum/small_volumes", kAnyFloat, small_volumes::supports, bundling_pays,
     small_volumes::run},
    {"weighted_sum/separable", kAnyDtype, always, always, separable::run},
};

}  // namespace
}  // namespace weighted_sum

VOLOPS_DECLARE_TABLES
const Table<LinearJob> kWeightedSum = weighted_sum::kVariants;

}  // namespace volops::VOLOPS_ISA
