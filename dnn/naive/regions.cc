// RoiAlign, RoiPool and DeformRoiPool.

#include "dnn/core/memory_limit.h"
#include "dnn/core/work.h"
#include "dnn/naive/positions.h"
#include "dnn/naive/reference.h"
#include "dnn/ops/interpolate.h"
#include "dnn/ops/sample.h"

namespace relite::naive {
namespace {

// The first largest of some values. NaN wins.
struct Largest {
  void Offer(double candidate, int64_t at) {
    if (place >= 0 && (std::isnan(value) || candidate <= value)) return;
    value = candidate;
    place = at;
  }

  double value = 0;
  int64_t place = -1;
};

// The two pixels along one axis that a sample blends.
using Pair = std::array<Sample, 2>;

Pair ClampedPair(double position, int64_t extent) {
  const double inside = std::clamp(position, 0.0, extent - 1.0);
  const auto below = static_cast<int64_t>(inside);
  return {{{below, 1 - (inside - below)}, {std::min(below + 1, extent - 1), inside - below}}};
}

Pair PairAmongZeros(double position, int64_t extent) {
  const auto below = static_cast<int64_t>(std::floor(position));
  const auto pixel = [&](int64_t at) { return 0 <= at && at < extent ? at : kOutside; };
  return {{{pixel(below), 1 - (position - below)}, {pixel(below + 1), position - below}}};
}

struct Plane {
  void ForEachTerm(const Pair& rows, const Pair& columns, const auto& body) const {
    for (const Sample& row : rows) {
      for (const Sample& column : columns) {
        if (row.position == kOutside || column.position == kOutside) continue;
        body(row.weight * column.weight * pixels[row.position * width + column.position]);
      }
    }
  }
  double Blend(const Pair& rows, const Pair& columns) const {
    double sum = 0;
    ForEachTerm(rows, columns, [&](double term) { sum += term; });
    return sum;
  }

  const double* pixels;
  int64_t width;
};

Plane PlaneOf(const std::vector<double>& x, const Dims& shape, double batch_index,
              int64_t channel) {
  const int64_t plane = ImageOf(batch_index, shape[0]) * shape[1] + channel;
  return {&x[plane * shape[2] * shape[3]], shape[3]};
}

// One side of one of RoiAlign's bins.
struct BinSide {
  int64_t samples = 0;
  std::vector<Pair> pairs;  // Samples far outside are left out, unless their places matter.

