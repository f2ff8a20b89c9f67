// The one exception type. The C API turns it into a status and a message.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "dnn/core/text.h"

namespace relite {

// The numbers are those of relite_status.
enum class ErrorCode {
  kInvalidArgument = 1,
  kInvalidModel = 2,
  kUnsupported = 3,
  kIo = 4,
  kOutOfMemory = 5,
  kDevice = 6,
  kCancelled = 7,
  kCallback = 8,
  kInternal = 9,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, StrCat(parts...));
}

// The parts are formatted only on failure, but evaluated always: in a hot path, call Fail instead
// of passing a computed string.
template <typename... Parts>
void Require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    Fail(ErrorCode::kInvalidArgument, parts...);
  }
}

// Runs `body`, and puts the text that `where` returns in front of any Error's message.
template <typename Where, typename Body>
decltype(auto) InContext(const Where& where, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    Fail(error.code(), where(), ": ", error.what());
  }
}

inline int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  Require(!__builtin_add_overflow(a, b, &sum), "a size overflows: ", a, " + ", b);
  return sum;
}

inline int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  Require(!__builtin_mul_overflow(a, b, &product), "a size overflows: ", a, " * ", b);
  return product;
}

}  // namespace relite
