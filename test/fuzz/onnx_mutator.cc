// Edits an ONNX model as a tree of Protocol Buffers fields.
#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "test/fuzz/mutators.h"

namespace relite::fuzz {
namespace {

enum class Message {
  kNone,
  kModel,
  kOpset,
  kFunction,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kSparse,
  kPort,
  kType,
  kTensorType,
  kShape,
  kExtent
};
enum Wire { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };

// The fields that hold messages, by their numbers in onnx.proto.
Message MessageIn(Message parent, uint64_t number) {
  using enum Message;
  constexpr struct {
    Message parent;
    uint64_t number;
    Message child;
  } kNesting[] = {{kModel, 7, kGraph},      {kModel, 8, kOpset},      {kModel, 25, kFunction},
                  {kFunction, 7, kNode},    {kGraph, 1, kNode},       {kGraph, 5, kTensor},
                  {kGraph, 11, kPort},      {kGraph, 12, kPort},      {kGraph, 15, kSparse},
                  {kSparse, 1, kTensor},    {kSparse, 2, kTensor},    {kNode, 5, kAttribute},
                  {kAttribute, 5, kTensor}, {kAttribute, 6, kGraph},  {kPort, 2, kType},
                  {kType, 1, kTensorType},  {kTensorType, 2, kShape}, {kShape, 1, kExtent}};
  for (const auto& row : kNesting) {
    if (row.parent == parent && row.number == number) return row.child;
  }
  return kNone;
}

struct Field {
  uint64_t number = 0;
  uint64_t wire = kSized;
  Message message = Message::kNone;  // If there is one, it is in `fields`.
  uint64_t integer = 0;
  std::string bytes;
  std::vector<Field> fields;
};

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7Fu} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

void PutVarint(uint64_t value, std::string& bytes) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

void Parse(std::string_view bytes, Field& parent, int depth) {
  while (!bytes.empty()) {
    const uint64_t tag = TakeVarint(bytes);
    Field& field = parent.fields.emplace_back(Field{tag >> 3, tag & 7});
    if (field.wire == kVarint) {
      field.integer = TakeVarint(bytes);
      continue;
    }
    const uint64_t size = field.wire == kSized ? TakeVarint(bytes) : field.wire == kFixed64 ? 8 : 4;
    const std::string_view contents = bytes.substr(0, size);
    bytes.remove_prefix(contents.size());
    if (field.wire == kSized && depth < 32) field.message = MessageIn(parent.message, field.number);
    if (field.message == Message::kNone) {
      field.bytes = contents;
    } else {
      Parse(contents, field, depth + 1);
    }
  }
}

std::string Serialize(const Field& parent) {
  std::string bytes;
  for (const Field& field : parent.fields) {
    PutVarint(field.number << 3 | field.wire, bytes);
    const std::string contents = field.message == Message::kNone ? field.bytes : Serialize(field);
    if (field.wire == kVarint) PutVarint(field.integer, bytes);
    if (field.wire == kSized) PutVarint(contents.size(), bytes);
    bytes += contents;
  }
  return bytes;
}

struct Site {
  Field* parent;
  size_t index;
  Field& field() const { return parent->fields[index]; }
};

// How often a field is chosen. Parameters and shapes come first, and most names never.
int Weight(Message parent, const Field& field) {
  const uint64_t number = field.number;
  switch (parent) {
    case Message::kAttribute:
      return number == 1 || number == 20 ? 0 : 6;
    case Message::kTensor:
      return number == 8 ? 0 : number == 9 ? 6 : 2;
    case Message::kExtent:
      return 4;
    case Message::kNode:
      return number == 1 || number == 2 || number == 5;
    case Message::kShape:
    case Message::kTensorType:
      return 1;
    case Message::kOpset:
      return number == 2;
    default:
      return 0;
  }
}

void ListSites(Field& parent, std::vector<Site>& sites) {
  for (size_t i = 0; i < parent.fields.size(); ++i) {
    sites.insert(sites.end(), Weight(parent.message, parent.fields[i]), {&parent, i});
    ListSites(parent.fields[i], sites);
  }
}

uint64_t IntegerIn(const Field& parent, uint64_t number) {
  for (const Field& field : parent.fields) {
    if (field.number == number) return field.integer;
  }
  return 0;
}

bool IsExtent(const Site& site) {
  const Message parent = site.parent->message;
  return (parent == Message::kTensor || parent == Message::kExtent) && site.field().number == 1;
}

bool IsElementType(const Site& site) {
  const Message parent = site.parent->message;
  const uint64_t number = site.field().number;
  return (parent == Message::kTensor && number == 2) ||
         (parent == Message::kTensorType && number == 1);
}

// By the element type's number in onnx.proto.
constexpr uint64_t kElementBits[] = {8,  32,  8,  8, 16, 16, 32, 64, 8, 8, 16, 64, 32, 64,
                                     64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};

// Gives each weight as much data as its shape and type take.
void FitData(Field& parent) {
  constexpr double kMaxBytes = 1 << 16;
  double bits = kElementBits[IntegerIn(parent, 2) % std::size(kElementBits)];
  for (Field& field : parent.fields) {
    FitData(field);
    if (field.number == 1) bits *= static_cast<double>(field.integer);
  }
  if (parent.message != Message::kTensor || !(bits <= 8 * kMaxBytes)) return;
  for (Field& field : parent.fields) {
    if (field.number != 9) continue;
    const size_t old = field.bytes.size();
    field.bytes.resize((static_cast<size_t>(bits) + 7) / 8);
    for (size_t i = old; i < field.bytes.size(); ++i) field.bytes[i] = field.bytes[i - old];
  }
}

// Operands stay in agreement if all equal extents, or types, change together.
void Replace(const Site& site, uint64_t value, bool (*is_alike)(const Site&),
             const std::vector<Site>& sites, Random& random) {
  const uint64_t old = std::exchange(site.field().integer, value);
  if (random() % 3 == 0) return;
  for (const Site& other : sites) {
    if (is_alike(other) && other.field().integer == old) other.field().integer = value;
  }
}

void MutateValue(const Site& site, const std::vector<Site>& sites, Random& random) {
  constexpr uint64_t kFloat = 1, kInt64 = 7;  // Element types.
  Field& field = site.field();
  const bool in_tensor = site.parent->message == Message::kTensor;
  if (IsExtent(site) && random() % 4 != 0) {
    Replace(site, random() % (random() % 2 == 0 ? 4 : 70), IsExtent, sites, random);
  } else if (IsExtent(site) && random() % 2 == 0) {
    Replace(site, OddInteger(static_cast<int64_t>(field.integer), random), IsExtent, sites, random);
  } else if (IsElementType(site)) {
    Replace(site, random() % std::size(kElementBits), IsElementType, sites, random);
  } else if (field.wire == kVarint) {
    field.integer = OddInteger(static_cast<int64_t>(field.integer), random);
  } else if (in_tensor || field.wire != kSized) {
    const uint64_t type = in_tensor ? IntegerIn(*site.parent, 2) : kFloat;
    MutateElement(field.bytes.data(), field.bytes.size(), type == kInt64 ? 8 : 4, type == kFloat,
                  random);
  } else {
    // Another operand, or another mode.
    for (int attempt = 0; attempt < 32; ++attempt) {
      const Site& other = Pick(sites, random);
      if (other.parent->message != site.parent->message || other.field().bytes.empty()) continue;
      field.bytes = other.field().bytes;
      break;
    }
  }
}

Field ParseModel(std::string_view bytes) {
  Field model = {.message = Message::kModel};
  Parse(bytes, model, 0);
  return model;
}

void ListNodes(Field& parent, std::vector<Field*>& nodes) {
  if (parent.message == Message::kNode) nodes.push_back(&parent);
  for (Field& field : parent.fields) ListNodes(field, nodes);
}

}  // namespace

