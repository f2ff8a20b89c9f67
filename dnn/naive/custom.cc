// The caller's code is the only definition of a custom operator, and so its reference.
#include "dnn/ops/custom.h"

#include "dnn/core/float_mode.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

void Run(const Call& call) {
  const auto& op = call.op.Get<Custom>();
  const FloatMode mode(FloatMode::kStandard);  // The caller's code may need denormals.
  op.kernel->Run(op.attributes, call.inputs, call.outputs, call.args.data);
}

const Register<Custom> kCustom({
    .name = "callback",
    .attributes = kReproducible | kNaive,
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .prepare = [](const Problem& problem) { return PrepareReference(problem, Run); },
});

}  // namespace
}  // namespace relite::naive
