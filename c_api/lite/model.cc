#include "c_api/lite/model.h"

#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "c_api/lite/files.h"
#include "c_api/lite/pack/pack.h"
#include "c_api/lite/tensor.h"

namespace relite::lite {
namespace {

constexpr size_t kMostThreads = 1024;

std::vector<uint8_t> ReadFile(const std::string& path) {
  File file(path, File::Mode::kRead);
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  Require(!error, "cannot read '", path, "': it is not a regular file");
  return file.Read(size);
}

void ApplyOption(const std::string& name, int value, LiteOptions& options) {
  // The others are hints that Relite ignores.
  const std::map<std::string, int*> fields = {
      {"fake_next_exec", &options.fake_next_exec},
      {"force_output_dynamic_alloc", &options.force_output_dynamic_alloc},
  };
  if (const auto found = fields.find(name); found != fields.end()) *found->second = value;
}

void ApplyIo(const pack::IoInfo& info, std::vector<IoConfig>& list) {
  // By pack::DataType.
  constexpr LiteDataType kTypes[] = {LITE_FLOAT, LITE_HALF, LITE_INT,
                                     LITE_INT16, LITE_INT8, LITE_UINT8};
  const auto found = std::ranges::find(list, info.name, &IoConfig::name);
  IoConfig& io = found != list.end() ? *found : list.emplace_back(info.name);
  io.is_host = info.is_host.value_or(io.is_host);
  if (info.shape_only) io.type = *info.shape_only ? LITE_IO_SHAPE : LITE_IO_VALUE;
  if (info.dtype) io.layout.data_type = kTypes[static_cast<int>(*info.dtype)];
  if (!info.shape) return;
  io.layout.ndim = info.shape->size();
  std::ranges::copy(*info.shape, io.layout.shapes);
}

void ApplyInfo(const pack::Info& info, Config& config) {
  // By pack::DeviceType.
  constexpr LiteDeviceType kDevices[] = {LITE_CPU, LITE_CUDA, LITE_ATLAS, LITE_CAMBRICON, LITE_NPU};
  if (info.is_newer) Log(WARN, "the packed model's info is for a MegEngine Lite newer than 1.13");
  config.has_compression = info.has_compression.value_or(config.has_compression);
  if (info.device_type) config.device_type = kDevices[static_cast<int>(*info.device_type)];
  config.device_id = info.device_id.value_or(config.device_id);
  if (info.threads > 1) config.threads = *info.threads;
  config.inplace |= info.inplace.value_or(false);
  if (info.use_tensorrt.value_or(false)) WarnOfTensorRt();
  for (const auto& [name, value] : info.options) ApplyOption(name, value, config.options);
  for (const pack::IoInfo& input : info.inputs) ApplyIo(input, config.inputs);
  for (const pack::IoInfo& output : info.outputs) ApplyIo(output, config.outputs);
}

// Returns the plain model.
std::vector<uint8_t> Unpack(pack::Bytes file, Loaded& loaded) {
  Config& config = loaded.config;
  const Config before = config;
  pack::Unpacked unpacked = pack::Unpack(file, &config);
  ApplyInfo(unpacked.info, config);
  if (config.ignores_pack_options) {
    config.device_type = before.device_type;
    config.options = before.options;
    config.inputs = before.inputs;
    config.outputs = before.outputs;
  }
  InContext([&] { RequireValid(config); }, "the packed model's info is wrong");
  loaded.extra_info = std::move(unpacked.info.extra_info);
  return std::move(unpacked.model);
}

// ONNX names a file of weights beside the model under this key.
bool MayHaveExternalData(pack::Bytes model) {
  const std::string_view text(reinterpret_cast<const char*>(model.data()), model.size());
  return text.find("\x0a\x08location\x12") != std::string_view::npos;
}

// `source` has its bytes even if it is a file.
std::array<uint64_t, 2> DigestOf(const Source& source, const Config& config) {
  std::string origin = config.has_compression ? "compressed" : "";
  if (source.path && MayHaveExternalData(source.bytes))
    origin += std::filesystem::absolute(*source.path);
  const XXH128_hash_t hash = XXH3_128bits_withSeed(source.bytes.data(), source.bytes.size(),
                                                   XXH3_64bits(origin.data(), origin.size()));
  return {hash.low64, hash.high64};
}

Owned<relite_model> Parse(const Source& source, const Config& config) {
  const auto options = Create<relite_options>(relite_options_create);
  ThrowIfFailed(relite_options_set_compressed_weights(options.get(), config.has_compression));
  if (source.path)
    return Create<relite_model>(relite_model_load_file, source.path->c_str(), options.get());
  return Create<relite_model>(relite_model_load_memory, source.bytes.data(), source.bytes.size(),
                              options.get());
}

}  // namespace

Loaded LoadModel(const Source& source, const Config& config,
                 const std::shared_ptr<const Model>& known) {
  std::vector<uint8_t> owned = source.path ? ReadFile(*source.path) : std::vector<uint8_t>();
  Source plain = {source.path, source.path ? owned : source.bytes};
  Require(!plain.bytes.empty(), "the model is empty");
  Loaded loaded = {.config = config, .is_packed = pack::IsPacked(plain.bytes)};
  if (loaded.is_packed || !config.cipher.empty()) {
    owned =
        loaded.is_packed ? Unpack(plain.bytes, loaded) : pack::Decrypt(config.cipher, plain.bytes);
    plain = {.bytes = owned};
  }

  Model model = {.digest = DigestOf(plain, loaded.config)};
  if (known && known->digest == model.digest) {
    loaded.model = known;
    return loaded;
  }
  if (config.keeps_model_bytes) model.bytes.assign(plain.bytes.begin(), plain.bytes.end());
  // The runtime reads a plain file itself, with less memory, and finds weights that lie beside it.
  if (plain.path) owned = std::vector<uint8_t>();
  model.handle = Parse(plain, loaded.config);
  loaded.model = std::make_shared<const Model>(std::move(model));
  return loaded;
}

void WriteModel(const Model& model, const Config& config, const std::string& path) {
  Require(config.keeps_model_bytes && !model.bytes.empty(),
          "LITE_enable_global_layout_transform must come before the model's load");
  if (MayHaveExternalData(model.bytes))
    InContext([&] { Parse({.bytes = model.bytes}, config); }, "the model is not one file");
  WriteFile(path, {BytesOf(model.bytes)});
}

void RequireValid(const Config& config) {
  RequireKnownDevice(config.device_type);
  Require(config.device_id >= -1, config.device_id, " is not a device id");
  Require(config.stream_id >= 0, config.stream_id, " is not a stream id");
  Require(config.threads <= kMostThreads, "a network can have ", kMostThreads,
          " threads at most, not ", config.threads);
  for (const auto* list : {&config.inputs, &config.outputs}) {
    for (const IoConfig& io : *list) {
      Require(io.type == LITE_IO_VALUE || io.type == LITE_IO_SHAPE, "'", io.name,
              "' has an unknown io_type, ", int{io.type});
      if (list == &config.inputs && io.layout.ndim > 0)
        InContext([&] { Checked(io.layout); }, "input '", io.name, "'");
    }
  }
}

void WarnOfTensorRt() { Log(WARN, "Relite does not use TensorRT"); }

}  // namespace relite::lite
