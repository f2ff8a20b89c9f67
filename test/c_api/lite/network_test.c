#include "harness.h"

TEST(network_handles_are_looked_up) {
  LiteNetwork stale = load("layers.onnx");
  LiteTensor output = io_tensor(stale, "y");
  SUCCEEDS(LITE_destroy_tensor(output));
  CHECK(io_tensor(stale, "y") == output && HAS_LAYOUT(output, LITE_FLOAT, 1, 2));
  LiteTensor view;
  SUCCEEDS(LITE_tensor_slice(output, NULL, NULL, NULL, 0, &view));
  SUCCEEDS(LITE_destroy_network(stale));
  FAILS(LITE_tensor_fill_zero(output), "destroyed");
  SUCCEEDS(LITE_destroy_tensor(output));
  CHECK(HOLDS(view, 0, 0));

  LiteNetwork bad[] = {NULL, stale, view};
  for (size_t i = 0; i < COUNT(bad); ++i) {
    size_t count;
    SUCCEEDS(LITE_destroy_network(bad[i]));
    FAILS(LITE_forward(bad[i]), "handle");
    FAILS(LITE_wait(bad[i]), "handle");
    FAILS(LITE_load_model_from_path(bad[i], "layers.onnx"), "handle");
    FAILS(LITE_set_device_id(bad[i], 0), "handle");
    FAILS(LITE_get_all_output_name(bad[i], &count, NULL), "handle");
    FAILS(LITE_shared_weight_with_network(new_network(), bad[i]), "handle");
    FAILS(LITE_share_runtime_memroy(new_network(), bad[i]), "handle");
  }
}

TEST(a_bad_config_makes_no_network) {
  LiteNetwork network = NULL;
  LiteConfig config = *default_config();
  LiteIO input = default_io;
  FAILS(LITE_make_default_network(NULL), "null");
  FAILS(LITE_make_network(&network, config, (LiteNetworkIO){&input, NULL, 1, 0}), "null");
  FAILS(LITE_make_network(&network, config, (LiteNetworkIO){NULL, NULL, 0, 1}), "null");
  input.name = "x";
  input.config_layout.ndim = 8;
  FAILS(LITE_make_network(&network, config, (LiteNetworkIO){&input, NULL, 1, 0}), "input 'x'");
  config.backend = (LiteBackend)1;
  FAILS(LITE_make_network_config(&network, config), "LiteBackend");
  CHECK(network == NULL);

  /* Rust's empty vectors, and Python's unset name. */
  config = *default_config();
  config.bare_model_cryption_name = "";
  run(load_with("layers.onnx", config, (LiteNetworkIO){(LiteIO*)8, (LiteIO*)8, 0, 0}));

  config.options.force_output_dynamic_alloc = 1;
  config.options.force_output_use_user_specified_memory = 1;
  SUCCEEDS(LITE_make_network_config(&network, config));
  FAILS(LITE_load_model_from_path(network, "layers.onnx"), "exclude each other");
}

