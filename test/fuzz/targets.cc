#include "test/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <numeric>

#include "c_api/lite/pack/pack.h"
#include "cli/arrays/npy.h"
#include "cli/arrays/npz.h"
#include "cli/arrays/tensor_proto.h"
#include "cli/files.h"

namespace relite::fuzz {
namespace {

using cli::Tensor;
using Files = std::vector<std::string>;

// Larger cases reach little more code, and take much longer.
constexpr size_t kMaxSeedBytes = 100 << 10;
constexpr size_t kMaxInputElements = 1 << 16;
constexpr size_t kMemoryLimit = 16 << 20;
constexpr uint64_t kMaxLoopTrips = 100;
// In CPU time. A small model can ask for any amount of arithmetic.
constexpr std::clock_t kMaxRunTime = CLOCKS_PER_SEC / 2;

void Check(relite_status status) {
  if (status == RELITE_INTERNAL_ERROR) {
    std::fprintf(stderr, "Internal error: %s\n", relite_last_error());
    std::abort();
  }
  ThrowIfFailed(status);
}

// As Create, but an internal error is no refusal.
template <typename T, typename Function, typename... Args>
Owned<T> Checked(Function function, Args... arguments) {
  T* created = nullptr;
  Check(function(arguments..., &created));
  return Owned<T>(created);
}

template <void (*Run)(std::string_view)>
bool Accepts(std::string_view bytes) {
  try {
    Run(bytes);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

Owned<relite_options> Options(const char* best_isa = "") {
  setenv("RELITE_ISA", best_isa, 1);
  Check(relite_set_log_level(RELITE_LOG_OFF));
  Check(relite_set_memory_limit(kMemoryLimit));
  auto options = Create<relite_options>(relite_options_create);
  Check(relite_options_set_threads(options.get(), 1));
  Check(relite_options_set_loop_limit(options.get(), kMaxLoopTrips));
  return options;
}

// Small numbers, which can serve as indices and extents too. Divisors, and indices into a short
// axis, each need a range of their own.
struct Range {
  int low = 0;
  int high = 2;
};

Tensor InputFor(const DLTensor& type, Range range) {
  cli::Shape shape = type.ndim < 0 ? cli::Shape{2, 3} : cli::ShapeOf(type);
  double elements = 1;
  for (int64_t& extent : shape) {
    if (extent == cli::kFree) extent = 3;
    elements *= static_cast<double>(extent);
  }
  if (elements > kMaxInputElements) throw std::runtime_error("the input is too large");
  Tensor tensor(type.dtype, shape);
  std::vector<double> values(tensor.size());
  if (type.dtype.code == kDLBool) range = {0, 1};
  std::minstd_rand random;
  for (double& value : values) value = range.low + random() % (range.high - range.low + 1);
  tensor.Assign(values);
  return tensor;
}

void LoadAndRun(std::string_view bytes, const relite_options* options,
                const Tensor* first_input = nullptr, Range range = {}) {
  const auto model =
      Checked<relite_model>(relite_model_load_memory, bytes.data(), bytes.size(), options);
  const auto context = Checked<relite_context>(relite_context_create, model.get(), nullptr);
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < relite_model_input_count(model.get()); ++i) {
    const DLTensor* type = nullptr;
    Check(relite_model_input(model.get(), i, nullptr, &type));
    const Tensor& input =
        i == 0 && first_input ? *first_input : inputs.emplace_back(InputFor(*type, range));
    Check(relite_context_set_input(context.get(), i, &input.view()));
  }
  std::clock_t deadline = std::clock() + kMaxRunTime;
  const auto is_late = [](void* user) -> int32_t {
    return std::clock() > *static_cast<std::clock_t*>(user);
  };
  Check(relite_context_set_cancel_callback(context.get(), is_late, &deadline));
  Check(relite_context_run(context.get()));
  for (size_t i = 0; i < relite_context_output_count(context.get()); ++i) {
    const DLTensor* output = nullptr;
    Check(relite_context_output(context.get(), i, &output));
    Tensor::CopyOf(*output);  // Reads all that the output claims to have.
  }
}

// The bytes also choose the options, so that a finding needs nothing but its file.
void RunModel(std::string_view bytes) {
  const auto sum = static_cast<uint8_t>(std::accumulate(bytes.begin(), bytes.end(), int64_t{0}));
  constexpr const char* kIsas[] = {"baseline", "avx2", "avx512"};
  const auto options = Options(kIsas[sum % 3]);
  Check(relite_options_set_reference(options.get(), sum % 4 == 0));
  Check(relite_options_set_compressed_weights(options.get(), sum % 32 == 1));
  Checked<relite_test_cases>(relite_test_cases_read, bytes.data(), bytes.size());
  constexpr Range kRanges[] = {{0, 1}, {0, 2}, {0, 2}, {1, 2}, {1, 9}};
  LoadAndRun(bytes, options.get(), nullptr, kRanges[sum % 5]);
}

void RunPacked(std::string_view bytes) {
  const pack::Unpacked unpacked =
      pack::Unpack({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
  RunModel({reinterpret_cast<const char*>(unpacked.model.data()), unpacked.model.size()});
}

const std::string& SmallModel() {
  static const std::string bytes = cli::ReadFile("test/formats/onnx/network.onnx");
  return bytes;
}

// Of an archive, every array is decoded and the first is returned.
Tensor DecodeArray(std::string_view bytes) {
  if (cli::IsNpy(bytes)) return cli::DecodeNpy(bytes);
  if (cli::IsNpz(bytes)) {
    const std::vector<cli::NpzEntry> entries = cli::ListNpz(bytes);
    for (size_t i = 1; i < entries.size(); ++i) cli::DecodeNpzEntry(entries[i]);
    return cli::DecodeNpzEntry(entries.front());
  }
  std::optional<cli::NamedTensor> proto = cli::DecodeTensorProto(bytes);
  if (!proto) throw std::runtime_error("not an array");
  return std::move(proto->tensor);
}

void MutateArray(std::string& bytes, Random& random) {
  (cli::IsNpy(bytes) ? MutateDecimal : MutateEnds)(bytes, random);
}

void RunNpy(std::string_view bytes) {
  const auto options = Options();  // First, for its memory limit.
  const Tensor tensor = DecodeArray(bytes);
  tensor.Values();
  LoadAndRun(SmallModel(), options.get(), &tensor);
}

void RunTuning(std::string_view bytes) {
  static const int file = memfd_create("tuning", MFD_CLOEXEC);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  const auto options = Options();
  Check(relite_options_set_tuning(options.get(), 0, path.c_str()));
  LoadAndRun(SmallModel(), options.get());
}

Files SmallFiles(const char* folder, std::string_view extension) {
  Files files;
  for (const auto& path : FilesIn(folder, extension)) {
    if (file_size(path) <= kMaxSeedBytes) files.push_back(cli::ReadFile(path));
  }
  return files;
}

Files NpySeeds() {
  Files files = SmallFiles("test/fuzz/arrays", ".npz");
  std::ranges::move(SmallFiles("test/fuzz/arrays", ".pb"), std::back_inserter(files));
  for (const std::string type : {"<f4", ">f4", "|u1"}) {
    for (const char* order : {"False", "True"}) {
      const std::string header =
          "{'descr': '" + type + "', 'fortran_order': " + order + ", 'shape': (1, 2, 6, 6), }\n";
      const std::string length = {static_cast<char>(header.size()), 0};
      files.push_back(std::string("\x93NUMPY\1\0", 8) + length + header + std::string(288, 0));
    }
  }
  return files;
}

// Measured here, since a cache from another machine is ignored.
Files TuningSeeds() {
  const std::unique_ptr<relite_tuning, decltype(&relite_tuning_destroy)> tuning(
      [] {
        relite_tuning* created = nullptr;
        Check(relite_tuning_create(&created));
        return created;
      }(),
      relite_tuning_destroy);
  const auto options = Options();
  Check(relite_options_share_tuning(options.get(), tuning.get()));
  LoadAndRun(SmallModel(), options.get());
  return {Create<char>(relite_tuning_text, tuning.get()).get()};
}

constexpr Target kTargets[] = {
    {"mge", Accepts<RunModel>, MutateMge, [] { return SmallFiles("test/formats/mge", ".mge"); }},
    {"onnx", Accepts<RunModel>, MutateOnnx, [] { return SmallFiles("test/formats/onnx", ".onnx"); },
     CrossOnnx},
    {"packed", Accepts<RunPacked>, MutateEnds,
     [] { return SmallFiles("test/c_api/packed", ".lite"); }},
    {"npy", Accepts<RunNpy>, MutateArray, NpySeeds},
    {"tuning", Accepts<RunTuning>, MutateDecimal, TuningSeeds},
};

}  // namespace

std::span<const Target> Targets() { return kTargets; }

std::vector<std::filesystem::path> FilesIn(const std::filesystem::path& folder,
                                           std::string_view extension) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace relite::fuzz
