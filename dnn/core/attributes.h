// An operator's parameters by name, for callers that have no C++ types.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "dnn/core/dims.h"

namespace relite {

using Attribute = std::variant<std::vector<int64_t>, std::vector<double>, std::string>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

// Fills the fields that an operator's Reflect lists. Fields that are not named keep their defaults.
class AttributeReader {
 public:
  explicit AttributeReader(Attributes attributes) : unread_(std::move(attributes)) {}

  template <typename Field>
  void operator()(std::string_view name, Field& field) {
    known_.push_back(name);
    const auto found = unread_.find(name);
    if (found == unread_.end()) return;
    InContext([&] { return StrCat("attribute ", Quoted(name)); },
              [&] { Read(found->second, field); });
    unread_.erase(found);
  }

  // Fails if an attribute matched no field.
  void Finish() const;

 private:
  static void Read(const Attribute& attribute, Dims& field);
  static void Read(const Attribute& attribute, int64_t& field);
  static void Read(const Attribute& attribute, bool& field);
  static void Read(const Attribute& attribute, float& field);
  static size_t ReadChoice(const Attribute& attribute, std::span<const std::string_view> names);

  template <typename Enum>
    requires std::is_enum_v<Enum>
  static void Read(const Attribute& attribute, Enum& field) {
    field = static_cast<Enum>(ReadChoice(attribute, EnumNames(field)));
  }

  Attributes unread_;
  std::vector<std::string_view> known_;
};

// Lists the same fields as " name=value". Different values have different texts.
struct AttributeWriter {
  static std::string Exactly(float value);

  template <typename Field>
  void operator()(std::string_view name, const Field& field) {
    if constexpr (std::is_enum_v<Field>) {
      text += StrCat(" ", name, "=", EnumNames(field)[static_cast<size_t>(field)]);
    } else if constexpr (std::is_same_v<Field, float>) {
      text += StrCat(" ", name, "=", Exactly(field));
    } else {
      text += StrCat(" ", name, "=", field);
    }
  }

  std::string text;
};

}  // namespace relite