TEST(settings_come_before_the_load_and_are_echoed) {
  LiteNetwork network = new_network();
  LiteDeviceType type;
  int id, stream, inplace, size;
  size_t threads;
  const char* text;
  SUCCEEDS(LITE_get_device_type(network, &type));
  SUCCEEDS(LITE_get_device_id(network, &id));
  SUCCEEDS(LITE_get_cpu_threads_number(network, &threads));
  SUCCEEDS(LITE_is_cpu_inplace_mode(network, &inplace));
  CHECK(type == LITE_CPU && id == 0 && threads == 1 && !inplace);
  SUCCEEDS(LITE_set_device_id(network, 5));
  SUCCEEDS(LITE_set_stream_id(network, 3));
  SUCCEEDS(LITE_set_cpu_threads_number(network, 2));
  SUCCEEDS(LITE_set_cpu_threads_number(network, 1));
  SUCCEEDS(LITE_extra_configure(network, (LiteExtraConfig){1}));
  FAILS(LITE_set_device_id(network, -2), "device id");
  FAILS(LITE_set_stream_id(network, -1), "stream id");
  FAILS(LITE_set_cpu_threads_number(network, SIZE_MAX), "threads");

  LiteTensor tensor;
  FAILS(LITE_forward(network), "no model");
  FAILS(LITE_wait(network), "no model");
  FAILS(LITE_get_io_tensor(network, "x", LITE_IO, &tensor), "no model");
  FAILS(LITE_get_input_name(network, 0, &text), "no model");
  FAILS(LITE_shared_weight_with_network(new_network(), network), "no model");
  SUCCEEDS(LITE_load_model_from_path(network, "layers.onnx"));
  FAILS(LITE_set_device_id(network, 0), "before");
  FAILS(LITE_set_stream_id(network, 0), "before");
  FAILS(LITE_set_cpu_threads_number(network, 4), "before");
  FAILS(LITE_set_cpu_inplace_mode(network), "before");
  FAILS(LITE_extra_configure(network, (LiteExtraConfig){0}), "before");
  FAILS(LITE_use_tensorrt(network), "before");
  FAILS(LITE_enable_global_layout_transform(network), "before");
  FAILS(LITE_share_runtime_memroy(network, new_network()), "before");
  FAILS(LITE_shared_weight_with_network(network, network), "before");

  SUCCEEDS(LITE_get_device_id(network, &id));
  SUCCEEDS(LITE_get_stream_id(network, &stream));
  SUCCEEDS(LITE_get_cpu_threads_number(network, &threads));
  SUCCEEDS(LITE_get_model_extra_info(network, &text, &size));
  FAILS(LITE_get_model_extra_info(network, NULL, &size), "null");
  CHECK(id == 5 && stream == 3 && threads == 2 && size == 0 && text[0] == '\0');
  feed_two_rows(network);
  run(network);
  CHECK(has_two_rows_result(network));
}

TEST(a_failed_load_can_be_retried_and_keeps_no_hold_on_the_bytes) {
  LiteNetwork network = new_network();
  size_t size;
  char* bytes = read_file("layers.onnx", &size);
  FAILS(LITE_load_model_from_path(network, "missing.mge"), "No such file");
  FAILS(LITE_load_model_from_path(network, "."), "regular file");
  FAILS(LITE_load_model_from_path(network, NULL), "null");
  FAILS(LITE_load_model_from_mem(network, NULL, size), "null");
  FAILS(LITE_load_model_from_mem(network, bytes, 0), "empty");
  FAILS(LITE_load_model_from_mem(network, bytes, size / 2), "truncated");
  FAILS(LITE_load_model_from_mem(network, "packed_model", 12), "pack");
  FAILS(LITE_load_model_from_path(network, "double.onnx"), "output 'wide': no LiteDataType");
  FAILS(LITE_load_model_from_path(network, "rank8.onnx"), "input 'x': a tensor can have 7 axes");
  SUCCEEDS(LITE_load_model_from_mem(network, bytes, size));
  FAILS(LITE_load_model_from_mem(network, bytes, size), "already");
  memset(bytes, 0xFF, size);
  feed_two_rows(network);
  run(network);
  CHECK(has_two_rows_result(network));
}

TEST(weights_beside_the_model_are_found) {
  LiteNetwork network = new_network();
  SUCCEEDS(LITE_enable_global_layout_transform(network));
  SUCCEEDS(LITE_load_model_from_path(network, "external.onnx"));
  feed_two_rows(network);
  run(network);
  CHECK(has_two_rows_result(network));
  FAILS(LITE_dump_layout_transform_model(network, "dumped"), "not one file");
}

