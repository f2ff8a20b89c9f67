#include "dnn/ops/bookkeeping.h"

#include <chrono>
#include <cstring>
#include <limits>
#include <thread>

#include "dnn/naive/copy.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

void PassOn(const Call& call) {
  CopyStrided(call.inputs[0], call.args.input<std::byte>(0), call.inputs[0].strides,
              call.args.output<std::byte>(), call.outputs[0].strides);
}

Tensor RowMajorCopy(const Call& call) {
  const Operand& x = call.inputs[0];
  const Tensor copy(x.type());
  CopyStrided(x, call.args.input<std::byte>(0), x.strides, copy.data(), RowMajorStrides(x.shape));
  return copy;
}

void RunAssert(const Call& call) {
  Require(call.Read<int64_t>(1).front() != 0, call.op.Get<Assert>().failure);
  PassOn(call);
}

void RunReadState(const Call& call) {
  const States* states = StateScope::Current();
  const StateKey* key = call.op.Get<ReadState>().key.get();
  if (states == nullptr || !states->contains(key)) return PassOn(call);
  const Tensor& state = states->at(key);
  const Operand& y = call.outputs[0];
  Require(state.type() == y.type(), "the state is ", state.type(), ", not ", y.type());
  CopyStrided(y, state.data(), RowMajorStrides(y.shape), call.args.output<std::byte>(), y.strides);
}

void RunWriteState(const Call& call) {
  PassOn(call);
  if (States* states = StateScope::Current())
    (*states)[call.op.Get<WriteState>().key.get()] = RowMajorCopy(call);
}

void RunAddUpdate(const Call& call) {
  const auto& op = call.op.Get<AddUpdate>();
  VisitWide(call.outputs[0].dtype, [&]<typename T>(T) {
    using Signed = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
    const auto wide = [](float factor) { return static_cast<T>(static_cast<Signed>(factor)); };
    std::vector<T> x = call.Read<T>(0);
    const std::vector<T> delta = call.Read<T>(1, call.outputs[0].shape);
    for (size_t i = 0; i < x.size(); ++i) {
      x[i] = Add(Add(Mul(wide(op.alpha), x[i]), Mul(wide(op.beta), delta[i])), wide(op.bias));
    }
    call.Write(x);
  });
}

void RunChecksum(const Call& call) {
  const Tensor x = RowMajorCopy(call);
  const int64_t size = x.type().bytes();
  const auto word_at = [&](int64_t offset) {
    uint32_t word = 0;
    std::memcpy(&word, x.data() + offset, std::min<int64_t>(size, 4));
    return word;
  };
  uint32_t sum = 0;
  for (int64_t i = 0; i < size / 4; ++i) sum += word_at(4 * i) * static_cast<uint32_t>(i + 1);
  call.Write(std::vector<int64_t>{sum, word_at(std::max<int64_t>(size - 4, 0))});
}

void RunCheckNonFinite(const Call& call) {
  const double scale = call.op.Get<CheckNonFinite>().scale;
  const int count = call.inputs.size();
  std::vector<int64_t> found = {0};
  for (int i = 0; i < count; ++i) {
    std::vector<double> x = call.Read<double>(i);
    for (double& value : x) {
      if (std::isfinite(value)) {
        value *= scale;
      } else {
        found[0] = 1;
      }
    }
    Store(x, call.outputs[i], call.args.output<void>(i));
  }
  Store(found, call.outputs[count], call.args.output<void>(count));
}

void RunMaxDifference(const Call& call) {
  const std::vector<double> x = call.Read<double>(0), y = call.Read<double>(1);
  double largest = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const double scale = std::max(std::min(std::abs(x[i]), std::abs(y[i])), 1.0);
    largest = std::isfinite(x[i]) && std::isfinite(y[i])
                  ? std::max(largest, std::abs(x[i] - y[i]) / scale)
                  : std::numeric_limits<double>::infinity();
  }
  call.Write(std::vector{largest});
}

void RunPackTensors(const Call& call) {
  const std::vector<int64_t> bounds = call.inputs[0].value.ToInts();
  VisitWide(call.outputs[0].dtype, [&]<typename T>(T) {
    std::vector<T> y(call.outputs[0].count());
    for (int i = 1; i < call.inputs.size(); ++i) {
      std::ranges::copy(call.Read<T>(i), y.begin() + bounds[2 * i - 2]);
    }
    call.Write(y);
  });
}

void RunSleep(const Call& call) {
  using Seconds = std::chrono::duration<double>;
  constexpr Seconds kLongestNap(0.01);
  for (Seconds left(call.op.Get<Sleep>().seconds); left.count() > 0; left -= kLongestNap) {
    Checkpoint();
    std::this_thread::sleep_for(std::min(left, kLongestNap));
  }
  PassOn(call);
}

const Register<Assert> kAssert(Reference<RunAssert>());
const Register<ReadState> kReadState(Reference<RunReadState>());
const Register<WriteState> kWriteState(Reference<RunWriteState>());
const Register<AddUpdate> kAddUpdate(Reference<RunAddUpdate>());
const Register<Checksum> kChecksum(Reference<RunChecksum>());
const Register<CheckNonFinite> kCheckNonFinite(Reference<RunCheckNonFinite>());
const Register<MaxDifference> kMaxDifference(Reference<RunMaxDifference>());
const Register<PackTensors> kPackTensors(Reference<RunPackTensors>());
const Register<Sleep> kSleep(Reference<RunSleep>());

}  // namespace
}  // namespace relite::naive
