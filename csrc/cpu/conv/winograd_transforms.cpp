#include "cpu/conv/winograd_transforms.h"

namespace volops::VOLOPS_ISA::conv::winograd {
namespace {

// x + factor * y
VOLOPS_INLINE Floats plus(Floats x, double factor, Floats y) {
  return multiply_add(broadcast(float(factor)), y, x);
}

// 6 products for 12, at the points 0, a, -a, b, -b and infinity. The usual 1 and 2 for a and b
// would have twice the error.
struct FourOutputs {
  static constexpr int kPoints = 6, kOutputs = 4, kWeights = 6, kStep = 4, kTaps = 3;
  static constexpr double a = 2.0 / 3, b = 1 / a;

  VOLOPS_INLINE static void inputs(const Floats* x, Floats* to) {
    const auto pair = [x](double point, double other, Floats* to) VOLOPS_INLINE_LAMBDA {
      const Floats even = plus(x[4], -other * other, x[2]), odd = plus(x[3], -other * other, x[1]);
      to[0] = plus(even, point, odd);
      to[1] = plus(even, -point, odd);
    };
    to[0] = plus(x[0] + x[4], -a * a - b * b, x[2]);
    pair(a, b, to + 1);
    pair(b, a, to + 3);
    to[5] = plus(x[1] + x[5], -a * a - b * b, x[3]);
  }
  // The products at a come out times a, and those at b times b * b, which spares outputs() work.
  VOLOPS_INLINE static void weights(const Floats* tap, Floats* to) {
    const auto pair = [tap](double point, double factor, Floats* to) VOLOPS_INLINE_LAMBDA {
      const Floats even = plus(tap[0] * float(factor), factor * point * point, tap[2]);
      to[0] = plus(even, factor * point, tap[1]);
      to[1] = plus(even, -factor * point, tap[1]);
    };
    to[0] = tap[0];
    pair(a, b / (2 * (a * a - b * b)), to + 1);
    pair(b, 1 / (2 * (b * b - a * a)), to + 3);
    to[5] = tap[2];
  }
  VOLOPS_INLINE static void outputs(const Floats* m, Floats* y) {
    const Floats even_a = m[1] + m[2], odd_a = m[1] - m[2];
    const Floats even_b = m[3] + m[4], odd_b = m[3] - m[4];
    y[0] = plus(plus(m[0], b, even_a), a * a, even_b);
    y[1] = plus(odd_a, a, odd_b);
    y[2] = plus(even_b, a, even_a);
    y[3] = plus(plus(m[5], b, odd_b), a * a, odd_a);
  }
};

// 4 products for 6, at 0, 1, -1 and infinity.
struct TwoOutputs {
  static constexpr int kPoints = 4, kOutputs = 2, kWeights = 4, kStep = 2, kTaps = 3;

  VOLOPS_INLINE static void inputs(const Floats* x, Floats* to) {
    to[0] = x[0] - x[2];
    to[1] = x[2] + x[1];
    to[2] = x[2] - x[1];
    to[3] = x[3] - x[1];
  }
  VOLOPS_INLINE static void weights(const Floats* tap, Floats* to) {
    const Floats even = (tap[0] + tap[2]) * 0.5f;
    to[0] = tap[0];
    to[1] = plus(even, 0.5, tap[1]);
    to[2] = plus(even, -0.5, tap[1]);
    to[3] = tap[2];
  }
  VOLOPS_INLINE static void outputs(const Floats* m, Floats* y) {
    y[0] = m[0] + (m[1] + m[2]);
    y[1] = m[3] + (m[1] - m[2]);
  }
};

// At stride 2 the outer taps are a filter of two on the even inputs, here at 0, 1, -1, 2 and
// infinity. The middle tap meets each odd input once. That is 9 products for 12.
struct FourOutputsAtStrideTwo {
  static constexpr int kPoints = 9, kOutputs = 4, kWeights = 6, kStep = 8, kTaps = 3;

  VOLOPS_INLINE static void inputs(const Floats* x, Floats* to) {
    const Floats at_two = x[6] - x[2], rise = x[6] - x[4];
    to[0] = plus(at_two, 2, x[0] - x[4]);
    to[1] = plus(rise, -2, x[2]);
    to[2] = plus(rise, 2, x[2] - x[4]);
    to[3] = at_two;
    to[4] = plus(x[8] - x[4], -2, at_two);
    VOLOPS_UNROLL
    for (int i = 0; i < kOutputs; ++i) to[5 + i] = x[2 * i + 1];
  }
  VOLOPS_INLINE static void weights(const Floats* tap, Floats* to) {
    to[0] = tap[0] / 2;
    to[1] = (tap[0] + tap[2]) / -2;
    to[2] = (tap[0] - tap[2]) * (-1.f / 6);
    to[3] = plus(tap[0], 2, tap[2]) * (1.f / 6);
    to[4] = tap[2];
    to[5] = tap[1];
  }
  VOLOPS_INLINE static void outputs(const Floats* m, Floats* y) {
    const Floats even = m[1] + m[2], odd = m[1] - m[2];
    y[0] = m[5] + (even + m[3] + m[0]);
    y[1] = m[6] + plus(odd, 2, m[3]);
    y[2] = m[7] + plus(even, 4, m[3]);
    y[3] = m[8] + (plus(odd, 8, m[3]) + m[4]);
  }
};

// The same at 0, 1 and infinity: 5 products for 6.
struct TwoOutputsAtStrideTwo {
  static constexpr int kPoints = 5, kOutputs = 2, kWeights = 4, kStep = 4, kTaps = 3;

