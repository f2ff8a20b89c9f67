// Element-wise functions in float arithmetic, on four elements per thread.
#pragma once

#include <cmath>

#include "dnn/cuda/elemwise/mode.h"
#include "dnn/cuda/kernels/activation.h"
#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/quad.h"

namespace relite::cuda {

// An operand whose type is chosen at run time. Every thread takes the same branches, which cost
// little beside the memory's time.
struct FloatOperand {
  // The values are sizes in bytes. Bytes are bools or uint8.
  enum class Storage { kByte = 1, kHalf = 2, kFloat = 4 };

  void Bind(void* first) {
    data = first;
    lanes = lanes.At(first, static_cast<int>(storage));
  }

  RELITE_DEVICE Quad<float> Load(int64_t offset, int count) const {
    if (storage == Storage::kFloat) return lanes.Load(static_cast<float*>(data) + offset, count);
    if (storage == Storage::kHalf)
      return ToFloats(lanes.Load(static_cast<Half*>(data) + offset, count));
    return ToFloats(lanes.Load(static_cast<uint8_t*>(data) + offset, count));
  }

  // Only 0 and 1 are stored as bytes.
  RELITE_DEVICE void Store(const Quad<float>& quad, int64_t offset, int count) const {
    if (storage == Storage::kFloat) {
      lanes.Store(quad, static_cast<float*>(data) + offset, count);
    } else if (storage == Storage::kHalf) {
      lanes.Store(FromFloats<Half>(quad), static_cast<Half*>(data) + offset, count);
    } else {
      lanes.Store(FromFloats<uint8_t>(quad), static_cast<uint8_t*>(data) + offset, count);
    }
  }

  void* data;
  Storage storage;
  Lanes lanes;
};

// Stores function(inputs) for each quad along the innermost loop. A thread reads all its inputs
// before it writes, so the output may be one of them.
template <typename Function>
struct MapQuads {
  static constexpr uint32_t kMostThreads = 256;
  static constexpr int kMostInputs = Function::kMostInputs;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < loops.items; item += thread.GlobalCount()) {
      const auto place = loops.At(item);
      const int count = LanesBelow(4 * place.inner, columns);
      Quad<float> in[kMostInputs] = {};
      RELITE_UNROLL
      for (int i = 0; i < kMostInputs; ++i) {
        if (i < input_count) in[i] = operands[i + 1].Load(place.offsets[i + 1], count);
      }
      operands[0].Store(function(in), place.offsets[0], count);
    }
  }

  Function function;
  int input_count;
  int64_t columns;                         // The elements of the innermost loop.
  FloatOperand operands[kMostInputs + 1];  // The output first.
  Loops<kMostInputs + 1> loops;
};

struct Convert {
  static constexpr int kMostInputs = 1;

  RELITE_DEVICE Quad<float> operator()(const Quad<float>* in) const { return in[0]; }
};

struct Normalize {
  static constexpr int kMostInputs = 5;

  RELITE_DEVICE Quad<float> operator()(const Quad<float>* in) const {
    Quad<float> result;
    RELITE_UNROLL
    for (int i = 0; i < 4; ++i) {
      const float scale = in[1].lanes[i], bias = in[2].lanes[i];
      const float mean = in[3].lanes[i], variance = in[4].lanes[i];
      result.lanes[i] = scale * (in[0].lanes[i] - mean) / sqrtf(variance + epsilon) + bias;
    }
    return result;
  }

  float epsilon;
};

// An ElemwiseChain, or a lone Elemwise as one link.
struct Chain {
  static constexpr int kMostInputs = 6;
  static constexpr int kMostLinks = 6;
  using Mode = ElemwiseMode;

  struct Link {
    Mode mode;
    Activate activate;
    int sources[4];  // Negative for the previous link's result.
  };

  static RELITE_DEVICE float Remainder(float x, float y, bool with_sign_of_y) {
    const float remainder = fmodf(x, y);
    return with_sign_of_y && remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y
                                                                          : remainder;
  }

