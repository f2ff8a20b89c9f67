// A function that can be called from another binary.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "dnn/core/error.h"

namespace relite {

// What went wrong, as plain data.
struct Failure {
  // Of the exception in flight.
  static Failure Current() noexcept;

  ErrorCode code;
  std::string message;
};

// The library and a plug-in each have their own C++ runtime, so no exception may pass between
// them. This catches in the binary that made the function, hands back a status, and throws an
// Error in the binary that called it.
template <typename Signature>
class Sealed;

template <typename Result, typename... Parameters>
class Sealed<Result(Parameters...)> {
 public:
  Sealed() = default;

  template <typename Function>
    requires(!std::is_same_v<Function, Sealed> &&
             std::is_invocable_r_v<Result, const Function&, Parameters...>)
  Sealed(Function function)
      : call_([function = std::move(function)](std::optional<Failure>& failure,
                                               Parameters... arguments) noexcept -> Result {
          try {
            return function(std::forward<Parameters>(arguments)...);
          } catch (...) {
            failure = Failure::Current();
            return Result();
          }
        }) {}

  explicit operator bool() const { return call_ != nullptr; }

  Result operator()(Parameters... arguments) const {
    std::optional<Failure> failure;
    if constexpr (std::is_void_v<Result>) {
      call_(failure, std::forward<Parameters>(arguments)...);
      if (failure) Fail(failure->code, failure->message);
    } else {
      Result result = call_(failure, std::forward<Parameters>(arguments)...);
      if (failure) Fail(failure->code, failure->message);
      return result;
    }
  }

 private:
  std::function<Result(std::optional<Failure>&, Parameters...)> call_;
};

}  // namespace relite