TEST(names_come_in_the_order_that_clients_expect) {
  LiteIO outputs[] = {{.name = "absent"}, {.name = "negated"}};
  LiteNetwork network;
  SUCCEEDS(LITE_make_network(&network, *default_config(), (LiteNetworkIO){NULL, outputs, 0, 2}));
  const char *early[2], *names[2], *name;
  size_t count;
  SUCCEEDS(LITE_get_all_input_name(network, &count, NULL));
  CHECK(count == 0);
  SUCCEEDS(LITE_get_all_output_name(network, NULL, early));
  SUCCEEDS(LITE_load_model_from_path(network, "layers.onnx"));
  SUCCEEDS(LITE_get_all_output_name(network, &count, names));
  CHECK(count == 2 && !strcmp(names[0], "negated") && !strcmp(names[1], "y"));
  CHECK(!strcmp(early[0], "absent"));
  SUCCEEDS(LITE_get_output_name(network, 0, &name));
  CHECK(!strcmp(name, "y"));
  FAILS(LITE_get_output_name(network, 2, &name), "no output 2");

  LiteTensor tensor = NULL;
  FAILS(LITE_get_io_tensor(network, "absent", LITE_IO, &tensor), "'absent'");
  FAILS(LITE_get_io_tensor(network, "x", LITE_OUTPUT, &tensor), "no output");
  FAILS(LITE_get_io_tensor(network, "y", LITE_INPUT, &tensor), "no input");
  FAILS(LITE_get_io_tensor(network, "x", (LiteTensorPhase)3, &tensor), "LiteTensorPhase");
  FAILS(LITE_get_io_tensor(network, NULL, LITE_IO, &tensor), "null");
  FAILS(LITE_get_io_tensor(network, "x", LITE_IO, NULL), "null");
  CHECK(tensor == NULL);

  network = load("gather.onnx"); /* Its inputs are table and then indices. */
  SUCCEEDS(LITE_get_all_input_name(network, NULL, names));
  SUCCEEDS(LITE_get_input_name(network, 1, &name));
  CHECK(!strcmp(names[0], "indices") && !strcmp(name, "table"));
}

TEST(outputs_are_laid_out_from_the_configured_inputs) {
  LiteIO input = {"x", 0, LITE_IO_VALUE, LAYOUT(LITE_FLOAT, 2, 3)};
  LiteIO output = {"negated", 0, LITE_IO_SHAPE, LAYOUT(LITE_INT, 9)};
  const LiteNetworkIO io = {&input, &output, 1, 1};
  LiteNetwork network = load_with("layers.onnx", *default_config(), io);
  CHECK(HAS_LAYOUT(io_tensor(network, "y"), LITE_FLOAT, 2, 2));
  feed_two_rows(network);
  run(network);
  CHECK(HOLDS(io_tensor(network, "y"), 5, 10, 7, 14));
  CHECK(HOLDS(io_tensor(network, "negated"), 0, 0, 0, 0, 0, 0));

  input.config_layout.shapes[1] = 4;
  network = load_with("layers.onnx", *default_config(), io);
  CHECK(layout_of(io_tensor(network, "y")).ndim == 0);
}

TEST(an_output_whose_shape_depends_on_data_has_none_until_a_run) {
  LiteNetwork network = load("nonzero.onnx");
  LiteTensor where = io_tensor(network, "where");
  CHECK(layout_of(where).ndim == 0 && HAS_LAYOUT(io_tensor(network, "negated"), LITE_FLOAT, 1));
  SUCCEEDS(LITE_tensor_copy(io_tensor(network, "x"), counting(LAYOUT(LITE_FLOAT, 3))));
  run(network);
  CHECK(HAS_LAYOUT(where, LITE_INT64, 1, 2) && holds(where, (int64_t[]){1, 2}, 16));
  SUCCEEDS(LITE_tensor_fill_zero(io_tensor(network, "x")));
  run(network);
  CHECK(HAS_LAYOUT(where, LITE_INT64, 1, 0));
}

