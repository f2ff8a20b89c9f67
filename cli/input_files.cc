#include "cli/input_files.h"

#include <unistd.h>

#include <algorithm>

#include "cli/arrays/npy.h"
#include "cli/arrays/npz.h"
#include "cli/arrays/tensor_proto.h"
#include "cli/files.h"
#include "cli/image/decode.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::optional<size_t> IndexOf(const Model& model, std::string_view name) {
  const auto port = std::ranges::find(model.inputs(), name, &Port::name);
  if (port == model.inputs().end()) return std::nullopt;
  return port - model.inputs().begin();
}

std::string NamesOf(const std::vector<NpzEntry>& entries) {
  std::vector<std::string> names(entries.size());
  std::ranges::transform(entries, names.begin(), Quoted, &NpzEntry::name);
  return Joined(names);
}

// Puts `context` in front of a failure's message.
template <typename Body>
void Within(const std::string& context, const Body& body) try {
  body();
} catch (const UsageError& error) {
  Fail<UsageError>("{}: {}", context, error.what());
} catch (const std::runtime_error& error) {
  Fail("{}: {}", context, error.what());
}

class Reader {
 public:
  explicit Reader(const Model& model) : model_(model), files_(model.inputs().size()) {}

  void Read(const Assignment& argument) {
    constexpr std::string_view kArraySeparator = ".npz:";
    path_ = argument.value;
    std::optional<std::string> array;
    if (const size_t at = path_.rfind(kArraySeparator); at != path_.npos && !Exists(path_)) {
      array = path_.substr(at + kArraySeparator.size());
      path_.resize(at + kArraySeparator.size() - 1);
    }
    const std::string bytes = ReadFile(path_);
    Within(Quoted(path_), [&] {
      if (array || IsNpz(bytes)) return ReadArchive(ListNpz(bytes), argument, array);
      ReadSingle(bytes, argument);
    });
  }

  std::vector<std::optional<InputFile>> Finish() && {
    // An array that is left over while an input has none was probably meant for it.
    if (std::ranges::any_of(files_, [](const auto& file) { return !file; })) {
      for (const auto& [path, name] : unused_)
        Within(Quoted(path), [&] { model_.FindInput(name); });
    }
    return std::move(files_);
  }

 private:
  void Give(size_t index, std::variant<Tensor, Image> contents) {
    if (files_[index])
      Fail<UsageError>("--input is given twice for {}", Quoted(model_.inputs()[index].name));
    files_[index] = InputFile{path_, std::move(contents)};
  }

  void ReadSingle(std::string_view bytes, const Assignment& argument) {
    if (bytes.empty()) Fail("the file is empty");
    if (IsNpy(bytes)) return Give(argument.Input(model_), DecodeNpy(bytes));
    if (IsPng(bytes)) return Give(argument.Input(model_), DecodePng(bytes));
    if (IsJpeg(bytes)) return Give(argument.Input(model_), DecodeJpeg(bytes));
    std::optional<NamedTensor> proto = DecodeTensorProto(bytes);
    if (!proto) Fail("the file is not .npy, .npz, PNG, JPEG or a whole ONNX tensor (.pb)");
    const bool by_own_name = !argument.named && files_.size() != 1 && !proto->name.empty();
    Give(by_own_name ? model_.FindInput(proto->name) : argument.Input(model_),
         std::move(proto->tensor));
  }

  void ReadArchive(const std::vector<NpzEntry>& entries, const Assignment& argument,
                   const std::optional<std::string>& array) {
    if (!argument.named && !array && files_.size() != 1) {
      for (const NpzEntry& entry : entries) {
        if (const auto index = IndexOf(model_, entry.name)) {
          GiveEntry(*index, entry);
        } else {
          unused_.emplace_back(path_, entry.name);
        }
      }
      return;
    }
    const size_t index = argument.Input(model_);
    if (!array && entries.size() == 1) return GiveEntry(index, entries.front());
    const std::string wanted = array.value_or(model_.inputs()[index].name);
    const auto entry = std::ranges::find(entries, wanted, &NpzEntry::name);
    if (entry == entries.end()) {
      Fail<UsageError>("no array is named {}; choose one of {} as in FILE.npz:ARRAY",
                       Quoted(wanted), NamesOf(entries));
    }
    GiveEntry(index, *entry);
  }

  void GiveEntry(size_t index, const NpzEntry& entry) {
    Within("array " + Quoted(entry.name), [&] { Give(index, DecodeNpzEntry(entry)); });
  }

  const Model& model_;
  std::vector<std::optional<InputFile>> files_;
  std::string path_;                                         // Of the file that is being read.
  std::vector<std::pair<std::string, std::string>> unused_;  // Archives and their arrays.
};

}  // namespace

Assignment::Assignment(const Model& model, std::string_view flag, const std::string& argument)
    : flag(flag), value(argument) {
  for (size_t split = argument.size(); split-- > 0;) {
    if (argument[split] != '=') continue;
    named = IndexOf(model, argument.substr(0, split));
    if (named) {
      value = argument.substr(split + 1);
      return;
    }
  }
  // What precedes the first '=' is a mistyped name, unless the argument is a path.
  const size_t split = argument.find('=');
  const std::string path = argument.substr(0, argument.rfind(':'));
  if (split != argument.npos && !Exists(argument) && !(split < path.size() && Exists(path))) {
    model.FindInput(argument.substr(0, split));
  }
}

size_t Assignment::Input(const Model& model) const {
  if (named || model.inputs().size() == 1) return named.value_or(0);
  Fail<UsageError>("{} {} needs NAME= in front, because the model has {} inputs", flag,
                   Quoted(value), model.inputs().size());
}

std::vector<std::optional<InputFile>> ReadInputFiles(const Model& model,
                                                     const std::vector<std::string>& arguments) {
  Reader reader(model);
  for (const std::string& argument : arguments) reader.Read({model, "--input", argument});
  return std::move(reader).Finish();
}

}  // namespace relite::cli
