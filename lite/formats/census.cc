#include "lite/formats/census.h"

namespace relite {

void Census::WriteTo(ModelFile& file) const {
  file.operators = operators_;
  for (const auto& [key, count] : refused_) {
    const auto& [name, reason, domain, version] = key;
    file.unsupported.push_back({name, reason, count, domain, version});
  }
}

void Census::Rethrow(const Error& error, std::string_view op, std::string_view name) {
  if (name.empty()) Fail(error.code(), op, ": ", error.what());
  Fail(error.code(), op, " ", Quoted(name), ": ", error.what());
}

}  // namespace relite
