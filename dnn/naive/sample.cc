#include "dnn/ops/sample.h"

#include <limits>

#include "dnn/naive/indices.h"
#include "dnn/naive/reference.h"
#include "dnn/naive/taps.h"
#include "dnn/ops/interpolate.h"

namespace relite::naive {
namespace {

constexpr int64_t kOutside = -1;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A position that converts safely to an integer. The bound lies outside any image.
double Bounded(double position) {
  constexpr double kFar = 0x1p40;
  return std::isnan(position) ? -kFar : std::clamp(position, -kFar, kFar);
}

// Where a position decides between whole pixels, each step rounds as the model's arithmetic does.
struct Precision {
  DType dtype;
  double operator()(double value) const {
    return dtype == DType::kF64 ? value : static_cast<float>(value);
  }
};

int64_t PixelAt(const GridSample& rule, int64_t at, int64_t extent) {
  if (0 <= at && at < extent) return at;
  if (rule.padding == GridSample::Padding::kZeros) return kOutside;
  if (rule.padding == GridSample::Padding::kBorder) return at < 0 ? 0 : extent - 1;
  if (rule.align_corners) return Mirrored(at, extent);
  const int64_t phase = Wrapped(at, 2 * extent);
  return std::min(phase, 2 * extent - 1 - phase);
}

// The pixels that one position blends. It is built axis by axis, and then serves every channel.
class Stencil {
 public:
  explicit Stencil(const GridSample& rule) : rule_(rule) {}

  void Reset() { samples_.assign(1, {0, 1}); }

  // `position` is in pixels, along the next axis.
  void AddAxis(double position, int64_t extent) {
    position = Bounded(position);
    std::swap(samples_, outer_);
    samples_.clear();
    if (rule_.mode == Resize::Mode::kNearest) {
      return AddTap(static_cast<int64_t>(std::nearbyint(position)), 1, extent);
    }
    const auto below = static_cast<int64_t>(std::floor(position));
    const int radius = RadiusOf(rule_.mode);
    for (int64_t at = below - radius + 1; at <= below + radius; ++at) {
      AddTap(at, WeightAt(rule_.mode, std::abs(at - position)), extent);
    }
  }

  template <typename T>
  T Apply(const T* plane) const {
    if constexpr (std::is_integral_v<T>) {  // Only for kNearest.
      return samples_.empty() ? 0 : plane[samples_[0].position];
    } else {
      double sum = 0;
      for (const Sample& sample : samples_) sum += plane[sample.position] * sample.weight;
      return sum;
    }
  }

 private:
  void AddTap(int64_t at, double weight, int64_t extent) {
    const int64_t pixel = PixelAt(rule_, at, extent);
    if (pixel == kOutside) return;
    for (const Sample& outer : outer_) {
      samples_.push_back({outer.position * extent + pixel, outer.weight * weight});
    }
  }

  GridSample rule_;
  std::vector<Sample> samples_, outer_;
};

template <typename T>
void GridSampleAs(const Call& call) {
  const auto& op = call.op.Get<GridSample>();
  const Dims extents = Spatial(call.inputs[0].shape);
  const Dims& y_shape = call.outputs[0].shape;
  const int64_t x_pixels = ElementCount(extents);
  const int64_t y_pixels = ElementCount(Spatial(y_shape));
  const Precision rounded = {call.inputs[1].dtype};
  const std::vector<T> x = call.Read<T>(0);
  const std::vector<double> grid = call.Read<double>(1);
  std::vector<T> y(call.outputs[0].count());
  Stencil stencil(op);
  for (int64_t point = 0; point < y_shape[0] * y_pixels; ++point) {
    stencil.Reset();
    for (int axis = 0; axis < extents.size(); ++axis) {
      const double from_start = rounded(grid[(point + 1) * extents.size() - 1 - axis] + 1);
      const int64_t extent = extents[axis];
      stencil.AddAxis(op.align_corners ? rounded(from_start / 2 * (extent - 1))
                                       : rounded(rounded(from_start * extent) - 1) / 2,
                      extent);
    }
    for (int64_t c = 0; c < y_shape[1]; ++c) {
      const int64_t plane = point / y_pixels * y_shape[1] + c;
      y[plane * y_pixels + point % y_pixels] = stencil.Apply(&x[plane * x_pixels]);
    }
  }
  call.Write(y);
}

void RunGridSample(const Call& call) {
  if (call.op.Get<GridSample>().mode != Resize::Mode::kNearest) return GridSampleAs<double>(call);
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) { GridSampleAs<T>(call); });
}