  bool has_zeros() const { return samples == 0 || std::ssize(pairs) < samples; }
};

// `corners` points at the region's low coordinate along this axis, two before its high one.
std::vector<BinSide> BinSides(const RoiAlign& op, Precision rounded, const double* corners,
                              int axis, int64_t extent) {
  const double start = rounded(rounded(corners[0] * op.scale) - op.offset);
  const double length = rounded(rounded(rounded(corners[2] * op.scale) - op.offset) - start);
  const double bin = rounded(std::max<double>(length, op.least_side) / op.size[axis]);
  int64_t samples = op.samples[axis];
  if (samples == 0) {
    constexpr double kLongestBin = 0x1p24;  // Each of its samples is visited.
    Require(std::abs(bin) <= kLongestBin, "cannot pool a region from ", corners[0], " to ",
            corners[2]);
    samples = static_cast<int64_t>(std::ceil(Max(bin, 0.0)));
  }
  std::vector<BinSide> sides(op.size[axis], {samples});
  int64_t held = 0;
  for (int64_t b = 0; b < op.size[axis]; ++b) {
    for (int64_t i = 0; i < samples; ++i) {
      Spend(1);
      const double in_bins = rounded(b + rounded(rounded(1.0 / samples) * (i + 0.5)));
      const double position = rounded(start + rounded(bin * in_bins));
      if (-1 <= position && position <= extent) {
        sides[b].pairs.push_back((op.clamps ? ClampedPair : PairAmongZeros)(position, extent));
      } else if (op.mode == RoiAlign::Mode::kMax || op.mode == RoiAlign::Mode::kArgMax) {
        sides[b].pairs.push_back({{{kOutside, 0}, {kOutside, 0}}});
      }
    }
    RequireMemory(held += std::ssize(std::as_bytes(std::span(sides[b].pairs))));
  }
  return sides;
}

double PoolBin(RoiAlign::Mode mode, const Plane& plane, const BinSide& rows,
               const BinSide& columns) {
  using enum RoiAlign::Mode;
  Largest largest;
  if (rows.has_zeros() || columns.has_zeros()) largest.Offer(0, 0);
  double sum = 0;
  int64_t place = 0;
  for (const Pair& row : rows.pairs) {
    Spend(1 + std::ssize(columns.pairs));
    for (const Pair& column : columns.pairs) {
      if (mode == kMaxTerm) {
        plane.ForEachTerm(row, column, [&](double term) { largest.Offer(term, 0); });
        continue;
      }
      const double value = plane.Blend(row, column);
      sum += value;
      largest.Offer(value, place++);
    }
  }
  if (mode == kMean) return sum / std::max<int64_t>(rows.samples * columns.samples, 1);
  return mode == kArgMax ? largest.place : largest.value;
}

void RunRoiAlign(const Call& call) {
  const auto& op = call.op.Get<RoiAlign>();
  const Dims& shape = call.inputs[0].shape;
  const Dims& table = call.inputs[1].shape;
  const Precision rounded = {call.inputs[1].dtype};
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> regions = call.Read<double>(1);
  const auto batch_indices = call.inputs.has(2) ? call.Read<double>(2) : std::vector<double>();
  std::vector<double> y;
  y.reserve(call.outputs[0].count());
  for (int64_t r = 0; r < table[0]; ++r) {
    const double* corners = &regions[(r + 1) * table[1] - 4];
    const double batch_index = batch_indices.empty() ? corners[-1] : batch_indices[r];
    const auto bin_rows = BinSides(op, rounded, corners + 1, 0, shape[2]);
    const auto bin_columns = BinSides(op, rounded, corners, 1, shape[3]);
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      const Plane plane = PlaneOf(x, shape, batch_index, channel);
      for (const BinSide& rows : bin_rows) {
        for (const BinSide& columns : bin_columns)
          y.push_back(PoolBin(op.mode, plane, rows, columns));
      }
    }
  }
  call.Write(y);
}

struct Span {
  int64_t first, end;
};

// The pixels that each of RoiPool's bins covers along one axis.
std::vector<Span> BinSpans(const RoiPool& op, Precision rounded, const double* corners, int axis,
                           int64_t extent) {
  const double start = std::round(Bounded(rounded(corners[0] * op.scale)));
  const double end = std::round(Bounded(rounded(corners[2] * op.scale)));
  const double bin = rounded(std::max(end - start + 1, 1.0) / op.size[axis]);
  const auto inside = [&](double at) {
    return static_cast<int64_t>(std::clamp<double>(start + at, 0, extent));
  };
  std::vector<Span> spans(op.size[axis]);
  for (int64_t b = 0; b < op.size[axis]; ++b)
    spans[b] = {inside(std::floor(rounded(b * bin))), inside(std::ceil(rounded((b + 1) * bin)))};
  return spans;
}

double PoolPixels(RoiPool::Mode mode, const Plane& plane, Span rows, Span columns) {
  Largest largest;
  double sum = 0;
  for (int64_t row = rows.first; row < rows.end; ++row) {
    Spend(1 + std::max<int64_t>(columns.end - columns.first, 0));
    for (int64_t at = row * plane.width + columns.first; at < row * plane.width + columns.end;
         ++at) {
      sum += plane.pixels[at];
      largest.Offer(plane.pixels[at], at);
    }
  }
  if (mode == RoiPool::Mode::kMean)
    return sum / std::max<int64_t>((rows.end - rows.first) * (columns.end - columns.first), 1);
  return mode == RoiPool::Mode::kArgMax ? largest.place : largest.value;
}

void RunRoiPool(const Call& call) {
  const auto& op = call.op.Get<RoiPool>();
  const Dims& shape = call.inputs[0].shape;
  const Precision rounded = {call.inputs[1].dtype};
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> regions = call.Read<double>(1);
  std::vector<double> y;
  y.reserve(call.outputs[0].count());
  for (int64_t r = 0; r < call.inputs[1].shape[0]; ++r) {
    const double* region = &regions[5 * r];
    const auto bin_rows = BinSpans(op, rounded, region + 2, 0, shape[2]);
    const auto bin_columns = BinSpans(op, rounded, region + 1, 1, shape[3]);
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      const Plane plane = PlaneOf(x, shape, region[0], channel);
      for (const Span rows : bin_rows) {
        for (const Span columns : bin_columns)
          y.push_back(PoolPixels(op.mode, plane, rows, columns));
      }
    }
  }
  call.Write(y);
}

