// An operand in the form that a kernel reads: packed once if it is a constant, and otherwise into
// the workspace on every run.
#pragma once

#include <functional>

#include "dnn/core/kernel_offer.h"

namespace relite::cpu {

class Weights {
 public:
  using Pack = std::function<void(const float* source, float* packed)>;

  // What Get needs, rounded so that more workspace can follow.
  static int64_t WorkspaceBytes(const Operand& operand, int64_t floats) {
    return operand.value ? 0 : RoundUp(CheckedMul(floats, sizeof(float)), kAlignment);
  }

  // `format` names everything but the operand and the instruction set that `pack` depends on.
  // It is called as a Pack, but becomes one only if it is kept, since planning should allocate
  // little. With an `offer`, the caller packs a constant, and `format` has to be a literal.
  template <typename Function>
  Weights(const Problem& problem, int input, std::string_view format, int64_t floats, Function pack,
          KernelOffer* offer = nullptr)
      : input_(input), workspace_bytes_(WorkspaceBytes(problem.inputs[input], floats)) {
    const Tensor& constant = problem.inputs[input].value;
    if (!constant) {
      pack_ = std::move(pack);
      return;
    }
    auto pack_of = [packs = problem.handle.packs.get(), isa = problem.handle.isa, format, floats,
                    pack = std::move(pack)](const Tensor& source) {
      return packs->Get(
          source, format, CheckedMul(floats, sizeof(float)),
          [&](std::byte* packed) { pack(source.data<float>(), reinterpret_cast<float*>(packed)); },
          static_cast<int>(isa));
    };
    if (offer == nullptr) {
      packed_ = pack_of(constant);
      return;
    }
    offer->pack = std::move(pack_of);
    offer->packed_input = input;
  }

  // Uses the start of the workspace.
  const float* Get(const Args& args) const {
    if (packed_) return reinterpret_cast<const float*>(packed_.get());
    if (!pack_) return args.input(input_);
    auto* packed = reinterpret_cast<float*>(args.workspace);
    pack_(args.input(input_), packed);
    return packed;
  }

  // The workspace that Get leaves alone.
  float* RestOfWorkspace(const Args& args) const {
    return reinterpret_cast<float*>(args.workspace + workspace_bytes_);
  }

 private:
  int input_;
  int64_t workspace_bytes_;
  Buffer packed_;
  Pack pack_;
};

}  // namespace relite::cpu