TEST(bool_int64_uint32_and_scalars_are_mapped) {
  LiteNetwork network = load("types.onnx");
  LiteTensor scale = io_tensor(network, "scale");
  CHECK(HAS_LAYOUT(io_tensor(network, "mask"), LITE_UINT8, 3) && HAS_LAYOUT(scale, LITE_FLOAT, 1));
  CHECK(HAS_LAYOUT(io_tensor(network, "squared"), LITE_FLOAT, 1));
  uint8_t mask[] = {0, 1, 2};
  int64_t ids[] = {1, -2, (int64_t)1 << 40};
  uint32_t counts[] = {4000000000u, 1};
  SUCCEEDS(LITE_reset_tensor_memory(io_tensor(network, "mask"), mask, sizeof mask));
  SUCCEEDS(LITE_reset_tensor(io_tensor(network, "ids"), LAYOUT(LITE_INT64, 3), ids));
  SUCCEEDS(LITE_reset_tensor(io_tensor(network, "counts"), LAYOUT(LITE_UINT, 2), counts));
  *(float*)memory_of(scale) = 3;
  run(network);
  CHECK(holds(io_tensor(network, "inverted"), (uint8_t[]){1, 0, 0}, 3) && mask[2] == 2);
  CHECK(holds(io_tensor(network, "kept"), (uint8_t[]){0, 1, 1}, 3));
  CHECK(holds(io_tensor(network, "doubled"), (int64_t[]){2, -4, (int64_t)1 << 41}, 24));
  CHECK(holds(io_tensor(network, "same"), counts, sizeof counts));
  CHECK(HOLDS(io_tensor(network, "squared"), 9));
  SUCCEEDS(LITE_set_tensor_layout(scale, LAYOUT(LITE_FLOAT, 2)));
  FAILS(LITE_forward(network), "scale");
}

TEST(a_wrong_input_leaves_the_network_usable) {
  LiteNetwork network = load("layers.onnx");
  LiteTensor x = io_tensor(network, "x");
  run(network);
  CHECK(HOLDS(io_tensor(network, "y"), 0, 0));
  SUCCEEDS(LITE_set_tensor_layout(x, LAYOUT(LITE_INT, 5, 3)));
  FAILS(LITE_forward(network), "wrong type");
  SUCCEEDS(LITE_set_tensor_layout(x, LAYOUT(LITE_FLOAT, 5, 4)));
  FAILS(LITE_forward(network), "wrong shape");
  SUCCEEDS(LITE_set_tensor_layout(x, default_layout));
  FAILS(LITE_forward(network), "no layout");
  CHECK(HAS_LAYOUT(io_tensor(network, "y"), LITE_FLOAT, 1, 2));
  feed_two_rows(network);
  run(network);
  CHECK(has_two_rows_result(network));
}

TEST(outputs_land_in_the_storage_that_they_have) {
  LiteNetwork network = load("layers.onnx");
  LiteTensor x = io_tensor(network, "x"), y = io_tensor(network, "y");
  float room[6] = {0, 0, 0, 0, -1, -1};
  SUCCEEDS(LITE_reset_tensor(y, LAYOUT(LITE_FLOAT, 3, 2), room));
  feed_two_rows(network);
  run(network);
  CHECK(has_two_rows_result(network) && memory_of(y) == room && room[4] == -1);
  SUCCEEDS(LITE_set_tensor_layout(x, LAYOUT(LITE_FLOAT, 4, 3)));
  run(network);
  CHECK(memory_of(y) != room && room[3] == 14 && room[4] == -1);

  char* misaligned = (char*)malloc(64) + 1;
  SUCCEEDS(LITE_reset_tensor(x, LAYOUT(LITE_FLOAT, 2, 3), misaligned));
  SUCCEEDS(LITE_reset_tensor(y, LAYOUT(LITE_FLOAT, 2, 2), misaligned + 32));
  feed_two_rows(network);
  run(network);
  CHECK(has_two_rows_result(network) && memory_of(y) == misaligned + 32);

  LiteTensor wide = new_tensor(LAYOUT(LITE_FLOAT, 2, 3)), columns;
  SUCCEEDS(LITE_tensor_slice(wide, SIZES(0, 1), SIZES(2, 3), NULL, 2, &columns));
  SUCCEEDS(LITE_tensor_share_memory_with(y, columns));
  run(network);
  CHECK(HOLDS(wide, 0, 5, 10, 0, 7, 14));
}

TEST(an_output_may_share_an_inputs_memory) {
  LiteNetwork network = load("layers.onnx");
  feed_two_rows(network);
  SUCCEEDS(LITE_tensor_share_memory_with(io_tensor(network, "negated"), io_tensor(network, "x")));
  run(network);
  CHECK(has_two_rows_result(network));
  run(network);
  CHECK(holds(io_tensor(network, "x"), kTwoRows, sizeof kTwoRows));
}