void RunAffineGrid(const Call& call) {
  const bool align_corners = call.op.Get<AffineGrid>().align_corners;
  const Dims& shape = call.outputs[0].shape;
  const int64_t axes = shape.back();
  const std::vector<double> matrices = call.Read<double>(0);
  std::vector<double> grid;
  ForEachIndex(shape, [&](const Dims& place) {
    const double* row = &matrices[(place[0] * axes + place.back()) * (axes + 1)];
    double position = row[axes];
    for (int axis = 1; axis <= axes; ++axis) {
      const int64_t length = shape[axis] - (align_corners && shape[axis] > 1);
      position += row[axes - axis] * (2.0 * place[axis] + 1 - shape[axis]) / length;
    }
    grid.push_back(position);
  });
  call.Write(grid);
}

// The first plane of the image that a region lies in.
int64_t FirstPlane(double batch_index, const Dims& x) {
  Require(0 <= batch_index && batch_index < x[0], "batch index ", batch_index,
          " is out of range for a batch of ", x[0]);
  return static_cast<int64_t>(batch_index) * x[1];
}

// One side of one of RoiAlign's bins.
struct BinSide {
  int64_t samples = 0;
  std::vector<Sample> taps;  // Two for each sample that is within a pixel of the image.

  bool has_zeros() const { return samples == 0 || std::ssize(taps) < 2 * samples; }
};

// `corners` points at the region's low coordinate along this axis, two before its high one.
std::vector<BinSide> BinSides(const RoiAlign& op, Precision rounded, const double* corners,
                              int64_t bins, int64_t extent) {
  const double shift = op.half_pixel ? 0.5 : 0;
  const double start = rounded(rounded(corners[0] * op.scale) - shift);
  const double length = rounded(rounded(rounded(corners[2] * op.scale) - shift) - start);
  const double bin = rounded((op.half_pixel ? length : std::max(length, 1.0)) / bins);
  constexpr double kLongestBin = 0x1p24;  // Each of its samples is visited.
  Require(std::abs(bin) <= kLongestBin, "cannot pool a region from ", corners[0], " to ",
          corners[2]);
  const auto samples = op.samples > 0 ? op.samples : static_cast<int64_t>(std::ceil(Max(bin, 0.0)));
  std::vector<BinSide> sides(bins, {samples});
  for (int64_t b = 0; b < bins; ++b) {
    for (int64_t i = 0; i < samples; ++i) {
      const double position = start + (b + (i + 0.5) / samples) * bin;
      if (position < -1 || position > extent) continue;
      const double inside = std::clamp(position, 0.0, extent - 1.0);
      const auto below = static_cast<int64_t>(inside);
      sides[b].taps.push_back({below, 1 - (inside - below)});
      sides[b].taps.push_back({std::min(below + 1, extent - 1), inside - below});
    }
  }
  return sides;
}

double PoolBin(bool max, const double* plane, int64_t width, const BinSide& rows,
               const BinSide& columns) {
  double result = max && !rows.has_zeros() && !columns.has_zeros() ? -kInfinity : 0;
  for (const Sample& row : rows.taps) {
    for (const Sample& column : columns.taps) {
      const double term =
          row.weight * column.weight * plane[row.position * width + column.position];
      result = max ? Max(result, term) : result + term;
    }
  }
  return max ? result : result / std::max<int64_t>(rows.samples * columns.samples, 1);
}

void RunRoiAlign(const Call& call) {
  const auto& op = call.op.Get<RoiAlign>();
  const Dims& shape = call.inputs[0].shape;
  const Precision rounded = {call.inputs[1].dtype};
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> regions = call.Read<double>(1);
  const std::vector<double> batch_indices = call.Read<double>(2);
  std::vector<double> y;
  y.reserve(call.outputs[0].count());
  for (size_t r = 0; r < batch_indices.size(); ++r) {
    const int64_t first = FirstPlane(batch_indices[r], shape);
    const auto bin_rows = BinSides(op, rounded, &regions[4 * r + 1], op.size[0], shape[2]);
    const auto bin_columns = BinSides(op, rounded, &regions[4 * r], op.size[1], shape[3]);
    for (int64_t plane = first; plane < first + shape[1]; ++plane) {
      for (const BinSide& rows : bin_rows) {
        for (const BinSide& columns : bin_columns) {
          y.push_back(PoolBin(op.max, &x[plane * shape[2] * shape[3]], shape[3], rows, columns));
        }
      }
    }
  }
  call.Write(y);
}

void RunMaxRoiPool(const Call& call) {
  const auto& op = call.op.Get<MaxRoiPool>();
  const Dims& shape = call.inputs[0].shape;
  const Precision rounded = {call.inputs[1].dtype};
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> regions = call.Read<double>(1);
  std::vector<double> y;
  ForEachIndex(call.outputs[0].shape, [&](const Dims& out) {
    const double* region = &regions[5 * out[0]];
    const auto covered = [&](int axis, const double* corners) {
      const double start = std::round(Bounded(rounded(corners[0] * op.scale)));
      const double end = std::round(Bounded(rounded(corners[2] * op.scale)));
      const double bin = rounded(std::max(end - start + 1, 1.0) / op.size[axis - 2]);
      const auto inside = [&](double at) {
        return static_cast<int64_t>(std::clamp<double>(start + at, 0, shape[axis]));
      };
      return std::pair(inside(std::floor(rounded(out[axis] * bin))),
                       inside(std::ceil(rounded((out[axis] + 1) * bin))));
    };
    const auto [top, bottom] = covered(2, region + 2);
    const auto [left, right] = covered(3, region + 1);
    const int64_t plane = FirstPlane(region[0], shape) + out[1];
    double result = top < bottom && left < right ? -kInfinity : 0;
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t column = left; column < right; ++column) {
        result = Max(result, x[(plane * shape[2] + row) * shape[3] + column]);
      }
    }
    y.push_back(result);
  });
  call.Write(y);
}

