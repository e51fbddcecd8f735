// The contract between the ops and a device's kernels: pointers and geometry, no tensors.
#pragma once

#include "core/variant.h"
#include "geometry/conv.h"
#include "geometry/correlate.h"
#include "geometry/footprint.h"
#include "geometry/interpolate.h"
#include "geometry/median.h"
#include "geometry/morphology.h"
#include "geometry/regions.h"
#include "geometry/rules.h"
#include "geometry/warp.h"

namespace volops {

// What every job starts with. A kernel reads `source`, which has any strides, and writes all of
// `target`, which is dense and not empty. The rest is the family's own: a rule if it has one, and
// an Array for each further operand or result. Offsets and indices are dense in the target's
// layout.
struct Problem {
  Dtype dtype;         // of the source
  bool channels_last;  // false when C = 1
  View source, target;
};

struct MaxPoolJob : Problem {
  MaxPoolRule rule;
  Offsets offsets;  // a second result, if forward is asked for it
};

struct LinearJob : Problem {
  LinearRule rule;
  bool transposed;  // maps the rule's outputs to its inputs, as gradients do
};

// The target has one channel of integers, each `label_bytes` wide.
struct ArgmaxJob : Problem {
  LinearRule rule;
  int label_bytes;
  bool rounds;             // compares half logits as they would be stored after resizing
  bool settles_near_ties;  // on the CPU, in every dtype and with SciPy's arithmetic
};

// Indices are flat within a channel, and -1 is skipped.
struct IndexJob : Problem {
  const int64_t* indices;
  bool sums;       // a scatter adds repeats up; otherwise the last wins
  bool* in_range;  // a kernel that can check without synchronising clears this on a bad index
};

// In backward, the source is the gradient and the target is the input's.
struct WarpJob : Problem {
  WarpRule rule;
  // Of the target, or of the slopes' gradient. It is the source's, except that a spline's
  // coefficients and their gradient have the type that sums run in.
  Dtype other_dtype;
};

// Between a volume less `level`, and its spline's coefficients, which are dense NCDHW. Transposed,
// the coefficients are the source, and may be overwritten.
struct PrefilterJob : Problem {
  Dtype target_dtype;
  Border border;
  double level;
  bool transposed;
};

struct CorrelationJob : Problem {
  CorrelationRule rule;
};

struct MorphologyJob : Problem {
  MorphologyRule rule;
};

// The gradient of the coordinates. The target has D, H and W as its channels, with any strides,
// and is of the type that coordinates are worked out in.
struct SlopesJob : WarpJob {
  View grad;
};

struct MedianJob : Problem {
  MedianRule rule;
  int64_t* indices;  // a second result, if it is asked for
};

struct DistanceJob : Problem {
  Spacing spacing;
  bool is_signed, in_double;  // the target is float32, unless that says otherwise
  int64_t* indices;           // a second result, if it is asked for
};

struct ComponentsJob : Problem {
  enum Task { kNumber, kKeepLargest, kRemoveSmall, kFillHoles, kKeepSeeded };
  Task task;
  int reach;         // along how many axes neighbours may differ
  int64_t amount;    // the count to keep, or the least size
  int target_bytes;  // the source's, except for numbers
  int64_t* counts;   // kNumber: one for each volume
  View seeds;        // kKeepSeeded: bools
};

// The next two have no target. Their results are dense, with `rows` rows for each volume.
struct StatisticsJob : Problem {
  int64_t rows;
  Array image;
  Statistics results;
};

struct MetricsJob : Problem {
  int64_t rows;
  Array other;
  MetricsRule rule;
  Metrics results;
};

// Only on the CPU.
struct RankJob : Problem {
  Footprint window;
  int64_t rank;      // from 0 for the lowest
  int64_t* indices;  // a second result, if it is asked for
};

// The jobs from here on follow SciPy or scikit-image. Each takes one volume, and only on the CPU.

// The target has any strides, and may be the source itself.
struct LineFiltersJob : Problem {
  Dtype target_dtype;
  int count;
  LineFilter filters[3];
};

struct WindowSumJob : Problem {
  Dtype target_dtype;
  Footprint window;
  const double* weights;  // one for each tap
  double fill;
};

// To find coefficients, the target has the rule's padding, and with any padding it is dense
// float64. From order 2 on, such a target is then the source of the interpolation.
struct InterpolationJob : Problem {
  InterpolationRule rule;
  Dtype target_dtype;
};

struct ZoomJob : InterpolationJob {
  ZoomAxis zoom[3];
};

struct PointsJob : InterpolationJob {
  double matrix[3][5];  // a row has an offset before its entries and one after, summed in order
  Array points;         // its channels take the place of the matrix's last rows
};

// The source is dense bytes, and the target has the distances in float64.
struct NearestBackgroundJob : Problem {
  double spacing[3];
  int32_t* indices;  // (axis, D, H, W), if they are asked for
};

struct LabelSumsJob : Problem {
  enum Task {
    kMoments,   // the sums of the values, and of those times their place along each axis
    kSquares,   // the sum of the squared distances from the label's centre
    kExtremes,  // the lowest, the highest, and the first flat place of each, as -1 - it in a tie
  };
  Task task;
  int64_t first_label, rows;
  Array image;
  const double* centres;
  LabelSums* sums;
};

// All arrays are dense. The target starts with the markers.
struct WatershedJob : Problem {
  int label_bytes;
  uint8_t* is_free;      // which is cleared as the voxels get their labels
  const int64_t* steps;  // along D, H and W to each neighbour
  int64_t neighbours;
};

// The target has three channels.
struct EigenvaluesJob : Problem {
  Array entries[6];  // dense, of the upper triangle
};

// The source's strides may be negative. The target has any strides, and is added to.
struct AccumulateJob : Problem {
  Dtype target_dtype;
  const float* weights;  // dense (D, H, W), if there are any
};

// The layers of a network run only on the CPU, in float32. The views give only sizes.
struct NetworkJob : Problem {
  Features sources, targets;
  double* moments;  // (mean or variance, N, C), of the target before its activation
};

struct ConvJob : NetworkJob {
  ConvAxis axes[3];
  bool transposed;
  const float* weights;
  int64_t weight_strides[3];  // of the target's channels, the source's, and the taps

