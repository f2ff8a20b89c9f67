// Counts a file's operators and collects what is unsupported, so that it is reported all at once.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "lite/formats/model_file.h"

namespace relite {

class Census {
 public:
  void Count(const std::string& op) { ++operators_[op]; }
  // Counts one more use of `op`, whatever its own count.
  void Refuse(const UnsupportedOp& op) { ++refused_[{op.name, op.reason, op.domain, op.version}]; }
  void Refuse(const std::string& op) { Refuse(UnsupportedOp{op}); }

  // Runs `body`. A kUnsupported error from it is the reason to refuse `op`; any other passes on,
  // with `name` saying where in the file it arose.
  template <typename Body>
  static std::optional<std::string> ReasonToRefuse(std::string_view op, std::string_view name,
                                                   const Body& body) {
    try {
      body();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) Rethrow(error, op, name);
      return error.what();
    }
    return std::nullopt;
  }
  template <typename Body>
  void Attempt(const std::string& op, std::string_view name, const Body& body) {
    if (const auto reason = ReasonToRefuse(op, name, body)) Refuse(UnsupportedOp{op, *reason});
  }

  void WriteTo(ModelFile& file) const;

 private:
  [[noreturn]] static void Rethrow(const Error& error, std::string_view op, std::string_view name);

  std::map<std::string, int64_t> operators_;
  // By operator, reason, domain and version.
  std::map<std::tuple<std::string, std::string, std::string, int64_t>, int64_t> refused_;
};

}  // namespace relite