TEST(a_discrete_input_is_joined_from_its_items) {
  LiteTensor item;
  FAILS(LITE_get_discrete_tensor(load("layers.onnx"), "x", 0, LITE_INPUT, &item), "discrete");
#ifndef LITE_ABI_1_8
  LiteConfig config = *default_config();
  config.discrete_input_name = "x";
  LiteIO input = {"x", 1, LITE_IO_VALUE, LAYOUT(LITE_FLOAT, 2, 3)};
  LiteNetwork network = load_with("layers.onnx", config, (LiteNetworkIO){&input, NULL, 1, 0});
  float rows[2][3] = {{3, 2, -1}, {1, 2, 3}};
  for (size_t i = 0; i < 2; ++i) {
    SUCCEEDS(LITE_get_discrete_tensor(network, "x", i, LITE_INPUT, &item));
    CHECK(HAS_LAYOUT(item, LITE_FLOAT, 1, 3));
    SUCCEEDS(LITE_reset_tensor_memory(item, rows[1 - i], sizeof rows[0]));
  }
  run(network);
  CHECK(has_two_rows_result(network));
  FAILS(LITE_get_discrete_tensor(network, "x", 2, LITE_INPUT, &item), "item 2");
  FAILS(LITE_get_discrete_tensor(network, "x", 0, LITE_IO, &item), "LITE_INPUT");
  SUCCEEDS(LITE_set_tensor_layout(item, LAYOUT(LITE_FLOAT, 1, 2)));
  FAILS(LITE_forward(network), "input 'x': cannot join");

  config.discrete_input_name = "absent";
  SUCCEEDS(LITE_make_network_config(&network, config));
  FAILS(LITE_load_model_from_path(network, "layers.onnx"), "'absent'");
#endif
}

TEST(shared_weights_outlive_their_source_and_can_be_shared_again) {
  LiteNetwork first = load("layers.onnx"), second = new_network(), third = new_network();
  SUCCEEDS(LITE_shared_weight_with_network(second, first));
  CHECK(io_tensor(first, "x") != io_tensor(second, "x"));
  SUCCEEDS(LITE_destroy_network(first));
  SUCCEEDS(LITE_shared_weight_with_network(third, second));

  /* The Rust crate always loads after sharing. */
  feed_two_rows(second);
  SUCCEEDS(LITE_load_model_from_path(second, "layers.onnx"));
  FAILS(LITE_load_model_from_path(second, "layers.onnx"), "already");
  run(second);
  CHECK(has_two_rows_result(second));
  FAILS(LITE_load_model_from_path(third, "double.onnx"), "wide");
  run(third);
  SUCCEEDS(LITE_load_model_from_path(third, "digits.mge"));
  run(third);
  CHECK(HAS_LAYOUT(io_tensor(third, "probabilities"), LITE_FLOAT, 1, 10));
}

TEST(model_io_info_stays_where_it_is) {
  const LiteConfig config = *default_config();
  LiteNetworkIO digits, again, layers;
  size_t size;
  const char* bytes = read_file("digits.mge", &size);
  SUCCEEDS(LITE_get_model_io_info_by_path("digits.mge", config, &digits));
  SUCCEEDS(LITE_get_model_io_info_by_path("layers.onnx", config, &layers));
  SUCCEEDS(LITE_get_model_io_info_by_memory(bytes, size, config, &again));
  FAILS(LITE_get_model_io_info_by_memory(bytes, size / 2, config, &again), "truncated");
  FAILS(LITE_get_model_io_info_by_path("digits.mge", config, NULL), "null");
  CHECK(again.inputs == digits.inputs && digits.input_size == 1 && digits.output_size == 1);
  CHECK(!strcmp(digits.inputs->name, "image") && digits.inputs->config_layout.shapes[3] == 28);
  CHECK(!strcmp(digits.outputs->name, "probabilities") && digits.outputs->config_layout.ndim == 2);
  CHECK(layers.output_size == 2 && layers.inputs->config_layout.ndim == 0 &&
        layers.outputs->config_layout.ndim == 0);
}