  static RELITE_DEVICE float Apply(Mode mode, float x, float y, float z, float w) {
    switch (mode) {
      case Mode::kAbs:
        return fabsf(x);
      case Mode::kNegate:
        return -x;
      case Mode::kFloor:
        return floorf(x);
      case Mode::kCeil:
        return ceilf(x);
      case Mode::kRound:
        return rintf(x);
      case Mode::kExp:
        return expf(x);
      case Mode::kLog:
        return logf(x);
      case Mode::kSqrt:
        return sqrtf(x);
      case Mode::kReciprocal:
        return 1 / x;
      case Mode::kErf:
        return erff(x);
      case Mode::kExpm1:
        return expm1f(x);
      case Mode::kLog1p:
        return log1pf(x);
      case Mode::kSoftplus:
        return Larger(x, 0) + log1pf(expf(-fabsf(x)));
      case Mode::kAsin:
        return asinf(x);
      case Mode::kAcos:
        return acosf(x);
      case Mode::kAtan:
        return atanf(x);
      case Mode::kSinh:
        return sinhf(x);
      case Mode::kCosh:
        return coshf(x);
      case Mode::kAsinh:
        return asinhf(x);
      case Mode::kAcosh:
        return acoshf(x);
      case Mode::kAtanh:
        return atanhf(x);
      case Mode::kTan:
        return tanf(x);
      case Mode::kSin:
        return sinf(x);
      case Mode::kCos:
        return cosf(x);
      case Mode::kAdd:
        return x + y;
      case Mode::kSub:
        return x - y;
      case Mode::kMul:
        return x * y;
      case Mode::kDiv:
        return x / y;
      case Mode::kFloorDiv:  // A float quotient can round up to the next whole number.
        return static_cast<float>(floor(static_cast<double>(x) / y));
      case Mode::kMod:
      case Mode::kFmod:
        return Remainder(x, y, mode == Mode::kMod);
      case Mode::kPow:
        return powf(x, y);
      case Mode::kMax:
        return Larger(x, y);
      case Mode::kMin:
        return Smaller(x, y);
      case Mode::kPRelu:
        return x < 0 ? x * y : x;
      case Mode::kLess:
        return x < y;
      case Mode::kLessEqual:
        return x <= y;
      case Mode::kEqual:
        return x == y;
      case Mode::kMulAdd:
        return fmaf(x, y, z);
      case Mode::kClip:
        return Clamp(x, y, z);
      case Mode::kSelect:
        return x != 0 ? y : z;
      case Mode::kMulAdd4:
        return fmaf(x, y, z * w);
      default:
        return x;  // The logical and bitwise modes take no floats.
    }
  }

  // Compares instead of indexing, which would move the inputs from registers to local memory.
  static RELITE_DEVICE Quad<float> Pick(const Quad<float>* in, int source, Quad<float> previous) {
    RELITE_UNROLL
    for (int i = 0; i < kMostInputs; ++i) {
      RELITE_UNROLL
      for (int lane = 0; lane < 4; ++lane)
        previous.lanes[lane] = source == i ? in[i].lanes[lane] : previous.lanes[lane];
    }
    return previous;
  }

  RELITE_DEVICE Quad<float> operator()(const Quad<float>* in) const {
    Quad<float> result = {};
    RELITE_NO_UNROLL
    for (int index = 0; index < link_count; ++index) {
      const Link& link = links[index];
      Quad<float> from[4];
      RELITE_UNROLL
      for (int i = 0; i < 4; ++i) {
        from[i] = result;
        if (link.sources[i] >= 0) from[i] = Pick(in, link.sources[i], result);
      }
      RELITE_UNROLL
      for (int i = 0; i < 4; ++i) {
        result.lanes[i] = link.activate(Apply(link.mode, from[0].lanes[i], from[1].lanes[i],
                                              from[2].lanes[i], from[3].lanes[i]));
      }
    }
    return result;
  }

  int link_count;
  Link links[kMostLinks];
};

}  // namespace relite::cuda
