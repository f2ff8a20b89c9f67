#include <pthread.h>
#include <unistd.h>

#include "harness.h"

/* The numbers are those of MegEngine Lite's own headers. */
TEST(structs_have_the_sizes_and_offsets_of_the_clients) {
  CHECK(sizeof(LiteLayout) == 72 && offsetof(LiteLayout, ndim) == 56 &&
        offsetof(LiteLayout, data_type) == 64);
  CHECK(sizeof(LiteTensorDesc) == 88 && offsetof(LiteTensorDesc, layout) == 8 &&
        offsetof(LiteTensorDesc, device_type) == 80 && offsetof(LiteTensorDesc, device_id) == 84);
  CHECK(sizeof(LiteIO) == 88 && offsetof(LiteIO, is_host) == 8 && offsetof(LiteIO, io_type) == 12 &&
        offsetof(LiteIO, config_layout) == 16);
  CHECK(sizeof(LiteNetworkIO) == 32 && offsetof(LiteNetworkIO, outputs) == 8 &&
        offsetof(LiteNetworkIO, input_size) == 16 && offsetof(LiteNetworkIO, output_size) == 24);
  CHECK(sizeof(LiteExtraConfig) == 4 && sizeof(LiteDeviceType) == 4 && sizeof(LiteOptions) == 80);
  CHECK(offsetof(LiteConfig, device_id) == 4 && offsetof(LiteConfig, device_type) == 8 &&
        offsetof(LiteConfig, backend) == 12 &&
        offsetof(LiteConfig, bare_model_cryption_name) == 16 &&
        offsetof(LiteConfig, options) == 24);
#ifdef LITE_ABI_1_8
  CHECK(sizeof(LiteConfig) == 104);
#else
  CHECK(sizeof(LiteConfig) == 120 && offsetof(LiteConfig, auto_optimize_inference) == 104 &&
        offsetof(LiteConfig, discrete_input_name) == 112);
#endif

#define AT(field) offsetof(LiteOptions, field)
  const size_t options[] = {AT(weight_preprocess),
                            AT(fuse_preprocess),
                            AT(fake_next_exec),
                            AT(var_sanity_check_first_run),
                            AT(const_shape),
                            AT(force_dynamic_alloc),
                            AT(force_output_dynamic_alloc),
                            AT(force_output_use_user_specified_memory),
                            AT(no_profiling_on_shape_change),
                            AT(jit_level),
                            AT(comp_node_seq_record_level),
                            AT(graph_opt_level),
                            AT(async_exec_level),
                            AT(enable_nchw44),
                            AT(enable_nchw44_dot),
                            AT(enable_nchw88),
                            AT(enable_nhwcd4),
                            AT(enable_nchw4),
                            AT(enable_nchw32),
                            AT(enable_nchw64)};
  for (size_t i = 0; i < COUNT(options); ++i) CHECK(options[i] == 4 * i);

  const int devices[] = {LITE_CPU, LITE_CUDA,      LITE_ATLAS,
                         LITE_NPU, LITE_CAMBRICON, LITE_DEVICE_DEFAULT};
  CHECK(memcmp(devices, (int[]){0, 1, 3, 4, 5, 7}, sizeof devices) == 0);
  const int types[] = {LITE_FLOAT, LITE_HALF, LITE_INT,    LITE_INT16, LITE_INT8,
                       LITE_UINT8, LITE_UINT, LITE_UINT16, LITE_INT64};
  for (size_t i = 0; i < COUNT(types); ++i) CHECK(types[i] == (int)i);
}

TEST(defaults_and_version) {
  const LiteOptions options = {
      .var_sanity_check_first_run = 1, .graph_opt_level = 2, .async_exec_level = 1};
  const LiteConfig* config = default_config();
  CHECK(memcmp(&default_option, &options, sizeof options) == 0);
  CHECK(memcmp(&config->options, &options, sizeof options) == 0);
  CHECK(config->device_id == -1 && config->device_type == LITE_CPU && !config->has_compression &&
        config->bare_model_cryption_name == NULL);
  CHECK(default_network_io()->input_size == 0 && default_network_io()->outputs == NULL);
  CHECK(default_layout.ndim == 0 && default_layout.data_type == LITE_FLOAT);
  CHECK(default_desc.device_type == LITE_CPU && !default_desc.is_pinned_host);
  CHECK(default_io.name == NULL && default_io.is_host == 1 && default_io.io_type == LITE_IO_VALUE);

  int major = -1, minor, patch;
  FAILS(LITE_get_version(&major, NULL, &patch), "null");
  CHECK(major == -1);
  SUCCEEDS(LITE_get_version(&major, &minor, &patch));
  CHECK(major * 10000 + minor * 100 + patch == (sizeof(LiteConfig) == 104 ? 10802 : 11300));
}

