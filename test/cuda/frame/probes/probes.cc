#include "dnn/cuda/launch.h"
#include "dnn/cuda/requirements.h"
#include "dnn/ops/elemwise.h"
#include "test/cuda/frame/probes/probes_kernel.h"

namespace relite::cuda {
namespace {

std::string LoadProbe() {
  if (std::getenv("RELITE_PROBE_IS_MISSING")) Fail(ErrorCode::kDevice, "libprobe is missing");
  return "probe 1.0";
}
const bool kRequired = (AddRequirement(LoadProbe), true);

Kernel Prepare(const Problem& problem) {
  const auto mistake = static_cast<Mistake>(problem.op.Get<Elemwise>().activation.alpha);
  if (mistake == Mistake::kRefuses) Fail(ErrorCode::kUnsupported, "refused");
  return [mistake, count = problem.outputs[0].count()](const Args& args) {
    static constexpr float kOnHost = 0;
    const StreamState& state = StateOf(args.handle);
    const Relay body = {mistake == Mistake::kPassesHostPointer ? &kOnHost : args.input(0),
                        args.output(), count, state.fault, mistake};
    const Grid grid = {.x = CeilDiv(count, Relay::kMostThreads),
                       .threads = Relay::kMostThreads + (mistake == Mistake::kAsksForLargeBlock)};
    if (mistake == Mistake::kSkipsLimitCheck)
      Check(Enqueue(body, {.y = 65536}, state.queue), "a launch");
    Launch(args, grid, body);
  };
}

const Register<Elemwise> kRelay({
    .name = "relay",
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cuda
