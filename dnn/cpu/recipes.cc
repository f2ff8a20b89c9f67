// Runs an operator's recipe on the tuned algorithms of its steps. The values between them lie in
// the workspace.
#include "dnn/core/selector.h"
#include "dnn/cpu/common.h"
#include "dnn/ops/batch_norm_training.h"
#include "dnn/ops/conv_variants.h"
#include "dnn/ops/linear_algebra.h"
#include "dnn/ops/recurrent_layers.h"
#include "dnn/ops/slice.h"

namespace relite::cpu {
namespace {

constexpr size_t kMostOperands = 12;

// A constant's elements are its own. Any other value lies in an operand or the workspace.
struct Placed : Operand {
  static constexpr int kWorkspace = -1;

  int argument = kWorkspace;
  int64_t offset = 0;  // In bytes.

  void* Address(const Args& args) const {
    if (!present) return nullptr;
    if (value) return value.data();
    if (argument == kWorkspace) return args.workspace + offset;
    return static_cast<std::byte*>(args.data[argument]) + offset;
  }
  Placed Viewed(const Dims& extents, const View& view) const {
    return {{{dtype, extents}, view.strides}, argument, offset + view.offset * SizeOf(dtype)};
  }
};

struct Step {
  Op op;
  std::vector<Placed> inputs, outputs;
  const Algorithm* algorithm = nullptr;
  Kernel kernel;

  template <typename Body>
  auto WithProblem(const Handle& handle, const Body& body) const {
    const std::vector<Operand> read(inputs.begin(), inputs.end());
    const std::vector<Operand> written(outputs.begin(), outputs.end());
    return body(Problem{op, read, written, handle});
  }
};

class Program {
 public:
  Program(const Recipe& recipe, const Problem& problem) {
    for (const Operand& value : recipe.values) values_.push_back({value});
    for (int i = 0; i < problem.inputs.size(); ++i) values_[i].argument = i;
    for (const Recipe::Step& step : recipe.steps) Schedule(step, problem.handle);
    for (int i = 0; i < problem.outputs.size(); ++i) {
      AddCopy(values_[recipe.results[i]],
              {Operand::Of(problem.outputs[i].type()), problem.inputs.size() + i}, problem.handle);
    }
  }

  bool is_tuned() const { return is_tuned_; }
  int64_t workspace() const { return CheckedAdd(values_bytes_, scratch_bytes_); }

  void Prepare(const Handle& handle) {
    for (Step& step : steps_) step.kernel = step.WithProblem(handle, step.algorithm->prepare);
  }

  void operator()(const Args& args) const {
    std::array<void*, kMostOperands> data;
    for (const Step& step : steps_) {
      size_t count = 0;
      for (const Placed& input : step.inputs) data[count++] = input.Address(args);
      for (const Placed& output : step.outputs) data[count++] = output.Address(args);
      step.kernel({data.data(), static_cast<int>(step.inputs.size()),
                   args.workspace + values_bytes_, args.handle});
    }
  }

 private:
  Placed Allocate(const TensorType& type, const Dims& order) {
    const int64_t offset = values_bytes_;
    values_bytes_ = CheckedAdd(offset, RoundUp(type.bytes(), kAlignment));
    return {{type, CompactStrides(type.shape, order)}, Placed::kWorkspace, offset};
  }

  void Choose(Step& step, const Handle& handle) {
    step.WithProblem(handle, [&](const Problem& problem) {
      step.algorithm =
          &Select(problem, {.required = kReproducible, .forbidden = kAmplifiesRounding});
      is_tuned_ = is_tuned_ && !(step.algorithm->attributes & kNaive);
      scratch_bytes_ = std::max(scratch_bytes_, step.algorithm->workspace(problem));
    });
  }

  void AddCopy(const Placed& from, const Placed& to, const Handle& handle) {
    Choose(steps_.emplace_back(Step{Copy{}, {from}, {to}}), handle);
  }

  Placed WithLayout(const Placed& x, Layout layout, const Handle& handle) {
    if (!x.present || x.Has(layout)) return x;
    const Placed copy = Allocate(x, OrderFor(layout, OrderOf(x.shape, x.strides)));
    AddCopy(x, copy, handle);
    return copy;
  }

