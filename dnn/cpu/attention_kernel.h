// The parts of attention that are not register tiles of a matrix product.
#pragma once

#include <cstdint>

#include "dnn/core/isa.h"

namespace relite::cpu {

// A matrix whose rows are contiguous.
struct Rows {
  const float* data;
  int64_t count;
  int64_t length;
  int64_t stride;
};

// Some queries' products with all keys. Each row is padded to whole vectors.
struct ScoreBlock {
  float* scores;
  int64_t rows;
  int64_t keys;
  int64_t stride;
  float scale;
  const float* bias;  // May be null.
  int64_t bias_stride;
  bool bias_is_per_key;  // Or else a row has one value for all keys.
};

// Which scores of a block are replaced, and by what.
struct ScoreMask {
  const uint8_t* flags;
  int64_t stride;
  bool is_per_key;
  bool marks_hidden;
  float fill;
};

struct AttentionKernels {
  static const AttentionKernels& For(Isa isa);

  // Both write a panel with rows of `width` floats: the matrix, or its transpose.
  void (*pack)(const Rows& matrix, int64_t width, float* panel);
  void (*pack_transposed)(const Rows& matrix, int64_t width, float* panel);

  // Scales the scores that stay, and replaces the others.
  void (*hide)(const ScoreBlock& block, const ScoreMask& mask);
  // Replaces each score by exp(score * scale + bias - the row's largest), and gives each row's sum.
  void (*exponentiate)(const ScoreBlock& block, float* sums);
  // to[row * to_stride + i] = matrix[row][i] / divisors[row]
  void (*divide)(const Rows& matrix, const float* divisors, float* to, int64_t to_stride);

  // matrix * vector and vector * matrix, for a matrix that is read too seldom to pack.
  void (*dot_rows)(const Rows& matrix, const float* vector, float* out);
  void (*weigh_rows)(const Rows& matrix, const float* vector, float* out);
};

}  // namespace relite::cpu