// The samples along one side of DeformRoiPool's bin `b` that count.
void FindShiftedPairs(const DeformRoiPool& op, Precision rounded, const double* corners, int axis,
                      int64_t b, double shift, int64_t extent, std::vector<Pair>& pairs) {
  const auto edge = [&](double corner) { return rounded(rounded(corner * op.scale) - 0.5); };
  const double start = edge(std::round(corners[0]));
  const double side = std::max(rounded(edge(std::round(corners[2]) + 1) - start), rounded(0.1));
  const double bin = rounded(side / op.size[axis]);
  const double first =
      rounded(rounded(rounded(b * bin) + start) + rounded(rounded(shift * op.shift_scale) * side));
  pairs.clear();
  for (int64_t i = 0; i < op.samples; ++i) {
    Spend(1);
    const double position = rounded(first + rounded(i * rounded(bin / op.samples)));
    if (-0.5 <= position && position <= extent - 0.5)
      pairs.push_back(ClampedPair(position, extent));
  }
}

void RunDeformRoiPool(const Call& call) {
  const auto& op = call.op.Get<DeformRoiPool>();
  const Dims& shape = call.inputs[0].shape;
  const Dims& y_shape = call.outputs[0].shape;
  const Precision rounded = {call.inputs[1].dtype};
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> regions = call.Read<double>(1);
  constexpr int kShifts = DeformRoiPool::kShiftsInput;
  const Dims grid =
      call.inputs.has(kShifts) ? call.inputs[kShifts].shape : Dims{y_shape[0], 2, 1, 1};
  const auto shifts = call.inputs.has(kShifts) ? call.Read<double>(kShifts)
                                               : std::vector<double>(ElementCount(grid));
  const int64_t classes = grid[1] / 2;
  const int64_t channels = shape[1] / classes;
  std::vector<double> y(call.outputs[0].count());
  std::vector<Pair> rows, columns;
  ForEachIndex({y_shape[0], classes, y_shape[2], y_shape[3]}, [&](const Dims& bin) {
    const auto cell = [&](int axis) {
      const double at = rounded(rounded(1.0 * bin[axis] / y_shape[axis]) * grid[axis]);
      return std::min(static_cast<int64_t>(at), grid[axis] - 1);
    };
    const double* region = &regions[5 * bin[0]];
    const double* shift =
        &shifts[((bin[0] * grid[1] + 2 * bin[1]) * grid[2] + cell(2)) * grid[3] + cell(3)];
    FindShiftedPairs(op, rounded, region + 2, 0, bin[2], shift[grid[2] * grid[3]], shape[2], rows);
    FindShiftedPairs(op, rounded, region + 1, 1, bin[3], shift[0], shape[3], columns);
    const auto count = static_cast<double>(rows.size() * columns.size());
    for (int64_t c = bin[1] * channels; c < (bin[1] + 1) * channels; ++c) {
      const Plane plane = PlaneOf(x, shape, region[0], c);
      double sum = 0;
      for (const Pair& row : rows) {
        Spend(1 + std::ssize(columns));
        for (const Pair& column : columns) sum += plane.Blend(row, column);
      }
      y[((bin[0] * y_shape[1] + c) * y_shape[2] + bin[2]) * y_shape[3] + bin[3]] =
          op.counts ? count : sum / std::max(count, 1.0);
    }
  });
  call.Write(y);
}

const Register<RoiAlign> kRoiAlign(Reference<RunRoiAlign>());
const Register<RoiPool> kRoiPool(Reference<RunRoiPool>());
const Register<DeformRoiPool> kDeformRoiPool(Reference<RunDeformRoiPool>());

}  // namespace
}  // namespace relite::naive