// What DeformConv's filter sees of x at each output pixel.
class DeformedPatches {
 public:
  explicit DeformedPatches(const Call& call)
      : op_(call.op.Get<DeformConv>()),
        x_shape_(call.inputs[0].shape),
        size_(Spatial(call.inputs[1].shape)),
        axes_(op_.window.Resolve(x_shape_, size_)),
        y_pixels_(ElementCount(Spatial(call.outputs[0].shape))),
        x_(call.Read<double>(0)),
        offsets_(call.Read<double>(DeformConv::kOffsetsInput)) {
    if (call.inputs.has(DeformConv::kMaskInput)) mask_ = call.Read<double>(DeformConv::kMaskInput);
  }

  // (C, taps) for image `n` and the output pixel `out`, whose row-major position is `pixel`.
  const std::vector<double>& At(int64_t n, const Dims& out, int64_t pixel) {
    const int64_t taps = ElementCount(size_);
    const int64_t x_pixels = ElementCount(Spatial(x_shape_));
    const int64_t channels = x_shape_[1] / op_.offset_groups;
    patch_.resize(x_shape_[1] * taps);
    for (int64_t group = 0; !x_.empty() && group < op_.offset_groups; ++group) {
      int64_t tap = 0;
      ForEachIndex(size_, [&](const Dims& place) {
        const int64_t entry = (n * op_.offset_groups + group) * taps + tap;
        stencil_.Reset();
        for (int i = 0; i < size_.size(); ++i) {
          const double offset = offsets_[(entry * size_.size() + i) * y_pixels_ + pixel];
          stencil_.AddAxis(axes_[i].Position(out[i], place[i]) + offset, axes_[i].input);
        }
        const double factor = mask_.empty() ? 1 : mask_[entry * y_pixels_ + pixel];
        for (int64_t c = group * channels; c < (group + 1) * channels; ++c) {
          patch_[c * taps + tap] = factor * stencil_.Apply(&x_[(n * x_shape_[1] + c) * x_pixels]);
        }
        ++tap;
      });
    }
    return patch_;
  }

 private:
  const DeformConv& op_;
  Dims x_shape_, size_;
  std::vector<WindowAxis> axes_;
  int64_t y_pixels_;
  std::vector<double> x_, offsets_, mask_, patch_;
  Stencil stencil_{GridSample{}};
};

void RunDeformConv(const Call& call) {
  const Dims& y_shape = call.outputs[0].shape;
  const int64_t y_pixels = ElementCount(Spatial(y_shape));
  const int64_t group_outputs = y_shape[1] / call.op.Get<DeformConv>().groups;
  const std::vector<double> filter = call.Read<double>(1);
  const int64_t depth = std::ssize(filter) / y_shape[1];
  const std::vector<double> bias = call.inputs.has(DeformConv::kBiasInput)
                                       ? call.Read<double>(DeformConv::kBiasInput)
                                       : std::vector<double>(y_shape[1]);
  DeformedPatches patches(call);
  std::vector<double> y(call.outputs[0].count());
  int64_t pixel = 0;
  ForEachIndex(Spatial(y_shape), [&](const Dims& out) {
    for (int64_t n = 0; n < y_shape[0]; ++n) {
      const std::vector<double>& patch = patches.At(n, out, pixel);
      for (int64_t oc = 0; oc < y_shape[1]; ++oc) {
        const double* seen = patch.data() + oc / group_outputs * depth;
        double sum = bias[oc];
        for (int64_t i = 0; i < depth; ++i) sum += filter[oc * depth + i] * seen[i];
        y[(n * y_shape[1] + oc) * y_pixels + pixel] = sum;
      }
    }
    ++pixel;
  });
  call.Write(y);
}

const Register<GridSample> kGridSample(Reference<RunGridSample>());
const Register<AffineGrid> kAffineGrid(Reference<RunAffineGrid>());
const Register<RoiAlign> kRoiAlign(Reference<RunRoiAlign>());
const Register<MaxRoiPool> kMaxRoiPool(Reference<RunMaxRoiPool>());
const Register<DeformConv> kDeformConv(Reference<RunDeformConv>());

}  // namespace
}  // namespace relite::naive
