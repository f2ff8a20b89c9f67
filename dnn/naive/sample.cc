#include "dnn/ops/sample.h"

#include "dnn/core/work.h"
#include "dnn/naive/indices.h"
#include "dnn/naive/positions.h"
#include "dnn/naive/reference.h"
#include "dnn/naive/taps.h"
#include "dnn/ops/interpolate.h"

namespace relite::naive {
namespace {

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
      Spend(std::ssize(samples_));
      double sum = 0;
      for (const Sample& sample : samples_) sum += plane[sample.position] * sample.weight;
      return sum;
    }
  }

 private:
  void AddTap(int64_t at, double weight, int64_t extent) {
    const int64_t pixel = PixelAt(rule_, at, extent);
    if (pixel == kOutside) return;
    Spend(std::ssize(outer_));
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

// What DeformConv's filter sees of x at each output pixel.
class DeformedPatches {
 public:
  explicit DeformedPatches(const Call& call)
      : op_(call.op.Get<DeformConv>()),
        x_shape_(call.inputs[0].shape),
        size_(Spatial(call.inputs[1].shape)),
        axes_(op_.window.Resolve(x_shape_, size_)),
        offset_groups_(DeformConv::OffsetGroupsOf(call.inputs)),
        y_pixels_(ElementCount(Spatial(call.outputs[0].shape))),
        x_(call.Read<double>(0)),
        offsets_(call.Read<double>(DeformConv::kOffsetsInput)) {
    if (call.inputs.has(DeformConv::kMaskInput)) mask_ = call.Read<double>(DeformConv::kMaskInput);
  }

  // (C, taps) for image `n` and the output pixel `out`, whose row-major position is `pixel`.
  const std::vector<double>& At(int64_t n, const Dims& out, int64_t pixel) {
    const int64_t taps = ElementCount(size_);
    const int64_t x_pixels = ElementCount(Spatial(x_shape_));
    const int64_t channels = x_shape_[1] / offset_groups_;
    patch_.resize(x_shape_[1] * taps);
    for (int64_t group = 0; !x_.empty() && group < offset_groups_; ++group) {
      int64_t tap = 0;
      ForEachIndex(size_, [&](const Dims& place) {
        const int64_t entry = (n * offset_groups_ + group) * taps + tap;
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
  int64_t offset_groups_, y_pixels_;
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
      Spend(std::ssize(filter));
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

void RunCorrelation(const Call& call) {
  const auto& op = call.op.Get<Correlation>();
  const Dims& shape = call.inputs[0].shape;
  const std::vector<double> first = call.Read<double>(0);
  const std::vector<double> second = call.Read<double>(1);
  const auto at = [&](const std::vector<double>& x, int64_t plane, int64_t row, int64_t column) {
    const bool inside = 0 <= row && row < shape[2] && 0 <= column && column < shape[3];
    return inside ? x[(plane * shape[2] + row) * shape[3] + column] : 0;
  };
  std::vector<double> y;
  y.reserve(call.outputs[0].count());
  ForEachIndex(call.outputs[0].shape, [&](const Dims& out) {
    const int64_t down = op.Displacement(out[1] / op.displacements());
    const int64_t right = op.Displacement(out[1] % op.displacements());
    double sum = 0;
    for (int64_t tap = 0; tap < op.side() * op.side(); ++tap) {
      Spend(1 + shape[1]);
      const int64_t row = op.Start(out[2]) + tap / op.side();
      const int64_t column = op.Start(out[3]) + tap % op.side();
      for (int64_t plane = out[0] * shape[1]; plane < (out[0] + 1) * shape[1]; ++plane) {
        const double a = at(first, plane, row, column);
        const double b = at(second, plane, row + down, column + right);
        sum += op.distance ? std::abs(a - b) : a * b;
      }
    }
    y.push_back(sum / (op.side() * op.side() * shape[1]));
  });
  call.Write(y);
}

const Register<Correlation> kCorrelation(Reference<RunCorrelation>());
const Register<GridSample> kGridSample(Reference<RunGridSample>());
const Register<AffineGrid> kAffineGrid(Reference<RunAffineGrid>());
const Register<DeformConv> kDeformConv(Reference<RunDeformConv>());

}  // namespace
}  // namespace relite::naive