void MutateOnnx(std::string& bytes, Random& random) {
  Field model = ParseModel(bytes);
  std::vector<Site> sites;
  ListSites(model, sites);
  if (sites.empty()) return;
  const Site& site = Pick(sites, random);
  std::vector<Field>& fields = site.parent->fields;
  const uint64_t change = random() % (site.field().message == Message::kNone ? 16 : 2);
  if (change == 0) {
    fields.erase(fields.begin() + site.index);
  } else if (change == 1) {
    fields.insert(fields.begin() + site.index, Field(site.field()));
  } else {
    MutateValue(site, sites, random);
  }
  if (random() % 16 != 0) FitData(model);
  bytes = Serialize(model);
}

void CrossOnnx(std::string& bytes, std::string_view donor_bytes, Random& random) {
  Field model = ParseModel(bytes);
  Field donor = ParseModel(donor_bytes);
  std::vector<Field*> nodes;
  std::vector<Field*> donor_nodes;
  ListNodes(model, nodes);
  ListNodes(donor, donor_nodes);
  if (nodes.empty() || donor_nodes.empty()) return;
  // Its type, attributes and domain.
  const auto is_operator = [](const Field& field) {
    return field.number == 4 || field.number == 5 || field.number == 7;
  };
  std::vector<Field>& fields = Pick(nodes, random)->fields;
  std::erase_if(fields, is_operator);
  std::ranges::copy_if(Pick(donor_nodes, random)->fields, std::back_inserter(fields), is_operator);
  bytes = Serialize(model);
}

}  // namespace relite::fuzz
