// What a recurrent cell does with its gates, once their products are known.
#pragma once

#include <cstdint>

#include "dnn/core/isa.h"
#include "dnn/ops/recurrent.h"

namespace relite::cpu {

// One step of one sample, for the units from `first`, which starts a vector, up to `last`.
struct CellStep {
  const Recurrent* op;
  int64_t first;
  int64_t last;
  int64_t units;
  int64_t padded_units;  // To whole vectors.

  const float* projected;   // [gate][units]
  const float* peepholes;   // The same. May be null.
  const float* reset_bias;  // May be null.
  float* out;

  // These are padded.
  const float* products;  // [gate][padded units]
  const float* hidden;
  float* next_hidden;
  float* cell;  // LSTM's cell state, or GRU's hidden state after the reset.
};

struct RecurrentKernels {
  using Kernel = void (*)(const CellStep&);

  static const RecurrentKernels& For(Isa isa);
  static bool Has(GateFunction::Kind kind) {
    return kind != GateFunction::Kind::kElu && kind != GateFunction::Kind::kSoftplus;
  }

  Kernel simple;
  Kernel gru;
  Kernel lstm;
  Kernel reset;  // Writes only `cell`, which GRU may need for its candidate's product.
};

}  // namespace relite::cpu
