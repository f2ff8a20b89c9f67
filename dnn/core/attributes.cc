#include "dnn/core/attributes.h"

#include <fmt/format.h>

namespace relite {

void AttributeReader::Finish() const {
  if (unread_.empty()) return;
  Fail(ErrorCode::kInvalidArgument, "unknown attribute ", Quoted(unread_.begin()->first),
       known_.empty() ? "; there are none" : "; the attributes are ", Join(known_));
}

void AttributeReader::Read(const Attribute& attribute, Dims& field) {
  const auto* ints = std::get_if<std::vector<int64_t>>(&attribute);
  Require(ints != nullptr, "expected a list of integers");
  field = Dims(*ints);
}

void AttributeReader::Read(const Attribute& attribute, int64_t& field) {
  const auto* ints = std::get_if<std::vector<int64_t>>(&attribute);
  Require(ints != nullptr && ints->size() == 1, "expected one integer");
  field = ints->front();
}

void AttributeReader::Read(const Attribute& attribute, bool& field) {
  int64_t number = 0;
  Read(attribute, number);
  Require(number == 0 || number == 1, "expected 0 or 1, got ", number);
  field = number == 1;
}

void AttributeReader::Read(const Attribute& attribute, float& field) {
  const auto* ints = std::get_if<std::vector<int64_t>>(&attribute);
  const auto* reals = std::get_if<std::vector<double>>(&attribute);
  Require(ints ? ints->size() == 1 : reals && reals->size() == 1, "expected one number");
  field = ints ? static_cast<float>(ints->front()) : static_cast<float>(reals->front());
}

size_t AttributeReader::ReadChoice(const Attribute& attribute,
                                   std::span<const std::string_view> names) {
  const auto* name = std::get_if<std::string>(&attribute);
  const auto found = name ? std::ranges::find(names, *name) : names.end();
  Require(found != names.end(), "expected one of ", Join(names));
  return found - names.begin();
}

std::string AttributeWriter::Exactly(float value) { return fmt::format("{}", value); }

}  // namespace relite