static void* read_then_fail(void* unused) {
  CHECK(strstr(LITE_get_last_error(), "network handle is null") != NULL);
  CHECK(LITE_tensor_fill_zero(NULL) == -1);
  CHECK(strstr(LITE_get_last_error(), "tensor handle is null") != NULL);
  return unused;
}

TEST(the_last_error_is_the_threads_or_else_the_processes) {
  CHECK(LITE_get_last_error()[0] == '\0' && LITE_get_last_error_code() == OK);
  FAILS(LITE_forward(NULL), "network handle is null");
  SUCCEEDS(LITE_try_coalesce_all_free_memory());
  const char* text = LITE_get_last_error();
  pthread_t thread;
  SUCCEEDS(pthread_create(&thread, NULL, read_then_fail, NULL));
  SUCCEEDS(pthread_join(thread, NULL));
  CHECK(strstr(text, "network handle") && LITE_get_last_error_code() == LITE_INTERNAL_ERROR);
  LITE_clear_last_error();
  CHECK(LITE_get_last_error()[0] == '\0' && LITE_get_last_error_code() == OK);
}

static void fail_in_both_libraries(void) {
  CHECK(LITE_load_model_from_mem(new_network(), "packed_model", 6) == -1);
  CHECK(strstr(LITE_get_last_error(), "not a model") != NULL);
}

/* By then the thread's own variables have been destroyed. */
TEST(an_exit_handler_may_fail) {
  fail_in_both_libraries();
  SUCCEEDS(atexit(fail_in_both_libraries));
  SUCCEEDS(atexit(fail_in_both_libraries));
}

TEST(messages_are_utf8) {
  /* A well-formed letter, a stray byte, a surrogate, and a sequence that is cut short. */
  FAILS(LITE_load_model_from_path(new_network(), "\xC3\xA9 \xFF \xED\xA0\x80 \xE2\x82"),
        "'\xC3\xA9 \\xff \\xed\\xa0\\x80 \\xe2\\x82'");
}

TEST(log_level) {
  LiteLogLevel level;
  SUCCEEDS(LITE_get_log_level(&level));
  CHECK(level == ERROR);
  SUCCEEDS(LITE_set_log_level(WARN));
  FAILS(LITE_set_log_level((LiteLogLevel)4), "not a LiteLogLevel");
  SUCCEEDS(LITE_get_log_level(&level));
  CHECK(level == WARN);
  FAILS(LITE_get_log_level(NULL), "null");

  CHECK(freopen("log", "w", stderr) != NULL);
  SUCCEEDS(LITE_use_tensorrt(new_network()));
  fflush(stderr);
  size_t size;
  CHECK(strstr(read_file("log", &size), "TensorRT") != NULL);
}

TEST(absent_devices_count_zero_and_never_fall_back) {
  size_t count;
  SUCCEEDS(LITE_get_device_count(LITE_CPU, &count));
  CHECK(count == (size_t)sysconf(_SC_NPROCESSORS_ONLN));
  const LiteDeviceType absent[] = {LITE_CUDA, LITE_ATLAS, LITE_CAMBRICON};
  const char* names[] = {"CUDA", "ATLAS", "CAMBRICON"};
  LiteConfig config = *default_config();
  LiteTensorDesc description = default_desc;
  LiteNetwork network;
  LiteTensor tensor;
  for (size_t i = 0; i < COUNT(absent); ++i) {
    SUCCEEDS(LITE_get_device_count(absent[i], &count));
    CHECK(count == 0);
    config.device_type = description.device_type = absent[i];
    FAILS(LITE_make_tensor(description, &tensor), names[i]);
    SUCCEEDS(LITE_make_network_config(&network, config));
    FAILS(LITE_load_model_from_path(network, "layers.onnx"), names[i]);
  }
  config.device_type = description.device_type = LITE_NPU;
  FAILS(LITE_get_device_count(LITE_NPU, &count), "NPU");
  FAILS(LITE_make_tensor(description, &tensor), "NPU");
  FAILS(LITE_make_network_config(&network, config), "NPU");
  FAILS(LITE_get_device_count((LiteDeviceType)2, &count), "not a LiteDeviceType");
}

TEST(vendor_calls_are_refused) {
  void* address = &address;
  FAILS(LITE_set_loader_lib_path("loader.so"), "loader");
  FAILS(LITE_set_tensor_rt_cache("cache"), "TensorRT");
  FAILS(LITE_dump_tensor_rt_cache(), "TensorRT");
  FAILS(LITE_register_memory_pair(address, address, 8, LITE_CPU, LITE_DEFAULT), "memory pair");
  FAILS(LITE_clear_memory_pair(address, address, LITE_CPU, LITE_DEFAULT), "memory pair");
  FAILS(LITE_lookup_physic_ptr(address, &address, LITE_CPU, LITE_DEFAULT), "memory pair");
  FAILS(LITE_get_static_memory_alloc_info(load("layers.onnx"), "."), "visualisation");
}

