#include "lite/formats/model_file.h"

#include "lite/formats/mge/reader.h"
#include "lite/formats/onnx/reader.h"
#include "lite/formats/other_files.h"
#include "lite/formats/read_file.h"

namespace relite {
namespace {

// The checks of the graph and its operators blame their caller. Here the file is at fault.
template <typename Read>
auto BlamingTheFile(std::string_view format, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument) throw;
    Fail(ErrorCode::kInvalidModel, "the ", format, " model is invalid or damaged: ", error.what());
  }
}

std::string Describe(const UnsupportedOp& op) {
  std::string text = StrCat(Quoted(op.name), " x", op.count);
  if (!op.reason.empty()) text += StrCat(" (", op.reason, ")");
  if (!op.domain.empty()) text += StrCat(" from ", Quoted(op.domain), " opset ", op.version);
  return text;
}

ModelFile ReadAnyFormat(Bytes bytes, const ReadOptions& options,
                        const std::filesystem::path* folder) {
  if (bytes.empty()) Fail(ErrorCode::kInvalidModel, "the model is empty (0 bytes)");
  // A v2 file starts with its length, which can look like another file's signature.
  if (mge::HasSignature(bytes)) {
    return BlamingTheFile("MegEngine", [&] { return mge::Read(bytes, options); });
  }
  RefuseOtherFiles(bytes);
  // ONNX has no signature, so it comes last.
  if (onnx::MayBeModel(bytes)) {
    return BlamingTheFile("ONNX", [&] { return onnx::Read(bytes, options, folder); });
  }
  if (bytes.size() < mge::kSignatureSize) {
    Fail(ErrorCode::kInvalidModel, "the file is truncated or not a model: its size is only ",
         bytes.size());
  }
  Fail(ErrorCode::kInvalidModel, "this is not a MegEngine (.mge) or ONNX model; it starts with ",
       Quoted(AsText(bytes).substr(0, mge::kSignatureSize)));
}

Bytes ContentsOf(LoadingFile& file) {
  const Bytes head = file.Head(mge::kSignatureSize);
  if (!mge::HasSignature(head) && onnx::MayBeModel(head)) onnx::SetRawDataAside(file);
  return file.Head(file.size());
}

}  // namespace

ModelFile ReadModel(std::span<const std::byte> bytes, const ReadOptions& options) {
  return ReadAnyFormat(bytes, options, nullptr);
}

ModelFile ReadModelFile(const std::filesystem::path& path, const ReadOptions& options) {
  // Of the path as given: in a model cache, the link's target has no neighbours of the right name.
  const std::filesystem::path folder = path.parent_path();
  return InContext([&] { return Quoted(path.native()); },
                   [&] {
                     LoadingFile file(path);
                     return ReadAnyFormat(ContentsOf(file), options, &folder);
                   });
}

std::vector<TestCase> ReadTestCases(std::span<const std::byte> bytes) {
  if (!mge::HasSignature(bytes)) return {};
  return BlamingTheFile("MegEngine", [&] { return mge::ReadTestCases(bytes); });
}

void RequireSupported(const ModelFile& file) {
  if (file.unsupported.empty()) return;
  std::vector<std::string> entries(file.unsupported.size());
  std::ranges::transform(file.unsupported, entries.begin(), Describe);
  Fail(ErrorCode::kUnsupported, "the model (", file.format,
       ") has unsupported operators: ", Join(entries, "; "));
}

}  // namespace relite
