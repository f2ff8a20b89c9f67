// Normalizes rows, each of which is any set of axes, in any layout.
#pragma once

#include <cmath>

#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/teams.h"

namespace relite::cuda {

// Of some elements less their row's first. That makes a constant row exactly zero, and keeps a
// large common offset out of the sums.
struct Moments {
  float mean;
  float squares;  // The sum of squared distances from the mean.
};

// A row is cut into parts, and a team takes one part. With one part to a row, a single launch does
// everything. Otherwise one launch measures the parts, and a second merges them and writes.
template <typename T>
struct NormalizeRows {
  static constexpr uint32_t kMostThreads = Teams::kThreads;
  enum Operand { kX, kY, kScale, kBias, kOperands };
  enum class Pass { kWhole, kMeasure, kMerge };

  struct Shared {
    float sums[kMostThreads];
    float squares[kMostThreads];
  };

  // The elements of a row that one team takes. Teams without work have none.
  struct Part {
    int64_t row, first, end;
    typename Loops<kOperands>::Place start;
    float pivot;
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Seat seat = teams.SeatOf(thread);
    const Part part = PartOf(seat.team);
    const Moments moments =
        pass == Pass::kMerge ? Merge(part, seat, shared) : Measure(part, seat, shared);
    if (pass != Pass::kMeasure) {
      Write(part, seat, moments);
    } else if (part.first < part.end && seat.member == 0) {
      measured[seat.team] = moments;
    }
  }

  RELITE_DEVICE Part PartOf(int64_t team) const {
    if (team >= rows.items * parts.value) return {};
    const int64_t index = parts.Peel(team);
    const auto start = rows.At(team);
    return {team, index * part_length, index * part_length + LengthOf(index), start,
            ToFloat(x[start.offsets[kX]])};
  }
  RELITE_DEVICE int64_t LengthOf(int64_t part) const {
    const int64_t rest = elements.items - part * part_length;
    return rest < part_length ? rest : part_length;
  }
  RELITE_DEVICE float Shifted(const Part& part, int64_t offset) const {
    return ToFloat(x[part.start.offsets[kX] + offset]) - part.pivot;
  }

  RELITE_DEVICE Moments Measure(const Part& part, const Seat& seat, Shared& shared) const {
    float sum = 0;
    for (int64_t i = part.first + seat.member; i < part.end; i += seat.size) {
      sum += Shifted(part, elements.At(i).offsets[kX]);
    }
    const float mean =
        seat.Combined(sum, shared.sums, Plus{}) / static_cast<float>(part.end - part.first);
    float squares = 0;
    for (int64_t i = part.first + seat.member; i < part.end; i += seat.size) {
      const float distance = Shifted(part, elements.At(i).offsets[kX]) - mean;
      squares += distance * distance;
    }
    return {mean, seat.Combined(squares, shared.squares, Plus{})};
  }

  RELITE_DEVICE Moments Merge(const Part& part, const Seat& seat, Shared& shared) const {
    const Moments* row = measured + part.row * parts.value;
    float sum = 0;
    for (int64_t i = seat.member; i < parts.value; i += seat.size) {
      sum += row[i].mean * static_cast<float>(LengthOf(i));
    }
    const float mean = seat.Combined(sum, shared.sums, Plus{}) / static_cast<float>(elements.items);
    float squares = 0;
    for (int64_t i = seat.member; i < parts.value; i += seat.size) {
      const float distance = row[i].mean - mean;
      squares += row[i].squares + distance * distance * static_cast<float>(LengthOf(i));
    }
    return {mean, seat.Combined(squares, shared.squares, Plus{})};
  }

  RELITE_DEVICE void Write(const Part& part, const Seat& seat, const Moments& moments) const {
    const float factor = 1 / sqrtf(moments.squares / static_cast<float>(elements.items) + epsilon);
    for (int64_t i = part.first + seat.member; i < part.end; i += seat.size) {
      const auto place = elements.At(i);
      float value = (Shifted(part, place.offsets[kX]) - moments.mean) * factor;
      if (scale != nullptr)
        value *= ToFloat(scale[part.start.offsets[kScale] + place.offsets[kScale]]);
      if (bias != nullptr) value += ToFloat(bias[part.start.offsets[kBias] + place.offsets[kBias]]);
      y[part.start.offsets[kY] + place.offsets[kY]] = FromFloat<T>(value);
    }
  }

  Pass pass;
  Teams teams;
  Loops<kOperands> rows, elements;
  Divisor parts;
  int64_t part_length;
  float epsilon;
  const T *x, *scale, *bias;
  T* y;
  Moments* measured;  // By row and part.
};

}  // namespace relite::cuda
