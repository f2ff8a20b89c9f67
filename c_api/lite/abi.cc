// Everything that depends on the size of LiteConfig. This file is compiled with and without
// LITE_ABI_1_8, and no other may use that struct.

#include "c_api/lite/abi.h"

#include <lite-c/global_c.h>

#include "c_api/lite/network.h"
#include "c_api/lite/pack/pack.h"

namespace relite::lite {
namespace {

#ifdef LITE_ABI_1_8
static_assert(sizeof(LiteConfig) == 104);
constexpr int kVersion[] = {1, 8, 2};
#else
static_assert(sizeof(LiteConfig) == 120);
constexpr int kVersion[] = {1, 13, 0};
#endif

std::string TextOrEmpty(const char* text) { return text != nullptr ? text : ""; }

std::vector<IoConfig> ReadList(const LiteIO* ios, size_t count, const char* name) {
  std::vector<IoConfig> list;
  for (const LiteIO& io : NeedList(ios, count, name)) {
    Require(io.name != nullptr, "a name in `", name, "` is null");
    list.push_back({io.name, io.is_host != 0, io.io_type, io.config_layout});
  }
  return list;
}

// `base` with what the structs say. They may point into it.
Config Read(const LiteConfig& given, const LiteNetworkIO& io = {}, const Config& base = {}) {
  Require(given.backend == LITE_DEFAULT, int{given.backend}, " is not a LiteBackend");
  Config config = base;
  config.has_compression = given.has_compression != 0;
  config.device_type = given.device_type;
  config.device_id = given.device_id;
  config.cipher = TextOrEmpty(given.bare_model_cryption_name);
  config.options = given.options;
#ifndef LITE_ABI_1_8
  config.discrete_input = TextOrEmpty(given.discrete_input_name);
#endif
  config.inputs = ReadList(io.inputs, io.input_size, "inputs");
  config.outputs = ReadList(io.outputs, io.output_size, "outputs");
  return config;
}

std::vector<LiteIO> ToC(const std::vector<IoConfig>& list) {
  std::vector<LiteIO> ios;
  ios.reserve(list.size());
  for (const IoConfig& io : list) ios.push_back(io.ToC());
  return ios;
}

void CallParser(LiteParseInfoFunc parse, pack::Bytes info, const std::string& model_name,
                Config& config) {
  LiteConfig settings = {.has_compression = config.has_compression,
                         .device_id = config.device_id,
                         .device_type = config.device_type,
                         .bare_model_cryption_name = config.cipher.c_str(),
                         .options = config.options};
#ifndef LITE_ABI_1_8
  settings.discrete_input_name = config.discrete_input.c_str();
#endif
  std::vector<LiteIO> inputs = ToC(config.inputs);
  std::vector<LiteIO> outputs = ToC(config.outputs);
  LiteNetworkIO io = {inputs.data(), outputs.data(), inputs.size(), outputs.size()};
  int device_id = 0;
  size_t threads = 1;
  int inplace = 0;
  int use_tensorrt = 0;
  parse(info.data(), info.size(), model_name.c_str(), &settings, &io, &device_id, &threads,
        &inplace, &use_tensorrt);

  config = Read(settings, io, config);
  if (device_id != 0) config.device_id = device_id;
  if (threads > 1) config.threads = threads;
  config.inplace |= inplace != 0;
  if (use_tensorrt != 0) WarnOfTensorRt();
}

}  // namespace

const bool kServesPython = sizeof(LiteConfig) == 120;

}  // namespace relite::lite

using namespace relite::lite;

int LITE_get_version(int* major, int* minor, int* patch) {
  return Guard([&] {
    std::tie(Need(major, "major"), Need(minor, "minor"), Need(patch, "patch")) =
        std::tuple(kVersion[0], kVersion[1], kVersion[2]);
  });
}

LiteConfig* default_config() {
  static LiteConfig config = {.device_id = -1, .options = kDefaultOptions};
  return &config;
}

int LITE_make_network(LiteNetwork* network, LiteConfig config, LiteNetworkIO io) {
  return Guard([&] {
    LiteNetwork& out = Need(network, "network");
    out = Handles<Network>().Add(std::make_shared<Network>(Read(config, io)));
  });
}

int LITE_make_network_config(LiteNetwork* network, LiteConfig config) {
  return LITE_make_network(network, config, {});
}

int LITE_get_model_io_info_by_path(const char* path, LiteConfig config, LiteNetworkIO* io) {
  return Guard([&] {
    LiteNetworkIO& out = Need(io, "io");
    out = DescribeModel(Source::Path(path), Read(config));
  });
}

int LITE_get_model_io_info_by_memory(const void* bytes, size_t size, LiteConfig config,
                                     LiteNetworkIO* io) {
  return Guard([&] {
    LiteNetworkIO& out = Need(io, "io");
    out = DescribeModel(Source::Memory(bytes, size), Read(config));
  });
}

int LITE_register_parse_info_func(const char* name, LiteParseInfoFunc parse) {
  return Guard([&] {
    Need(parse, "parse");
    relite::pack::RegisterParser(
        NeedText(name, "name"),
        [=](relite::pack::Bytes info, const std::string& model_name, void* target) {
          CallParser(parse, info, model_name, *static_cast<Config*>(target));
        });
  });
}
