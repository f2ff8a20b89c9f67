#include "cli/inputs.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <random>

#include "cli/input_files.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

// It may be in brackets and have spaces, as Relite and NumPy print it.
Shape ParseShape(std::string_view text) {
  std::string_view rest = Trimmed(text);
  if ((rest.starts_with('[') && rest.ends_with(']')) ||
      (rest.starts_with('(') && rest.ends_with(')'))) {
    rest = rest.substr(1, rest.size() - 2);
  }
  Shape shape;
  while (!rest.empty()) {
    const size_t comma = std::min(rest.find(','), rest.size());
    const std::string_view number = Trimmed(rest.substr(0, comma));
    int64_t extent = -1;
    if (std::from_chars(number.begin(), number.end(), extent).ptr != number.end() || extent < 0) {
      Fail<UsageError>("--shape: expected extents as in 1,3,224,224, got {}", Quoted(text));
    }
    shape.push_back(extent);
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return shape;
}

std::vector<std::optional<Shape>> ShapesByInput(const Model& model,
                                                const std::vector<std::string>& arguments) {
  std::vector<std::optional<Shape>> shapes(model.inputs().size());
  for (const std::string& argument : arguments) {
    const Assignment assignment(model, "--shape", argument);
    const size_t index = assignment.Input(model);
    if (shapes[index])
      Fail<UsageError>("--shape is given twice for {}", Quoted(model.inputs()[index].name));
    shapes[index] = ParseShape(assignment.value);
  }
  return shapes;
}

Shape DefaultShape(const Port& port, Missing missing) {
  Shape shape = ShapeOf(*port.type);
  if (!shape.empty() && shape.front() == kFree) shape.front() = 1;
  if (missing == Missing::kSmallestRandom) std::ranges::replace(shape, kFree, 1);
  if (port.type->ndim < 0 || std::ranges::count(shape, kFree) > 0) {
    Fail<UsageError>("input {0} is {1}, so it needs --shape {2}=A,B,... or --input {2}=FILE",
                     Quoted(port.name), TypeText(*port.type), Escaped(port.name));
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

Tensor ToInput(InputFile file, const Port& port, const std::optional<Shape>& shape,
               const InputArguments& arguments) try {
  const DLDataType dtype = port.type->dtype;
  if (const auto* image = std::get_if<Image>(&file.contents)) {
    return ImageToTensor(*image, dtype, shape.value_or(ShapeOf(*port.type)), arguments.image);
  }
  Tensor& array = std::get<Tensor>(file.contents);
  if (shape && *shape != array.shape()) {
    Fail("the array is {}, but --shape says {}", ShapeText(array.shape()), ShapeText(*shape));
  }
  if (DTypeName(array.dtype()) == DTypeName(dtype)) return std::move(array);
  if (arguments.cast) return array.Cast(dtype);
  Fail("the array is {}, but the model takes {}; --cast converts it", DTypeName(array.dtype()),
       DTypeName(dtype));
} catch (const std::runtime_error& error) {
  Fail("input {} from {}: {}", Quoted(port.name), Quoted(file.path), error.what());
}

void RequireEveryInput(const Model& model, const std::vector<std::optional<InputFile>>& files) {
  std::vector<std::string> missing;
  std::string name;
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i]) continue;
    name = model.inputs()[i].name;
    missing.push_back(Format("{} ({})", Quoted(name), TypeText(*model.inputs()[i].type)));
  }
  if (missing.empty()) return;
  if (missing.size() == 1)
    Fail<UsageError>("input {} is missing; add --input {}=FILE", missing.front(), Escaped(name));
  Fail<UsageError>("inputs {} are missing; add --input NAME=FILE for each, or --input FILE.npz",
                   Joined(missing));
}

}  // namespace

std::vector<Tensor> MakeInputs(const Model& model, const InputArguments& arguments,
                               Missing missing) {
  const auto shapes = ShapesByInput(model, arguments.shapes);
  auto files = ReadInputFiles(model, arguments.files);
  if (missing == Missing::kError) RequireEveryInput(model, files);
  const auto is_image = [](const auto& file) {
    return file && std::holds_alternative<Image>(file->contents);
  };
  if (arguments.image != ImageOptions() && std::ranges::none_of(files, is_image)) {
    Fail<UsageError>(
        "--resize, --filter, --bgr, --scale, --mean and --std apply to images, and no input is "
        "one");
  }

  std::mt19937 random(arguments.seed);
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < files.size(); ++i) {
    const Port& port = model.inputs()[i];
    inputs.push_back(files[i] ? ToInput(std::move(*files[i]), port, shapes[i], arguments)
                              : RandomTensor(port.type->dtype,
                                             shapes[i] ? *shapes[i] : DefaultShape(port, missing),
                                             random));
  }
  return inputs;
}

}  // namespace relite::cli
