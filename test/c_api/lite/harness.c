#include "harness.h"

static struct {
  const char* name;
  void (*body)(void);
} cases[128];
static size_t case_count;

void register_case(const char* name, void (*body)(void)) {
  CHECK(case_count < COUNT(cases));
  cases[case_count].name = name;
  cases[case_count++].body = body;
}

void check(int condition, const char* text, const char* file, int line) {
  if (condition) return;
  fprintf(stderr, "%s:%d: %s\nLast error: %s\n", file, line, text, LITE_get_last_error());
  _Exit(1);
}

LiteTensor new_tensor(LiteLayout layout) {
  LiteTensorDesc description = default_desc;
  description.layout = layout;
  LiteTensor tensor;
  SUCCEEDS(LITE_make_tensor(description, &tensor));
  return tensor;
}

LiteTensor counting(LiteLayout layout) {
  LiteTensor tensor = new_tensor(layout);
  float* values = memory_of(tensor);
  size_t bytes;
  SUCCEEDS(LITE_get_tensor_total_size_in_byte(tensor, &bytes));
  for (size_t i = 0; i < bytes / sizeof(float); ++i) values[i] = (float)i;
  return tensor;
}

void* memory_of(LiteTensor tensor) {
  void* memory;
  SUCCEEDS(LITE_get_tensor_memory(tensor, &memory));
  return memory;
}

LiteLayout layout_of(LiteTensor tensor) {
  LiteLayout layout;
  memset(&layout, 0xFF, sizeof layout);
  SUCCEEDS(LITE_get_tensor_layout(tensor, &layout));
  return layout;
}

int has_layout(LiteTensor tensor, LiteLayout layout) {
  const LiteLayout actual = layout_of(tensor);
  return actual.ndim == layout.ndim && actual.data_type == layout.data_type &&
         memcmp(actual.shapes, layout.shapes, sizeof layout.shapes) == 0;
}

int holds(LiteTensor tensor, const void* expected, size_t bytes) {
  LiteTensor copy = new_tensor(default_layout);
  size_t size;
  SUCCEEDS(LITE_tensor_copy(copy, tensor));
  SUCCEEDS(LITE_get_tensor_total_size_in_byte(copy, &size));
  const int equal = size == bytes && memcmp(memory_of(copy), expected, bytes) == 0;
  SUCCEEDS(LITE_destroy_tensor(copy));
  return equal;
}

LiteNetwork new_network(void) {
  LiteNetwork network;
  SUCCEEDS(LITE_make_default_network(&network));
  return network;
}

LiteNetwork load(const char* path) {
  return load_with(path, *default_config(), *default_network_io());
}

LiteNetwork load_with(const char* path, LiteConfig config, LiteNetworkIO io) {
  LiteNetwork network;
  SUCCEEDS(LITE_make_network(&network, config, io));
  SUCCEEDS(LITE_load_model_from_path(network, path));
  return network;
}

LiteTensor io_tensor(LiteNetwork network, const char* name) {
  LiteTensor tensor;
  SUCCEEDS(LITE_get_io_tensor(network, name, LITE_IO, &tensor));
  return tensor;
}

void run(LiteNetwork network) {
  SUCCEEDS(LITE_forward(network));
  SUCCEEDS(LITE_wait(network));
}

const float kTwoRows[6] = {1, 2, 3, 3, 2, -1};

void feed_two_rows(LiteNetwork network) {
  LiteTensor rows = new_tensor(LAYOUT(LITE_FLOAT, 2, 3));
  memcpy(memory_of(rows), kTwoRows, sizeof kTwoRows);
  SUCCEEDS(LITE_tensor_copy(io_tensor(network, "x"), rows));
  SUCCEEDS(LITE_destroy_tensor(rows));
}

int has_two_rows_result(LiteNetwork network) {
  return HAS_LAYOUT(io_tensor(network, "y"), LITE_FLOAT, 2, 2) &&
         HOLDS(io_tensor(network, "y"), 5, 10, 7, 14) &&
         HOLDS(io_tensor(network, "negated"), -1, -2, -3, -3, -2, 1);
}

char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  CHECK(file != NULL && fseek(file, 0, SEEK_END) == 0);
  *size = (size_t)ftell(file);
  rewind(file);
  char* bytes = calloc(*size + 1, 1);
  CHECK(fread(bytes, 1, *size, file) == *size);
  fclose(file);
  return bytes;
}

int main(int argc, char** argv) {
  for (size_t i = 0; argc == 2 && i < case_count; ++i) {
    if (strcmp(cases[i].name, argv[1]) != 0) continue;
    cases[i].body();
    return 0;
  }
  fprintf(stderr, "No such case.\n");
  return 2;
}
