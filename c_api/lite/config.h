// A network's settings, in a form that owns its strings and does not depend on LiteConfig's size.
#pragma once

#include <lite-c/network_c.h>

#include <string>
#include <vector>

namespace relite::lite {

inline constexpr LiteOptions kDefaultOptions = {
    .var_sanity_check_first_run = 1, .graph_opt_level = 2, .async_exec_level = 1};

struct IoConfig {
  std::string name;
  bool is_host = true;
  LiteIOType type = LITE_IO_VALUE;
  LiteLayout layout = {};

  // It points into this one.
  LiteIO ToC() const { return {name.c_str(), is_host, type, layout}; }
};

// What a load fixes.
struct Config {
  bool has_compression = false;
  LiteDeviceType device_type = LITE_CPU;
  int device_id = 0;
  int stream_id = 0;
  size_t threads = 1;
  bool inplace = false;
  std::string cipher;
  std::string discrete_input;
  LiteOptions options = kDefaultOptions;
  std::vector<IoConfig> inputs;
  std::vector<IoConfig> outputs;
  bool ignores_pack_options = false;
  bool keeps_model_bytes = false;
};

}  // namespace relite::lite
