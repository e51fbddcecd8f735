// Which variant serves max pooling. A gain is the time without a variant over the time with it,
// by `--suites thresholds` on 2 threads of Zen 3.
#include "cpu/common/channels_last.h"
#include "cpu/common/long_windows.h"

namespace volops::VOLOPS_ISA {
namespace max_pool {

VOLOPS_DECLARE_VARIANT(scalar, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(long_windows, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(fortran_order, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(voxel_sweep, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(direct, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(channels_last, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(fractional_channels_last, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(small_volumes, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(short_rows, MaxPoolJob)
VOLOPS_DECLARE_VARIANT(separable, MaxPoolJob)

namespace {

// Whole calls with 64, 256, 512 and 1,024 taps gain 1.18, 1.17, 1.08 and 1.00 on Ice Lake.
Verdict has_few_taps(const MaxPoolJob& job) {
  constexpr double kMostTaps = 256;
  return needs(double(job.target.numel()) * double(job.rule.taps()) <= kMostTaps,
               "at most 256 taps in all");
}

// Passes keep a few vectors for each tap of a window.
Verdict windows_outgrow_tiles(const MaxPoolJob& job) {
  for (int a = 0; a < 3; ++a) {
    if (is_one_long_line(job, a, job.rule.axis[a].taps)) return {};
  }
  return {"a volume of one line, with windows of over 131,072 taps"};
}

// With windows of 3 at stride 1, voxels of 64, 128 and 512 bytes gain 0.9, 1.2 and 1.4. Windows
// that share no rows gain 0.6 to 1.0.
Verdict rows_are_shared(const MaxPoolJob& job) {
  constexpr int64_t kLeastVoxelBytes = 128;
  const WindowAxis& h = job.rule.axis[1];
  return needs(job.source.size[C] * job.dtype.bytes >= kLeastVoxelBytes && h.kernel > h.stride,
               "voxels of 128 bytes or more, and windows that overlap along H");
}

// In channels-last the others stream as well, and are slow only at comparing halves. On Ice Lake,
// float32 with 1, 2.25, 3.4 and 9 windows on a voxel gains 0.8, 0.9, 1.3 and 1.1, or with offsets
// 0.9, 1.2, 1.5 and 1.5.
Verdict voxels_are_shared(const MaxPoolJob& job) {
  double windows = 1;
  for (const WindowAxis& axis : job.rule.axis) windows *= double(axis.kernel) / double(axis.stride);
  return needs(job.dtype.bytes == 2 || windows > (job.offsets.data ? 2 : 3),
               "a half type, or windows that overlap more");
}

// A dilated band skips rows, which its prefetch does not: in float32, dilations of 1, 2 and 3 gain
// 1.4, 0.67 and 0.42. Output rows of 2 to 7 are level with the next variant, at 0.8 to 1.25.
Verdict streams_whole_vectors(const MaxPoolJob& job) {
  constexpr int64_t kShortestOutputRow = 4;
  return (job.channels_last
              ? voxels_are_shared(job)
              : needs(job.rule.axis[2].out >= kShortestOutputRow, "output rows of 4 or more")) &
         needs(job.rule.axis[1].dilation == 1 || job.dtype.bytes < 4,
               "no dilation along H in float32");
}

// Compares the vectors read for each output with those that passes would read and write. At stride
// 2, windows of 2, 3 and 4 gain 1.3, 0.58 and 0.34.
Verdict scanning_pays(const MaxPoolJob& job) {
  constexpr double kCostOfPassPerScan = 0.625;
  // Without offsets, passes make the same single trip over the data with less set-up.
  if (!job.offsets.data && job.rule.axis[2].identity()) return {"offsets, or a window along W"};
  double scanned = 1, in_passes = 0;
  for (int axis = 2; axis >= 0; --axis) {
    const WindowAxis& along = job.rule.axis[axis];
    scanned *= double(along.taps);
    in_passes *= double(along.in) / double(along.out);
    if (!along.identity()) in_passes += double(along.taps + 2);
  }
  return has_tabulable_axes(job) &
         needs(scanned <= kCostOfPassPerScan * in_passes, "windows that overlap less");
}

// Rows of 8, 20, 28 and 40 gain 2.5, 1.4, 1.1 and 0.89.
Verdict bundling_pays(const MaxPoolJob& job) {
  constexpr int64_t kLongestOutputRow = 20, kLongestInputRow = 64;
  const WindowAxis &h = job.rule.axis[1], &w = job.rule.axis[2];
  return needs(
      w.out <= kLongestOutputRow && w.in <= kLongestInputRow && !(h.identity() && w.identity()),
      "short rows, and a window along H or W");
}

// Whether output rows are so short that reducing W first would leave most lanes idle. Rows of 1,
// 5, 7 and 10 gain 1.7, 3.2, 2.3 and 1.3. The search is scalar, so it must be spread over enough
// planes: on Ice Lake, strides of 2, 4, 6 and 8 along D gain 0.4, 0.8, 1.2 and 1.3.
Verdict searching_pays(const MaxPoolJob& job) {
  constexpr int64_t kLongestOutputRow = 10, kLeastPlanes = 6;
  const WindowAxis &d = job.rule.axis[0], &h = job.rule.axis[1], &w = job.rule.axis[2];
  // Where the order of the axes cannot show, passes reduce W last themselves.
  const bool reorders = !job.offsets.data && (!job.dtype.floating() || job.dtype == kFloat32);
  return needs(!reorders, "offsets, or a dtype in which the order of the axes shows") &
         needs(w.out <= kLongestOutputRow, "output rows of at most 10") &
         needs(lesser(d.taps, d.stride) >= kLeastPlanes && d.barely_overlaps() &&
                   h.out * h.taps <= 2 * h.in && w.out * w.taps <= 2 * w.in,
               "windows of 6 planes or more that barely overlap");
}

const Variant<MaxPoolJob> kVariants[] = {
    {"max_pool/scalar", kAnyDtype, always, has_few_taps, scalar::run},
    {"max_pool/long_windows", kAnyDtype, always, windows_outgrow_tiles, long_windows::run},
    {"max_pool/fortran_order", kAnyDtype, fortran_order::supports, always, fortran_order::run},
    {"max_pool/voxel_sweep", kModelFloats, voxel_sweep::supports, rows_are_shared,
     voxel_sweep::run},
    {"max_pool/direct", kModelFloats | kMaskDtypes, direct::supports, streams_whole_vectors,
     direct::run},
    {"max_pool/channels_last", kAnyDtype, channels_last::supports, scanning_pays,
     channels_last::run},
    {"max_pool/fractional_channels_last", kAnyDtype, fractional_channels_last::supports, always,
     fractional_channels_last::run},
    {"max_pool/small_volumes", kAnyDtype, small_volumes::supports, bundling_pays,
     small_volumes::run},
    {"max_pool/short_rows", kAnyDtype, short_rows::supports, searching_pays, short_rows::run},
    {"max_pool/separable", kAnyDtype, always, always, separable::run},
};

}  // namespace
}  // namespace max_pool

VOLOPS_DECLARE_TABLES
const Table<MaxPoolJob> kMaxPool = max_pool::kVariants;

}  // namespace volops::VOLOPS_ISA