  VOLOPS_INLINE static void inputs(const Floats* x, Floats* to) {
    to[0] = x[0] - x[2];
    to[1] = x[2];
    to[2] = x[4] - x[2];
    to[3] = x[1];
    to[4] = x[3];
  }
  VOLOPS_INLINE static void weights(const Floats* tap, Floats* to) {
    to[0] = tap[0];
    to[1] = tap[0] + tap[2];
    to[2] = tap[2];
    to[3] = tap[1];
  }
  VOLOPS_INLINE static void outputs(const Floats* m, Floats* y) {
    y[0] = m[3] + (m[0] + m[1]);
    y[1] = m[4] + (m[2] + m[1]);
  }
};

template <int Stride>
struct OneTap {
  static constexpr int kPoints = 1, kOutputs = 1, kWeights = 1, kStep = Stride, kTaps = 1;

  VOLOPS_INLINE static void inputs(const Floats* x, Floats* to) { to[0] = x[0]; }
  VOLOPS_INLINE static void weights(const Floats* tap, Floats* to) { to[0] = tap[0]; }
  VOLOPS_INLINE static void outputs(const Floats* m, Floats* y) { y[0] = m[0]; }
};

template <int Operands, int Results, void (*Apply)(const Floats*, Floats*)>
void pass(const float* from, Strides in, float* to, Strides out, int64_t rows, int64_t count) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < count; ++i) {
      const float* const source = from + row * in.row + i * in.next;
      float* const target = to + row * out.row + i * out.next;
      VOLOPS_UNROLL
      for (int c = 0; c < kVoxel; c += kWidth) {
        Floats operands[Operands], results[Results];
        VOLOPS_UNROLL
        for (int k = 0; k < Operands; ++k)
          operands[k] = load_to_register(source + k * in.operand + c);
        Apply(operands, results);
        VOLOPS_UNROLL
        for (int k = 0; k < Results; ++k) store(target + k * out.operand + c, results[k]);
      }
    }
  }
}

template <class Filter>
void of_source(const Activation& activation, const float* from, int64_t in, float* to, int64_t out,
               int64_t count) {
  for (int64_t i = 0; i < count; ++i, from += kVoxel, to += kVoxel) {
    VOLOPS_UNROLL
    for (int c = 0; c < kVoxel; c += kWidth) {
      Floats operands[Filter::kPoints], results[Filter::kPoints];
      VOLOPS_UNROLL
      for (int k = 0; k < Filter::kPoints; ++k)
        operands[k] = activated(activation, c, load<Floats>(from + k * in + c));
      Filter::inputs(operands, results);
      VOLOPS_UNROLL
      for (int k = 0; k < Filter::kPoints; ++k) store(to + k * out + c, results[k]);
    }
  }
}

template <class Filter>
constexpr Transform kTransform{Filter::kPoints,
                               Filter::kOutputs,
                               Filter::kWeights,
                               Filter::kStep,
                               pass<Filter::kPoints, Filter::kPoints, Filter::inputs>,
                               pass<Filter::kTaps, Filter::kWeights, Filter::weights>,
                               pass<Filter::kPoints, Filter::kOutputs, Filter::outputs>,
                               of_source<Filter>};

}  // namespace

void of_six_by_six_products(const float* from, int64_t stride, float* to, int64_t row,
                            int64_t tiles) {
  for (int64_t tile = 0; tile < tiles; ++tile, from += kVoxel, to += 4 * kVoxel) {
    for (int c = 0; c < kVoxel; c += kWidth) {
      Floats columns[4][6], products[6], outputs[4];
      const float* line = from + c;
      VOLOPS_UNROLL
      for (int y = 0; y < 6; ++y, line += 6 * stride) {
        asm("" : "+r"(line));  // or GCC would keep all 36 addresses, in memory
        VOLOPS_UNROLL
        for (int x = 0; x < 6; ++x) products[x] = load<Floats>(line + x * stride);
        FourOutputs::outputs(products, outputs);
        VOLOPS_UNROLL
        for (int x = 0; x < 4; ++x) columns[x][y] = outputs[x];
      }
      VOLOPS_UNROLL
      for (int x = 0; x < 4; ++x) {
        FourOutputs::outputs(columns[x], outputs);
        VOLOPS_UNROLL
        for (int y = 0; y < 4; ++y) store(to + y * row + x * kVoxel + c, outputs[y]);
      }
    }
  }
}

const Transform& transform_for(const ConvAxis& axis, int outputs) {
  if (axis.taps == 1) return axis.stride == 1 ? kTransform<OneTap<1>> : kTransform<OneTap<2>>;
  if (axis.stride == 1) return outputs == 4 ? kTransform<FourOutputs> : kTransform<TwoOutputs>;
  return outputs == 4 ? kTransform<FourOutputsAtStrideTwo> : kTransform<TwoOutputsAtStrideTwo>;
}

}  // namespace volops::VOLOPS_ISA::conv::winograd
