// Jacobi's method in float64: each rotation zeroes one entry off the diagonal, and four sweeps over
// the three leave only rounding. The roots of the cubic would be quicker, but lose half of the
// digits where two eigenvalues meet, as in every vessel. Rows of zeros also stay zero here.
#include "cpu/common/as_float64.h"

namespace volops::VOLOPS_ISA::eigenvalues::jacobi {
namespace {

using V = Vector<double>;
using Bits = Vector<int64_t>;
constexpr int kPiece = 128, kSweeps = 4;

V magnitude(V x) { return V(Bits(x) & INT64_MAX); }

// Each step goes through all of them, which hides the latency of its roots.
struct Matrices {
  static constexpr int kVectors = kPiece / kLanes<double>;
  V diagonal[3][kVectors] = {}, apart[3][kVectors] = {};  // apart[r] is outside row and column r
  V unit[kVectors];

  // By a power of two, so that no square overflows.
  void normalize(int i) {
    V largest = 0x1p-1000 - V{};
    for (int r = 0; r < 3; ++r)
      largest = larger(largest, larger(magnitude(diagonal[r][i]), magnitude(apart[r][i])));
    unit[i] = V(Bits(largest) & int64_t(0x7ff) << 52);
    const V scale = 1 / unit[i];
    for (int r = 0; r < 3; ++r) {
      diagonal[r][i] *= scale;
      apart[r][i] *= scale;
    }
  }

  void rotate(int r, int i) {
    const int p = (r + 1) % 3, q = (r + 2) % 3;
    const V entry = magnitude(apart[r][i]) < 1e-60 ? V{} : apart[r][i];  // subnormals are slow
    const V gap = diagonal[q][i] - diagonal[p][i], twice = entry + entry;
    const V tangent = (gap < 0 ? -twice : twice) /
                      (magnitude(gap) + square_root(gap * gap + twice * twice + 1e-300));
    const V cosine = 1 / square_root(1 + tangent * tangent), with_p = apart[q][i],
            with_q = apart[p][i];
    diagonal[p][i] -= tangent * entry;
    diagonal[q][i] += tangent * entry;
    apart[r][i] = V{};
    apart[q][i] = cosine * (with_p - tangent * with_q);
    apart[p][i] = cosine * (with_q + tangent * with_p);
  }

  void solve(int vectors) {
    for (int i = 0; i < vectors; ++i) normalize(i);
    for (int step = 0; step < 3 * kSweeps; ++step) {
      for (int i = 0; i < vectors; ++i) rotate(step % 3, i);
    }
    for (int i = 0; i < vectors; ++i) {
      for (const int r : {0, 1, 0}) put_in_order(diagonal[r + 1][i], diagonal[r][i]);
      for (int r = 0; r < 3; ++r) diagonal[r][i] *= unit[i];
    }
  }
};

}  // namespace

void run(Context& context, const EigenvaluesJob& job) {
  const int64_t voxels = job.source.numel();
  parallel(context, ceil_div<int64_t>(voxels, kPiece), 8 * voxels, [&](int64_t first, int64_t end) {
    Matrices m;
    V* const entries[] = {m.diagonal[0], m.apart[2], m.apart[1],
                          m.diagonal[1], m.apart[0], m.diagonal[2]};
    for (int64_t at = first * kPiece; at < end * kPiece; at += kPiece) {
      const int count = int(lesser<int64_t>(kPiece, voxels - at));
      for (int e = 0; e < 6; ++e)
        read_doubles(job.entries[e], at, 1, count, reinterpret_cast<double*>(entries[e]));
      m.solve(ceil_div(count, kLanes<double>));
      for (int r = 0; r < 3; ++r)
        write_doubles(reinterpret_cast<double*>(m.diagonal[r]), Rounding::kTowardsZero,
                      {job.target, job.dtype}, r * voxels + at, 1, count);
    }
  });
}

}  // namespace volops::VOLOPS_ISA::eigenvalues::jacobi