  Placed Join(const Step& step, const Handle& handle) {
    const int rank = step.outputs[0].rank();
    const int axis = NormalizeAxis(step.op.Get<Concat>().axis, rank);
    const Placed whole = Allocate(step.outputs[0], RowMajorOrder(rank));
    View view = {0, whole.strides};
    for (const Placed& part : step.inputs) {
      AddCopy(part, whole.Viewed(part.shape, view), handle);
      view.offset += part.shape[axis] * whole.strides[axis];
    }
    return whole;
  }

  Placed ViewFor(Step& step, int output, const Handle& handle) {
    const Dims& shape = step.outputs[output].shape;
    const auto view_of = [&](const Problem& problem) {
      return step.op.ViewOf(problem.inputs, output, shape);
    };
    std::optional<View> view = step.WithProblem(handle, view_of);
    if (!view) {
      step.inputs[0] = WithLayout(step.inputs[0], Layout::kRowMajor, handle);
      view = step.WithProblem(handle, view_of);
    }
    return step.inputs[0].Viewed(shape, view.value_or(View()));
  }

  void Compute(Step& step, const Handle& handle) {
    Choose(step, handle);
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      const Layout layout = step.WithProblem(
          handle, [&](const Problem& problem) { return step.algorithm->input_layout(problem, i); });
      step.inputs[i] = WithLayout(step.inputs[i], layout, handle);
    }
    const Placed& x = step.inputs[0];
    for (Placed& y : step.outputs) {
      const Dims order =
          x.rank() == y.rank() ? OrderOf(x.shape, x.strides) : RowMajorOrder(y.rank());
      y = Allocate(y, OrderFor(step.algorithm->output_layout, order));
    }
    steps_.push_back(step);
  }

  void Schedule(const Recipe::Step& written, const Handle& handle) {
    Step step = {written.op};
    for (const Recipe::Id id : written.inputs)
      step.inputs.push_back(id == Recipe::kAbsent ? Placed{Operand::Absent()} : values_[id]);
    for (const Recipe::Id id : written.outputs) step.outputs.push_back(values_[id]);
    if (step.op.is_view()) {
      for (int i = 0; i < std::ssize(step.outputs); ++i) step.outputs[i] = ViewFor(step, i, handle);
    } else if (step.op.As<Concat>()) {
      step.outputs[0] = Join(step, handle);
    } else {
      Compute(step, handle);
    }
    for (size_t i = 0; i < step.outputs.size(); ++i) values_[written.outputs[i]] = step.outputs[i];
  }

  std::vector<Placed> values_;
  std::vector<Step> steps_;
  int64_t values_bytes_ = 0;
  int64_t scratch_bytes_ = 0;  // The most that one step needs.
  bool is_tuned_ = true;
};

Algorithm Composed(Program (*plan)(const Problem&)) {
  return {
      .name = "composed",
      .decline = [plan](const Problem& problem) -> const char* {
        if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
        return plan(problem).is_tuned() ? nullptr : "has a step that only the reference takes";
      },
      .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
      .output_layout = Layout::kRowMajor,
      .workspace = [plan](const Problem& problem) { return plan(problem).workspace(); },
      .prepare = [plan](const Problem& problem) -> Kernel {
        Program program = plan(problem);
        program.Prepare(problem.handle);
        return program;
      },
  };
}

template <typename Params>
Program Plan(const Problem& problem) {
  return {problem.op.Get<Params>().Expand(problem.inputs), problem};
}

const Register<BatchConv> kBatchConv(Composed(Plan<BatchConv>));
const Register<BatchNormTraining> kBatchNormTraining(Composed(Plan<BatchNormTraining>));
const Register<ConvPool> kConvPool(Composed(Plan<ConvPool>));
const Register<Cross> kCross(Composed(Plan<Cross>));
const Register<RecurrentCell> kRecurrentCell(Composed(Plan<RecurrentCell>));
const Register<RecurrentLayers> kRecurrentLayers(Composed(Plan<RecurrentLayers>));
const Register<SeparableConv> kSeparableConv(Composed(Plan<SeparableConv>));

}  // namespace
}  // namespace relite::cpu
