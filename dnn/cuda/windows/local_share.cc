// LocalShare and its two gradients.
#include "dnn/ops/local_share.h"

#include "dnn/cuda/windows/local_share_kernel.h"
#include "dnn/cuda/windows/products.h"

namespace relite::cuda {
namespace {

ImageStrides StridesOf(const Operand& image) {
  return {image.strides[0], image.strides[1], image.strides[2], image.strides[3]};
}

// The forward operator and its tensors, of which one is the problem's output.
struct Roles {
  LocalShareFilter extents() const { return LocalShareFilter::Of(filter.shape); }
  std::vector<WindowAxis> axes() const { return forward.Axes(x.shape, filter.shape); }
  int64_t images() const { return x.shape[0]; }
  int64_t cell_rows() const { return y.shape[2] / extents().grid_rows; }
  int64_t cell_columns() const { return y.shape[3] / extents().grid_columns; }
  int64_t filters() const {
    return extents().groups * extents().grid_rows * extents().grid_columns;
  }

  LocalShareGeometry Geometry() const {
    const auto narrow = [](int64_t value) { return static_cast<int>(value); };
    const PlanarAxes planar(axes());
    const LocalShareFilter size = extents();
    const int64_t* dense = filter.strides.end() - 6;
    return {planar.rows,
            planar.columns,
            narrow(size.groups),
            narrow(size.in_channels),
            narrow(size.out_channels),
            narrow(size.grid_columns),
            narrow(cell_rows()),
            narrow(cell_columns()),
            StridesOf(x),
            StridesOf(y),
            // A dense filter's only group is number 0, whatever the stride.
            {filter.strides[0], dense[0], dense[1], dense[2], dense[3], dense[4], dense[5]}};
  }

  const LocalShare& forward;
  const Operand& x;
  const Operand& filter;
  const Operand& y;
};

struct Forward {
  template <typename T>
  using Product = LocalShareOutput<T>;

  static Roles RolesOf(const Problem& problem) {
    return {problem.op.Get<LocalShare>(), problem.inputs[0], problem.inputs[1], problem.outputs[0]};
  }
  static ProductShape Shape(const Roles& roles) {
    return {roles.filters(), roles.images() * roles.cell_rows() * roles.cell_columns(),
            roles.extents().out_channels, roles.extents().in_channels};
  }
  static double Steps(const Roles& roles) { return TapCount(roles.axes()); }
};

struct DataGradient {
  template <typename T>
  using Product = LocalShareDataGradient<T>;

  static Roles RolesOf(const Problem& problem) {
    return {problem.op.Get<LocalShareBackwardData>().forward, problem.outputs[0], problem.inputs[1],
            problem.inputs[0]};
  }
  static ProductShape Shape(const Roles& roles) {
    const LocalShareFilter size = roles.extents();
    return {size.groups * roles.x.shape[2] * roles.x.shape[3], roles.images(), size.in_channels,
            size.out_channels};
  }
  static double Steps(const Roles& roles) { return WindowsOnAnInput(roles.axes()); }
};

struct FilterGradient {
  template <typename T>
  using Product = LocalShareFilterGradient<T>;

  static Roles RolesOf(const Problem& problem) {
    return {problem.op.Get<LocalShareBackwardFilter>().forward, problem.inputs[0],
            problem.outputs[0], problem.inputs[1]};
  }
  static ProductShape Shape(const Roles& roles) {
    const LocalShareFilter size = roles.extents();
    return {roles.filters(), size.rows * size.columns * size.in_channels, size.out_channels,
            roles.images()};
  }
  static double Steps(const Roles& roles) {
    return static_cast<double>(roles.cell_rows() * roles.cell_columns());
  }
};

// One of the three, as products.h wants it.
template <typename Direction>
struct AsProducts {
  static std::vector<WindowAxis> Axes(const Problem& problem) {
    return Direction::RolesOf(problem).axes();
  }
  static ProductShape Shape(const Problem& problem) {
    return Direction::Shape(Direction::RolesOf(problem));
  }
  static double Steps(const Problem& problem) {
    return Direction::Steps(Direction::RolesOf(problem));
  }

  template <typename T>
  static Direction::template Product<T> Prepare(const Problem& problem) {
    return {{Shape(problem), Direction::RolesOf(problem).Geometry()}};
  }

  template <typename T>
  static void Bind(LocalShareOperands<T>& product, const Args& args) {
    product.left = args.input<T>(0);
    product.right = args.input<T>(1);
    product.result = args.output<T>();
  }
};

const Register<LocalShare> kDirect(DirectAlgorithm<AsProducts<Forward>>());
const Register<LocalShare> kTiled(TiledAlgorithm<AsProducts<Forward>>());
const Register<LocalShareBackwardData> kDataDirect(DirectAlgorithm<AsProducts<DataGradient>>());
const Register<LocalShareBackwardData> kDataTiled(TiledAlgorithm<AsProducts<DataGradient>>());
const Register<LocalShareBackwardFilter> kFilterDirect(
    DirectAlgorithm<AsProducts<FilterGradient>>());
const Register<LocalShareBackwardFilter> kFilterTiled(TiledAlgorithm<AsProducts<FilterGradient>>());

}  // namespace
}  // namespace relite::cuda
