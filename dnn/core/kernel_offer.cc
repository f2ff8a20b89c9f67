#include "dnn/core/kernel_offer.h"

#include <utility>

namespace relite {
namespace {

// It names its problem, as an algorithm may prepare others for the parts of its own.
struct Invitation {
  static inline thread_local const Invitation* current = nullptr;

  ~Invitation() { current = outer; }

  const Problem* problem;
  KernelOffer* offer;
  const Invitation* outer = std::exchange(current, this);
};

}  // namespace

KernelOffer* KernelOffer::Make(const Problem& problem) {
  const Invitation* invitation = Invitation::current;
  if (invitation == nullptr || invitation->problem != &problem) return nullptr;
  invitation->offer->is_made = true;
  return invitation->offer;
}

Kernel KernelOffer::Prepare(const Algorithm& algorithm, const Problem& problem) {
  const Invitation invitation = {&problem, this};
  return algorithm.prepare(problem);
}

}  // namespace relite
