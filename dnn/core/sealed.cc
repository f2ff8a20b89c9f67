#include "dnn/core/sealed.h"

#include <new>

namespace relite {
namespace {

// Short enough for a string to hold without allocating.
Failure OutOfMemory() { return {ErrorCode::kOutOfMemory, "out of memory"}; }

}  // namespace

Failure Failure::Current() noexcept {
  try {
    try {
      throw;
    } catch (const Error& error) {
      return {error.code(), error.what()};
    } catch (const std::bad_alloc&) {
      return OutOfMemory();
    } catch (const std::length_error&) {
      return OutOfMemory();
    } catch (const std::exception& error) {
      return {ErrorCode::kInternal, error.what()};
    } catch (...) {
      return {ErrorCode::kInternal, "an unknown exception was thrown"};
    }
  } catch (...) {
    return OutOfMemory();  // Copying the message failed.
  }
}

}  // namespace relite
