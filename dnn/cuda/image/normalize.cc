// LayerNorm and GroupNorm.
#include "dnn/ops/normalize.h"

#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/image/normalize_kernel.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/loop_nest.h"

namespace relite::cuda {
namespace {

constexpr int64_t kElementsPerThread = 8;
constexpr int64_t kShortestPart = kElementsPerThread * Teams::kThreads;

// A shape or its strides, divided into the axes that count the rows and those within a row.
struct Divided {
  Dims rows, elements;
};

Divided DivideAt(const Dims& dims, int axis) {
  return {dims.Sub(0, axis), dims.Sub(axis, dims.size())};
}

class Rows {
 public:
  explicit Rows(const Problem& problem)
      : x_(problem.inputs[0].shape), group_norm_(problem.op.As<GroupNorm>()) {
    if (group_norm_ == nullptr) axis_ = NormalizeAxis(problem.op.Get<LayerNorm>().axis, x_.size());
    shape_ = DivideAt(x_, axis_);
    if (group_norm_ == nullptr) return;
    const int64_t groups = group_norm_->GroupCount(x_[1]);
    shape_.rows.push_back(groups);
    shape_.elements[0] /= std::max<int64_t>(groups, 1);
  }

  const Divided& shape() const { return shape_; }
  int64_t count() const { return ElementCount(shape_.rows); }
  int64_t length() const { return ElementCount(shape_.elements); }

  // For strides that have x's rank.
  Divided Divide(const Dims& strides) const {
    Divided divided = DivideAt(strides, axis_);
    if (group_norm_ != nullptr) divided.rows.push_back(strides[1] * shape_.elements[0]);
    return divided;
  }

  // Those of the scale or the bias, broadcast to x.
  Dims AffineStrides(Operands inputs, int input) const {
    Dims strides = Dims::Filled(x_.size(), 0);
    if (inputs.has(input)) std::ranges::copy(inputs[input].strides, strides.begin() + axis_);
    return strides;
  }

 private:
  Dims x_;
  const GroupNorm* group_norm_;
  int axis_ = 1;
  Divided shape_;
};

// How the rows are shared out.
struct Parts {
  Parts(const Problem& problem, bool split) {
    const Rows shape(problem);
    rows = std::max<int64_t>(shape.count(), 1);
    const int64_t row_length = std::max<int64_t>(shape.length(), 1);
    // Eight blocks are what a multiprocessor holds at once.
    const int64_t wanted = CeilDiv(8 * int64_t{LimitsOf(problem.handle).multiprocessors}, rows);
    length = split ? std::max(CeilDiv(row_length, wanted), kShortestPart) : row_length;
    per_row = CeilDiv(row_length, length);
    teams = Teams::Of(CeilDiv(length, kElementsPerThread), /*interleaved=*/false);
  }

  Grid grid() const { return teams.GridFor(rows * per_row); }

  int64_t rows, per_row, length;
  Teams teams;
};

template <typename T>
Kernel Prepare(const Problem& problem, const Parts& parts) {
  using Body = NormalizeRows<T>;
  const Rows rows(problem);
  const Operands inputs = problem.inputs;
  std::vector<Dims> row_strides, element_strides;
  for (const Dims& strides : {inputs[0].strides, problem.outputs[0].strides,
                              rows.AffineStrides(inputs, 1), rows.AffineStrides(inputs, 2)}) {
    const Divided divided = rows.Divide(strides);
    row_strides.push_back(divided.rows);
    element_strides.push_back(divided.elements);
  }
  const LoopNest outer = NestOf(rows.shape().rows, row_strides);
  const LoopNest inner = NestOf(rows.shape().elements, element_strides);
  const bool rows_are_neighbours = parts.per_row == 1 && outer[0].strides[Body::kX] == 1;
  const auto* group_norm = problem.op.As<GroupNorm>();
  const Body prepared = {
      .pass = parts.per_row == 1 ? Body::Pass::kWhole : Body::Pass::kMeasure,
      .teams = {parts.teams.size, rows_are_neighbours},
      .rows = ToLoops<Body::kOperands>(outer),
      .elements = ToLoops<Body::kOperands>(inner),
      .parts = Divisor::Of(parts.per_row),
      .part_length = parts.length,
      .epsilon = group_norm ? group_norm->epsilon : problem.op.Get<LayerNorm>().epsilon,
  };
  return [prepared, grid = parts.grid()](const Args& args) {
    Body body = prepared;
    body.x = args.input<T>(0);
    body.scale = args.input<T>(1);
    body.bias = args.input<T>(2);
    body.y = args.output<T>();
    if (body.pass == Body::Pass::kMeasure) {
      body.measured = reinterpret_cast<Moments*>(args.workspace);
      Launch(args, grid, body);
      body.pass = Body::Pass::kMerge;
    }
    Launch(args, grid, body);
  };
}

Algorithm Normalizing(std::string_view name, bool split) {
  return {
      .name = name,
      .decline = [=](const Problem& problem) -> const char* {
        if (const char* reason = DeclineUnlessFloat(problem.inputs[0])) return reason;
        const Parts parts(problem, split);
        if (split && parts.per_row == 1) return "takes only a few long rows";
        return DeclineGrid<NormalizeRows<float>>(problem.handle, parts.grid());
      },
      .workspace =
          [=](const Problem& problem) {
            const Parts parts(problem, split);
            return split ? parts.rows * parts.per_row * int64_t{sizeof(Moments)} : 0;
          },
      .cost =
          [=](const Problem& problem) {
            constexpr double kElementMicroseconds =
                0.3;  // For one thread, which reads it three times.
            const Parts parts(problem, split);
            return kLaunchMicroseconds * (split ? 2 : 1) +
                   std::max(MemoryTime(problem),
                            CeilDiv(parts.length, parts.teams.size) * kElementMicroseconds);
          },
      .prepare =
          [=](const Problem& problem) {
            return VisitFloat(problem.inputs[0].dtype, [&]<typename T>(T) {
              return Prepare<T>(problem, Parts(problem, split));
            });
          },
  };
}

const Register<LayerNorm, GroupNorm> kWhole(Normalizing("whole_rows", false));
const Register<LayerNorm, GroupNorm> kSplit(Normalizing("split_rows", true));

}  // namespace
}  // namespace relite::cuda