static size_t xor_cipher(const void* input, size_t size, const uint8_t* key, size_t key_size,
                         const void* output) {
  for (size_t i = 0; output != NULL && i < size; ++i)
    ((uint8_t*)output)[i] = ((const uint8_t*)input)[i] ^ key[i % key_size];
  return size;
}

static size_t empty_cipher(const void* input, size_t size, const uint8_t* key, size_t key_size,
                           const void* output) {
  (void)input, (void)size, (void)key, (void)key_size, (void)output;
  return 0;
}

TEST(a_registered_cipher_opens_a_bare_model_with_the_right_key) {
  const uint8_t right[] = {7, 200, 31}, wrong[] = {9};
  size_t size;
  char* bytes = read_file("layers.onnx", &size);
  xor_cipher(bytes, size, right, sizeof right, bytes);
  LiteConfig config = *default_config();
  config.bare_model_cryption_name = "xor";
  LiteNetwork network;
  SUCCEEDS(LITE_make_network_config(&network, config));

  FAILS(LITE_load_model_from_mem(network, bytes, size), "xor");
  FAILS(LITE_update_decryption_or_key("xor", NULL, right, sizeof right), "xor");
  FAILS(LITE_register_decryption_and_key("xor", NULL, wrong, 1), "null");
  FAILS(LITE_register_decryption_and_key("xor", empty_cipher, NULL, 0), "null");
  SUCCEEDS(LITE_register_decryption_and_key("xor", empty_cipher, wrong, 1));
  FAILS(LITE_register_decryption_and_key("xor", xor_cipher, wrong, 1), "xor");
  FAILS(LITE_load_model_from_mem(network, bytes, size), "xor");
  SUCCEEDS(LITE_update_decryption_or_key("xor", xor_cipher, NULL, 0));
  FAILS(LITE_load_model_from_mem(network, bytes, size), "key is wrong");
  SUCCEEDS(LITE_update_decryption_or_key("xor", NULL, right, sizeof right));
  SUCCEEDS(LITE_load_model_from_mem(network, bytes, size));
  feed_two_rows(network);
  run(network);
  CHECK(has_two_rows_result(network));
}

static int parse_nothing(const void* info, size_t size, const char* name, LiteConfig* config,
                         LiteNetworkIO* io, int* id, size_t* threads, int* inplace, int* tensorrt) {
  (void)info, (void)size, (void)name, (void)config, (void)io, (void)id, (void)threads;
  return *inplace + *tensorrt;
}

TEST(a_parser_name_is_taken_once) {
  FAILS(LITE_register_parse_info_func("mine", NULL), "null");
  FAILS(LITE_register_parse_info_func("LITE_default", parse_nothing), "LITE_default");
  SUCCEEDS(LITE_register_parse_info_func("mine", parse_nothing));
  FAILS(LITE_register_parse_info_func("mine", parse_nothing), "mine");
}

TEST(profiled_choices_reach_the_persistent_cache) {
  size_t size;
  SUCCEEDS(LITE_dump_persistent_cache("empty"));
  CHECK(memcmp(read_file("empty", &size), "\0\0\0", 4) == 0 && size == 4);
  FAILS(LITE_dump_persistent_cache("missing/cache"), "No such file");
  SUCCEEDS(LITE_set_persistent_cache("empty", 0));
  SUCCEEDS(LITE_set_persistent_cache("unsynced", 0));
  SUCCEEDS(LITE_set_persistent_cache("synced", 1));
  CHECK(access("unsynced", F_OK) != 0 && access("synced", F_OK) == 0);

  LiteNetwork network = load("conv.onnx");
  run(network);
  CHECK(read_file("synced", &size) && size == 4);
  SUCCEEDS(LITE_set_network_algo_policy(network, LITE_ALGO_PROFILE | LITE_ALGO_REPRODUCIBLE));
  run(network);
  SUCCEEDS(LITE_dump_persistent_cache("dumped"));
  CHECK(strstr(read_file("dumped", &size), "Conv") != NULL);
  CHECK(strcmp(read_file("dumped", &size), read_file("synced", &size)) == 0);
}

TEST(a_persistent_cache_is_read) {
  FILE* file = fopen("cache", "w");
  fputs("{\"relite_tuning_cache\": {\"elsewhere\": {\"problem\": \"winner\"}}}", file);
  fclose(file);
  SUCCEEDS(LITE_set_persistent_cache("cache", 0));
  SUCCEEDS(LITE_dump_persistent_cache("dumped"));
  size_t size;
  CHECK(strstr(read_file("dumped", &size), "winner") != NULL);
}
