// An operator with its parameters, whatever its type.
//
// An operator is a plain struct of parameters in dnn/ops. It has
//   kName                          its name in messages and in relite_op_create
//   kInputs                        an Arity
//   Infer(Operands)                its output type, or a vector of them. Checks the parameters and
//                                  inputs, whose ranks are known but whose extents may not be
// and where they apply
//   Reflect(visit)                 calls visit(name, field) for each parameter
//   kValueInputs                   a bit per input whose values decide an output's shape
//   kReadsOnlyShapes               true if no input's elements are read
//   kIsOpaque                      true if it must not be computed ahead of a run
//   InferUnranked(Operands)        the outputs when a rank is unknown; by default one like input 0
//   ViewOf(Operands, output, shape) makes it a view of input 0, which needs no algorithm; nullopt
//                                  if input 0's strides allow none and its row-major order is kept
//   Flops(inputs, outputs)         arithmetic operations, counted as the definition states them
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "dnn/core/attributes.h"
#include "dnn/core/operand.h"

namespace relite {

// The first `least` inputs are required and the rest optional.
struct Arity {
  static constexpr int kAny = 1 << 30;
  int least;
  int most;
};

class Op {
 public:
  template <typename Params>
    requires requires { Params::kName; }
  Op(Params params) : self_(std::make_shared<Holder<Params>>(std::move(params))) {}

  std::string_view name() const { return self_->traits.name; }
  bool is_opaque() const { return self_->traits.is_opaque; }
  bool is_view() const { return self_->traits.is_view; }
  bool reads_only_shapes() const { return self_->traits.reads_only_shapes; }
  bool IsValueInput(int index) const {
    return index < 32 && (self_->traits.value_inputs >> index & 1);
  }

  // Null if this is another operator.
  template <typename Params>
  const Params* As() const {
    return name() == Params::kName ? &Get<Params>() : nullptr;
  }
  template <typename Params>
  const Params& Get() const {
    return static_cast<const Holder<Params>&>(*self_).params;
  }

  // These four run the code of the binary that made the operator, and may throw from there. A
  // plug-in calls none of them, and uses the parameters' own functions instead.
  std::vector<TensorType> Infer(Operands inputs) const;
  // The name and every parameter, as text.
  std::string Describe() const { return StrCat(name(), self_->Parameters()); }
  std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape) const {
    return self_->ViewOf(inputs, output, shape);
  }
  double Flops(Operands inputs, Operands outputs) const { return self_->Flops(inputs, outputs); }

 private:
  struct Traits {
    std::string_view name;
    Arity inputs;
    uint32_t value_inputs = 0;
    bool is_view = false;
    bool is_opaque = false;
    bool reads_only_shapes = false;
  };

  struct Base {
    virtual ~Base() = default;
    virtual std::string Parameters() const = 0;
    virtual std::vector<TensorType> Infer(Operands inputs) const = 0;
    virtual std::vector<TensorType> InferUnranked(Operands inputs) const = 0;
    virtual std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape) const = 0;
    virtual double Flops(Operands inputs, Operands outputs) const = 0;
    Traits traits;
  };

  template <typename Params>
  struct Holder final : Base {
    static constexpr bool kIsView = requires { &Params::ViewOf; };

    explicit Holder(Params given) : params(std::move(given)) {
      traits = {.name = Params::kName, .inputs = Params::kInputs, .is_view = kIsView};
      if constexpr (requires { Params::kValueInputs; }) traits.value_inputs = Params::kValueInputs;
      traits.is_opaque = requires { Params::kIsOpaque; };
      traits.reads_only_shapes = requires { Params::kReadsOnlyShapes; };
    }
    std::string Parameters() const override {
      AttributeWriter writer;
      if constexpr (requires(Params copy) { copy.Reflect(writer); }) Params(params).Reflect(writer);
      return writer.text;
    }
    std::vector<TensorType> Infer(Operands inputs) const override { return {params.Infer(inputs)}; }
    std::vector<TensorType> InferUnranked(Operands inputs) const override {
      if constexpr (requires { &Params::InferUnranked; }) return {params.InferUnranked(inputs)};
      return {TensorType::Unranked(inputs[0].dtype)};
    }
    std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape) const override {
      if constexpr (kIsView) return params.ViewOf(inputs, output, shape);
      return std::nullopt;
    }
    double Flops(Operands inputs, Operands outputs) const override {
      if constexpr (requires { &Params::Flops; }) return params.Flops(inputs, outputs);
      return 0;
    }

    Params params;
  };

  std::shared_ptr<const Base> self_;
};

// The operators that can be made by name, sorted.
std::vector<std::string_view> OpNames();
Op MakeOp(std::string_view name, const Attributes& attributes);

void AddOpFactory(std::string_view name, Op (*make)(AttributeReader&));

// A global of this type lets MakeOp build the listed operators.
template <typename... Ops>
struct RegisterOps {
  RegisterOps() { (AddOpFactory(Ops::kName, Make<Ops>), ...); }

  template <typename Params>
  static Op Make(AttributeReader& reader) {
    Params params;
    if constexpr (requires { params.Reflect(reader); }) params.Reflect(reader);
    return params;
  }
};

}  // namespace relite
