#include "cli/inputs.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <random>

#include "cli/files.h"
#include "cli/image/decode.h"
#include "cli/image/to_tensor.h"
#include "cli/npy.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

// Splits [NAME=]VALUE into an input's index and the value. Names and paths may both hold '='.
std::pair<size_t, std::string> SplitAssignment(const Model& model, std::string_view flag,
                                               const std::string& argument) {
  const std::vector<Port>& ports = model.inputs();
  for (size_t split = argument.size(); split-- > 0;) {
    if (argument[split] != '=') continue;
    const auto port = std::ranges::find(ports, argument.substr(0, split), &Port::name);
    if (port != ports.end()) return {port - ports.begin(), argument.substr(split + 1)};
  }
  const size_t split = argument.find('=');
  if (split != std::string::npos && access(argument.c_str(), F_OK) != 0) {
    return {model.FindInput(argument.substr(0, split)), argument.substr(split + 1)};
  }
  if (ports.size() != 1) {
    Fail<UsageError>("{} {} needs NAME= in front, because the model has {} inputs", flag,
                     Quoted(argument), ports.size());
  }
  return {0, argument};
}

// The value, if any, that `arguments` give each input.
std::vector<std::optional<std::string>> ByInput(const Model& model, std::string_view flag,
                                                const std::vector<std::string>& arguments) {
  std::vector<std::optional<std::string>> values(model.inputs().size());
  for (const std::string& argument : arguments) {
    auto [index, value] = SplitAssignment(model, flag, argument);
    if (values[index]) {
      Fail<UsageError>("{} is given twice for {}", flag, Quoted(model.inputs()[index].name));
    }
    values[index] = std::move(value);
  }
  return values;
}

Shape ParseShape(const std::string& text) {
  Shape shape;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find(',', begin), text.size());
    int64_t extent = -1;
    if (std::from_chars(&text[begin], &text[end], extent).ptr != &text[end] || extent < 0) {
      Fail<UsageError>("--shape: expected extents as in 1,3,224,224, got {}", Quoted(text));
    }
    shape.push_back(extent);
    begin = end + 1;
  }
  return shape;
}

Shape DefaultShape(const Port& port, Missing missing) {
  Shape shape = ShapeOf(*port.type);
  if (!shape.empty() && shape.front() == kFree) shape.front() = 1;
  if (missing == Missing::kSmallestRandom) std::ranges::replace(shape, kFree, 1);
  if (port.type->ndim < 0 || std::ranges::count(shape, kFree) > 0) {
    Fail<UsageError>("input {} is {}, so it needs --shape or --input", Quoted(port.name),
                     TypeText(*port.type));
  }
  return shape;
}

Tensor RandomTensor(DLDataType dtype, const Shape& shape, std::mt19937& random) {
  Tensor tensor(dtype, shape);
  std::vector<double> values(tensor.size());
  if (IsFloat(dtype)) {
    std::normal_distribution<double> normal;
    for (double& value : values) value = normal(random);
  } else {
    // Bytes are usually pixels. Wider integers are usually indices, which must stay in range.
    const bool is_byte = dtype.bits == 8 && dtype.code != kDLBool;
    const int lowest = is_byte && dtype.code == kDLInt ? -128 : 0;
    std::uniform_int_distribution<int> uniform(lowest, lowest + (is_byte ? 255 : 1));
    for (double& value : values) value = uniform(random);
  }
  tensor.Assign(values);
  return tensor;
}

Tensor DecodeInput(std::string_view bytes, const Port& port, const std::optional<Shape>& shape,
                   const InputArguments& arguments) {
  if (IsPng(bytes) || IsJpeg(bytes)) {
    return ImageToTensor(IsPng(bytes) ? DecodePng(bytes) : DecodeJpeg(bytes), port.type->dtype,
                         shape.value_or(ShapeOf(*port.type)), arguments.mean, arguments.deviation);
  }
  if (bytes.empty()) Fail("the file is empty");
  if (!IsNpy(bytes)) Fail("the file is not .npy, PNG or JPEG");
  Tensor tensor = DecodeNpy(bytes);
  if (shape && *shape != tensor.shape()) {
    Fail("the array is {}, but --shape says {}", ShapeText(tensor.shape()), ShapeText(*shape));
  }
  return tensor;
}

}  // namespace

std::vector<Tensor> MakeInputs(const Model& model, const InputArguments& arguments,
                               Missing missing) {
  const auto files = ByInput(model, "--input", arguments.files);
  const auto shapes = ByInput(model, "--shape", arguments.shapes);
  std::mt19937 random(arguments.seed);
  bool has_image = false;
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < files.size(); ++i) {
    const Port& port = model.inputs()[i];
    const auto shape = shapes[i] ? std::optional(ParseShape(*shapes[i])) : std::nullopt;
    if (files[i]) {
      const std::string bytes = ReadFile(*files[i]);
      has_image |= !IsNpy(bytes);
      try {
        inputs.push_back(DecodeInput(bytes, port, shape, arguments));
      } catch (const std::runtime_error& error) {
        Fail("input {} from {}: {}", Quoted(port.name), Quoted(*files[i]), error.what());
      }
    } else if (missing != Missing::kError) {
      inputs.push_back(
          RandomTensor(port.type->dtype, shape ? *shape : DefaultShape(port, missing), random));
    } else {
      Fail<UsageError>("input {} ({}) is missing; add --input {}=FILE", Quoted(port.name),
                       TypeText(*port.type), Escaped(port.name));
    }
  }
  if (!has_image && !(arguments.mean.empty() && arguments.deviation.empty())) {
    Fail<UsageError>("--mean and --std apply to images, and no input is one");
  }
  return inputs;
}

}  // namespace relite::cli
