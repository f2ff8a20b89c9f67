#include "c_api/relite/boundary.h"
#include "c_api/relite/handles.h"

using namespace relite;

namespace {

void Set(relite_attributes* attributes, const char* name, Attribute value) {
  Need(attributes, "attributes")
      .values.insert_or_assign(std::string(NeedText(name, "name")), std::move(value));
}

template <typename T>
relite_status SetList(relite_attributes* attributes, const char* name, const T* values,
                      size_t count) {
  return Guard([&] {
    const std::span<const T> list = NeedList(values, count, "values");
    Set(attributes, name, std::vector<T>(list.begin(), list.end()));
  });
}

template <typename T>
const T& Get(const relite_attributes* attributes, const char* name, const char* kind) {
  const Attributes& all = Need(attributes, "attributes").values;
  const auto found = all.find(NeedText(name, "name"));
  const T* value = found != all.end() ? std::get_if<T>(&found->second) : nullptr;
  if (value == nullptr)
    Fail(ErrorCode::kInvalidArgument, "there is no ", kind, " attribute named ", Quoted(name));
  return *value;
}

template <typename T>
relite_status GetList(const relite_attributes* attributes, const char* name, const char* kind,
                      const T** values, size_t* count) {
  return Guard([&] {
    const auto& list = Get<std::vector<T>>(attributes, name, kind);
    size_t& size = Need(count, "count");
    Need(values, "values") = list.data();
    size = list.size();
  });
}

relite_attribute_kind KindOf(const Attribute& value) {
  if (std::holds_alternative<std::vector<int64_t>>(value)) return RELITE_ATTRIBUTE_INTS;
  if (std::holds_alternative<std::vector<double>>(value)) return RELITE_ATTRIBUTE_FLOATS;
  return RELITE_ATTRIBUTE_STRING;
}

}  // namespace

relite_status relite_attributes_create(relite_attributes** attributes) {
  return Guard([&] {
    auto& out = Need(attributes, "attributes");
    out = new relite_attributes;
  });
}

void relite_attributes_destroy(relite_attributes* attributes) { delete attributes; }

relite_status relite_attributes_set_ints(relite_attributes* attributes, const char* name,
                                         const int64_t* values, size_t count) {
  return SetList(attributes, name, values, count);
}

relite_status relite_attributes_set_floats(relite_attributes* attributes, const char* name,
                                           const double* values, size_t count) {
  return SetList(attributes, name, values, count);
}

relite_status relite_attributes_set_string(relite_attributes* attributes, const char* name,
                                           const char* value) {
  return Guard([&] { Set(attributes, name, std::string(NeedText(value, "value"))); });
}

size_t relite_attributes_count(const relite_attributes* attributes) {
  return attributes != nullptr ? attributes->values.size() : 0;
}

relite_status relite_attributes_name(const relite_attributes* attributes, size_t index,
                                     const char** name, relite_attribute_kind* kind) {
  return Guard([&] {
    const Attributes& all = Need(attributes, "attributes").values;
    Require(index < all.size(), "there is no attribute ", index, "; the count is ", all.size());
    const auto& [key, value] = *std::next(all.begin(), static_cast<ptrdiff_t>(index));
    Report(name, key.c_str());
    Report(kind, KindOf(value));
  });
}

relite_status relite_attributes_get_ints(const relite_attributes* attributes, const char* name,
                                         const int64_t** values, size_t* count) {
  return GetList(attributes, name, "integer", values, count);
}

relite_status relite_attributes_get_floats(const relite_attributes* attributes, const char* name,
                                           const double** values, size_t* count) {
  return GetList(attributes, name, "float", values, count);
}

relite_status relite_attributes_get_string(const relite_attributes* attributes, const char* name,
                                           const char** value) {
  return Guard(
      [&] { Need(value, "value") = Get<std::string>(attributes, name, "string").c_str(); });
}
