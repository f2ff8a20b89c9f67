#include "test/lite/net.h"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "dnn/ops/custom.h"
#include "dnn/ops/reshape.h"
#include "test/support/compare.h"

namespace relite::test {
namespace {

class Doubling final : public CustomKernel {
  void Infer(const Attributes&, Operands inputs, std::span<TensorType> outputs) const override {
    outputs[0] = inputs[0].type();
  }
  void Run(const Attributes&, Operands inputs, Operands, void* const* data) const override {
    const auto* x = static_cast<const float*>(data[0]);
    std::transform(x, x + inputs[0].count(), static_cast<float*>(data[1]),
                   [](float value) { return 2 * value; });
  }
};

}  // namespace

ValueId Net::Input(const Dims& shape, bool free_extents) {
  inputs.push_back(random.Floats(shape));
  const TensorType accepted = {DType::kF32,
                               free_extents ? Dims::Filled(shape.size(), kUnknown) : shape};
  return graph.AddInput(StrCat("in", graph.inputs.size()), accepted, inputs.back().type());
}

ValueId Net::Convolve(ValueId x, int64_t in, int64_t out, int64_t size, int64_t groups) {
  const Dims pad = {size / 2, size / 2};
  const Dims filter = {out, in / groups, size, size};
  const auto scale = static_cast<float>(std::sqrt(3.0 * out / ElementCount(filter)));
  return Add(Conv{{.pad_begin = pad, .pad_end = pad}, groups}, {x, Floats(filter, -scale, scale)});
}

ValueId Net::Normalize(ValueId x, int64_t channels) {
  const Dims shape = {channels, 1, 1};
  return Add(BatchNorm{}, {x, Floats(shape), Floats(shape), Floats(shape), Floats(shape, 0.5f, 2)});
}

ValueId Net::Standardize(ValueId x, const Dims& axes) {
  const Reduce mean = {Reduce::Mode::kMean, axes};
  const ValueId difference = Apply(Mode::kSub, {x, Add(mean, {x})});
  const ValueId variance = Add(mean, {Apply(Mode::kPow, {difference, Scalar(2)})});
  // A large epsilon, since dividing by a small spread would magnify the input's rounding.
  const ValueId spread = Apply(Mode::kSqrt, {Apply(Mode::kAdd, {variance, Scalar(0.25f)})});
  return Apply(Mode::kDiv, {difference, spread});
}

ValueId Net::Gelu(ValueId x, int64_t order) {
  const auto choose = [&](int64_t ways) { return std::exchange(order, order / ways) % ways; };
  const auto either_way = [&](Mode mode, ValueId a, ValueId b) {
    return choose(2) == 0 ? Apply(mode, {a, b}) : Apply(mode, {b, a});
  };
  const float root = std::numbers::sqrt2_v<float>;
  const ValueId argument = choose(2) == 0 ? Apply(Mode::kDiv, {x, Scalar(root)})
                                          : either_way(Mode::kMul, x, Scalar(1 / root));
  std::array factors = {x, either_way(Mode::kAdd, Apply(Mode::kErf, {argument}), Scalar(1)),
                        Scalar(0.5f)};
  std::ranges::rotate(factors, factors.begin() + choose(3));
  return either_way(Mode::kMul, either_way(Mode::kMul, factors[0], factors[1]), factors[2]);
}

ValueId Net::Shuffle(ValueId x, const Dims& shape, int64_t groups) {
  const ValueId grouped =
      Add(Reshape{}, {x, Ints({-1, groups, shape[1] / groups, shape[2], shape[3]})});
  return Add(Reshape{}, {Add(Transpose{{0, 2, 1, 3, 4}}, {grouped}), Add(Shape{}, {x})});
}

ValueId Net::DoubleOnHost(ValueId x) {
  return graph.Add(Custom{std::make_shared<Doubling>()}, {x}, "doubling");
}

std::vector<Tensor> Net::Run(Context& context) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorRef input = TensorRef::Of(inputs[i]);
    context.SetInput(i, &input);
  }
  context.Run();
  std::vector<Tensor> outputs;
  outputs.reserve(context.output_count());
  for (size_t i = 0; i < context.output_count(); ++i) {
    outputs.push_back(CopyToHost(context.Output(i)));
  }
  return outputs;
}

std::string Net::Mismatch(const ContextOptions& options) const {
  const std::shared_ptr<const Model> model = Load();
  Context optimized(model, options);
  Context reference(model, {.plan = {.reference = true}});
  const std::vector<Tensor> actual = Run(optimized);
  // On a device the second run records, and the third only replays.
  for (int again = 0; again < (options.device != nullptr ? 2 : 0); ++again) {
    const auto same_bits = [](const Tensor& a, const Tensor& b) {
      return Difference(a, b, 0).empty();
    };
    if (!std::ranges::equal(Run(optimized), actual, same_bits))
      return "a later run gives other bits";
  }
  const std::vector<Tensor> expected = Run(reference);
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string difference =
        Difference(actual[i], expected[i], 2e-5, std::max(LargestMagnitude(expected[i]), 1.0));
    if (!difference.empty()) return StrCat("output ", i, ": ", difference);
  }
  return {};
}

std::string Net::Kernels(const ContextOptions& options) const {
  if (std::string mismatch = Mismatch(options); !mismatch.empty()) return mismatch;
  Context context(Load(), options);
  std::vector<std::string_view> names;
  context.SetObserver([&](const Observation& seen) {
    if (seen.step.kernel) names.push_back(seen.step.op_name);
  });
  Run(context);
  return Join(names, " ");
}

}  // namespace relite::test