TEST(the_transformed_model_loads) {
  FAILS(LITE_dump_layout_transform_model(load("layers.onnx"), "dumped"), "must come before");
  LiteNetwork network = new_network();
  SUCCEEDS(LITE_enable_global_layout_transform(network));
  SUCCEEDS(LITE_load_model_from_path(network, "layers.onnx"));
  FAILS(LITE_dump_layout_transform_model(network, "missing/dumped"), "cannot write");
  SUCCEEDS(LITE_dump_layout_transform_model(network, "dumped"));
  network = load("dumped");
  feed_two_rows(network);
  run(network);
  CHECK(has_two_rows_result(network));
}

/* The files are read by test_lite.py. */
TEST(profile_and_dumps) {
  LiteNetwork network = load("layers.onnx");
  feed_two_rows(network);
  FAILS(LITE_enable_profile_performance(network, "missing/profile.json"), "missing");
  FAILS(LITE_enable_io_txt_dump(network, "missing/dump.txt"), "cannot write");
  FAILS(LITE_enable_io_bin_dump(network, "missing"), "folder");
  SUCCEEDS(LITE_enable_profile_performance(network, "profile.json"));
  SUCCEEDS(LITE_enable_io_txt_dump(network, "dump.txt"));
  run(network);
  SUCCEEDS(LITE_enable_io_bin_dump(network, "."));
  run(network);
  CHECK(has_two_rows_result(network));
}

TEST(cuda_tensors_are_copied_sliced_and_joined) {
  LiteTensorDesc description = {0, LAYOUT(LITE_FLOAT, 2, 3), LITE_CUDA, 0};
  LiteTensor device, pinned, column, joined;
  SUCCEEDS(LITE_make_tensor(description, &device));
  CHECK(HOLDS(device, 0, 0, 0, 0, 0, 0));
  description.is_pinned_host = 1;
  SUCCEEDS(LITE_make_tensor(description, &pinned));
  memcpy(memory_of(pinned), kTwoRows, sizeof kTwoRows);
  SUCCEEDS(LITE_tensor_copy(device, pinned));
  SUCCEEDS(LITE_tensor_slice(device, SIZES(0, 1), SIZES(2, 2), NULL, 2, &column));
  SUCCEEDS(
      LITE_tensor_concat((LiteTensor[]){column, pinned}, 2, 1, LITE_DEVICE_DEFAULT, -1, &joined));
  SUCCEEDS(LITE_tensor_fill_zero(column));
  CHECK(HOLDS(joined, 2, 1, 2, 3, 2, 3, 2, -1) && HOLDS(device, 1, 0, 3, 3, 0, -1));
  FAILS(LITE_tensor_share_memory_with(pinned, joined), "different devices");
  description.device_id = 99;
  FAILS(LITE_make_tensor(description, &device), "device 99");
}

TEST(cuda_networks_keep_chosen_tensors_on_the_device) {
  LiteConfig config = *default_config();
  config.device_type = LITE_CUDA;
  LiteIO input = {.name = "x"}, output = {.name = "y"};
  LiteNetwork network = load_with("layers.onnx", config, (LiteNetworkIO){&input, &output, 1, 1});
  feed_two_rows(network);
  run(network);
  CHECK(has_two_rows_result(network));
  int pinned;
  SUCCEEDS(LITE_is_pinned_host(io_tensor(network, "y"), &pinned));
  CHECK(!pinned);
  SUCCEEDS(LITE_is_pinned_host(io_tensor(network, "negated"), &pinned));
  CHECK(pinned && *(float*)memory_of(io_tensor(network, "negated")) == -1);
  LiteDeviceType types[2];
  SUCCEEDS(LITE_get_tensor_device_type(io_tensor(network, "y"), &types[0]));
  SUCCEEDS(LITE_get_tensor_device_type(io_tensor(network, "negated"), &types[1]));
  CHECK(types[0] == LITE_CUDA && types[1] == LITE_CPU);
  FAILS(LITE_set_network_algo_fastrun_config(network, 0, 1), "CPU");
}
