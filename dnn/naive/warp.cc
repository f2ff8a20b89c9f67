// ResizeImage, Warp and Remap. They are defined in float32, which 8-bit results depend on.
#include "dnn/core/work.h"
#include "dnn/naive/reference.h"
#include "dnn/ops/sampling.h"

#pragma clang fp contract(off)

namespace relite::naive {
namespace {

// One channel of one image.
struct Plane {
  float At(const Sampling& sampling, int64_t column, int64_t row) const {
    column = InsideBorder(sampling.border, column, sampling.input[0]);
    row = InsideBorder(sampling.border, row, sampling.input[1]);
    return column < 0 || row < 0 ? sampling.border_value
                                 : static_cast<float>(pixels[row * sampling.input[0] + column]);
  }

  const double* pixels;
};

float Interpolated(const Sampling& sampling, Plane plane, const std::array<Spot, 2>& spots,
                   const std::vector<float>& table) {
  const auto [x, y] = spots;
  if (sampling.mode == Interpolation::kNearest) return plane.At(sampling, x.whole, y.whole);
  const int taps = sampling.taps();
  const auto steps = [](Spot spot) {
    return std::lround(spot.fraction * (1 << Sampling::kFractionBits));
  };
  const int64_t entry = (steps(y) << Sampling::kFractionBits | steps(x)) * taps * taps;
  const Interpolation mode = table.empty() ? sampling.mode : Interpolation::kNearest;
  const auto columns = WeightsAt(mode, x.fraction), rows = WeightsAt(mode, y.fraction);
  float sum = 0;
  for (int i = 0; i < taps; ++i) {
    for (int j = 0; j < taps; ++j) {
      const float value =
          plane.At(sampling, x.whole + j - sampling.lead(), y.whole + i - sampling.lead());
      sum += !table.empty()               ? value * table[entry + int64_t{i} * taps + j]
             : sampling.RowWeighsFirst(j) ? value * rows[i] * columns[j]
                                          : value * columns[j] * rows[i];
    }
  }
  return sampling.replaces_non_finite && !std::isfinite(sum) ? sampling.border_value : sum;
}

float Representable(float value, DType dtype) {
  if (IsFloat(dtype)) return value;
  const float least = dtype == DType::kU8 ? 0 : -128;
  return value > least ? std::min(std::round(value), least + 255) : least;
}

double BlendedLines(const Sampling& sampling, Plane plane, const std::vector<Sample>& columns,
                    const std::vector<Sample>& rows) {
  using enum LineSum::Kind;
  Spend(std::ssize(rows) * std::ssize(columns));
  const LineSum rule(sampling);
  float real = 0;
  int32_t fixed = 0;
  for (const Sample& row : rows) {
    float line = 0;
    for (const Sample& column : columns)
      line += plane.At(sampling, column.position, row.position) * static_cast<float>(column.weight);
    const auto weight = static_cast<float>(row.weight);
    real += line * weight;
    if (sampling.dtype != DType::kU8 || rule.kind == kFloat) continue;
    fixed += rule.kind == kFixedPoint ? LineSum::Term<kFixedPoint>(line, weight)
                                      : LineSum::Term<kCoarseFixedPoint>(line, weight);
  }
  if (sampling.dtype != DType::kU8) return real;
  return rule.kind == kFloat ? rule.Finish(real) : rule.Finish(fixed);
}

void Run(const Call& call) {
  const Dims& x_shape = call.inputs[0].shape;
  const Operand& output = call.outputs[0];
  const Sampling sampling = Sampling::Of(call.op, call.inputs, output);
  const std::vector<double> x = call.Read<double>(0), given = call.Read<double>(1);
  const bool is_indexed = call.inputs.has(Warp::kIndexInput);
  const auto indices = is_indexed ? call.Read<int64_t>(Warp::kIndexInput) : std::vector<int64_t>();
  const auto table = sampling.has_table() ? WeightTable(sampling) : std::vector<float>();
  std::array<std::vector<std::vector<Sample>>, 2> samples;
  for (int axis = 0; axis < 2 && sampling.blends_lines(); ++axis) {
    for (int32_t out = 0; out < sampling.output[axis]; ++out)
      samples[axis].push_back(SamplesOf(sampling, axis, out));
  }

  std::vector<double> y;
  y.reserve(output.count());
  ForEachIndex(output.shape, [&](const Dims& at) {
    const int64_t image = is_indexed ? indices[at[0]] : at[0];
    Require(0 <= image && image < x_shape[0], "index ", image, " is out of range for ", x_shape[0],
            " images");
    const Plane plane = {&x[(image * x_shape[1] + at[1]) * x_shape[2] * x_shape[3]]};
    const auto row = static_cast<int32_t>(at[2]), column = static_cast<int32_t>(at[3]);
    if (sampling.blends_lines())
      return y.push_back(BlendedLines(sampling, plane, samples[0][column], samples[1][row]));

    const double* own = &given[at[0] * sampling.given_per_image];
    std::array<Spot, 2> spots = {};
    VisitSource(sampling.source, [&](auto source) {
      for (const int axis : {0, 1}) {
        const double mapped = source == Sampling::Source::kMap
                                  ? own[(at[2] * output.shape[3] + at[3]) * 2 + axis]
                                  : 0;
        spots[axis] = Locate<source>(sampling, MatrixOf(sampling, own), static_cast<float>(mapped),
                                     axis, column, row);
      }
    });
    y.push_back(Representable(Interpolated(sampling, plane, spots, table), output.dtype));
  });
  call.Write(y);
}

const Register<ResizeImage, Warp, Remap> kSampling(Reference<Run>());

}  // namespace
}  // namespace relite::naive
