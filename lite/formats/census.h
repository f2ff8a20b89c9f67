// Counts a file's operators and collects what is unsupported, so that it is reported all at once.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "lite/formats/model_file.h"

namespace relite {

class Census {
 public:
  void Count(const std::string& op) { ++operators_[op]; }
  void Refuse(const std::string& op, const std::string& reason = {}) { ++refused_[{op, reason}]; }

  // Runs `body`. A kUnsupported error from it becomes the reason to refuse `op`; any other passes
  // on, with `name` saying where in the file it arose.
  template <typename Body>
  void Attempt(const std::string& op, std::string_view name, const Body& body) {
    try {
      body();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) Rethrow(error, op, name);
      Refuse(op, error.what());
    }
  }

  void WriteTo(ModelFile& file) const;

 private:
  [[noreturn]] static void Rethrow(const Error& error, std::string_view op, std::string_view name);

  std::map<std::string, int64_t> operators_;
  std::map<std::pair<std::string, std::string>, int64_t> refused_;  // By operator and reason.
};

}  // namespace relite
