// The sum, for each output pixel of a transposed convolution, of the products that land on it.
#pragma once

#include <cstdint>
#include <span>

#include "dnn/cpu/finish.h"

namespace relite::cpu {

// One axis's share of where a term lies, and of where its weights do.
struct Term {
  int64_t value, weight;
};

struct OverlapShape {
  int64_t groups, channels;  // The channels are those of one group.
  int64_t group_stride;      // Among the values.
  int64_t out_stride;
  Finish finish;
};

// A run of pixels along the last axis. Each sums every pair of an outer term and one of its own,
// which for pixel p are terms[starts[p]] to terms[starts[p + 1] - 1].
struct OverlapLine {
  std::span<const Term> outer;
  const Term* terms;
  const int64_t* starts;
  int64_t pixels;
  const float* values;
  const float* weights;  // Null if the values are products already.
  const float* bias;     // May be null.
  float* out;
};

using OverlapKernel = void (*)(const OverlapShape&, const OverlapLine&);

OverlapKernel OverlapKernelFor(Isa isa, bool has_weights);

}  // namespace relite::cpu