  int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  int64_t target_voxel(int64_t d, int64_t h, int64_t w) const {
    return (d * axes[1].out + h) * axes[2].out + w;
  }
};

// These have instruction sets of their own.
struct NetworkKernels {
  const char* name;
  Table<ConvJob> conv;
  Table<NetworkJob> sum;
};

// Every table that a device has: its job, the constant that a family's choose file defines, and its
// name in Kernels.
#define VOLOPS_FOR_EACH_TABLE(X)                     \
  X(MaxPoolJob, kMaxPool, max_pool)                  \
  X(MaxPoolJob, kMaxPoolBackward, max_pool_backward) \
  X(MaxPoolJob, kMaxPoolIndices, max_pool_indices)   \
  X(LinearJob, kGather, gather)                      \
  X(LinearJob, kWeightedSum, weighted_sum)           \
  X(IndexJob, kUnpoolBackward, unpool_backward)      \
  X(IndexJob, kUnpool, unpool)                       \
  X(ArgmaxJob, kArgmax, argmax)                      \
  X(LinearJob, kLabels, labels)                      \
  X(WarpJob, kWarp, warp)                            \
  X(WarpJob, kWarpBackward, warp_backward)           \
  X(SlopesJob, kWarpSlopes, warp_slopes)             \
  X(PrefilterJob, kPrefilter, prefilter)             \
  X(CorrelationJob, kCorrelate, correlate)           \
  X(MorphologyJob, kMorphology, morphology)          \
  X(MedianJob, kMedian, median)                      \
  X(DistanceJob, kDistance, distance)                \
  X(ComponentsJob, kComponents, components)          \
  X(StatisticsJob, kStatistics, statistics)          \
  X(MetricsJob, kMetrics, metrics)

#define VOLOPS_FOR_EACH_CPU_ONLY_TABLE(X)                         \
  X(AccumulateJob, kAccumulate, accumulate)                       \
  X(Problem, kNonzero, nonzero)                                   \
  X(LineFiltersJob, kLineFilters, line_filters)                   \
  X(InterpolationJob, kCoefficients, coefficients)                \
  X(ZoomJob, kZoom, zoom)                                         \
  X(ZoomJob, kZoomLabels, zoom_labels)                            \
  X(PointsJob, kPoints, points)                                   \
  X(NearestBackgroundJob, kNearestBackground, nearest_background) \
  X(LabelSumsJob, kLabelSums, label_sums)                         \
  X(WindowSumJob, kWindowSums, window_sums)                       \
  X(RankJob, kRank, rank)                                         \
  X(WatershedJob, kWatershed, watershed)                          \
  X(EigenvaluesJob, kEigenvalues, eigenvalues)

#define VOLOPS_TABLE_MEMBER(Job, constant, member) const Table<Job>& member;
#define VOLOPS_TABLE_DECLARATION(Job, constant, member) extern const Table<Job> constant;
#define VOLOPS_TABLE_VALUE(Job, constant, member) constant,

struct CpuOnlyKernels {
  VOLOPS_FOR_EACH_CPU_ONLY_TABLE(VOLOPS_TABLE_MEMBER)
};

struct Kernels {
  const char* name;
  const CpuOnlyKernels* cpu_only;  // null for CUDA
  VOLOPS_FOR_EACH_TABLE(VOLOPS_TABLE_MEMBER)
};

}  // namespace volops

// These declare one device's tables in the current namespace, and gather them.
#define VOLOPS_DECLARE_TABLES                     \
  VOLOPS_FOR_EACH_TABLE(VOLOPS_TABLE_DECLARATION) \
  VOLOPS_FOR_EACH_CPU_ONLY_TABLE(VOLOPS_TABLE_DECLARATION)
#define VOLOPS_CPU_ONLY_KERNELS {VOLOPS_FOR_EACH_CPU_ONLY_TABLE(VOLOPS_TABLE_VALUE)}
#define VOLOPS_KERNELS(name, cpu_only) {name, cpu_only, VOLOPS_FOR_EACH_TABLE(VOLOPS_TABLE_VALUE)}
