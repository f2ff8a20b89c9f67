/* The program runs the one case that its argument names, in a folder that holds the models. */
#ifndef TEST_C_API_LITE_HARNESS_H_
#define TEST_C_API_LITE_HARNESS_H_

#include <lite-c/global_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEST(name)                                                                               \
  static void name(void);                                                                        \
  __attribute__((constructor)) static void register_##name(void) { register_case(#name, name); } \
  static void name(void)

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define SUCCEEDS(call) CHECK((call) == 0)
/* The call must fail anew, with a message that contains `words`. */
#define FAILS(call, words)                       \
  (LITE_clear_last_error(), CHECK((call) == -1), \
   CHECK(strstr(LITE_get_last_error(), words) != NULL))

#define SIZES(...) ((const size_t[]){__VA_ARGS__})
#define FLOATS(...) ((const float[]){__VA_ARGS__})
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LAYOUT(type, ...) ((LiteLayout){{__VA_ARGS__}, COUNT(SIZES(__VA_ARGS__)), type})
#define HAS_LAYOUT(tensor, type, ...) has_layout(tensor, LAYOUT(type, __VA_ARGS__))
#define HOLDS(tensor, ...) holds(tensor, FLOATS(__VA_ARGS__), sizeof FLOATS(__VA_ARGS__))

void register_case(const char* name, void (*body)(void));
void check(int condition, const char* text, const char* file, int line);

LiteTensor new_tensor(LiteLayout layout);
/* Float elements 0, 1, 2 and so on. */
LiteTensor counting(LiteLayout layout);
void* memory_of(LiteTensor tensor);
LiteLayout layout_of(LiteTensor tensor);
int has_layout(LiteTensor tensor, LiteLayout layout);
/* Compares the elements in row-major order, whatever the strides and the device. */
int holds(LiteTensor tensor, const void* expected, size_t bytes);

LiteNetwork new_network(void);
LiteNetwork load(const char* path);
LiteNetwork load_with(const char* path, LiteConfig config, LiteNetworkIO io);
LiteTensor io_tensor(LiteNetwork network, const char* name);
void run(LiteNetwork network);

/* For layers.onnx, which maps x [N, 3] to y [N, 2] and negated [N, 3]. */
extern const float kTwoRows[6];
void feed_two_rows(LiteNetwork network);
int has_two_rows_result(LiteNetwork network);

/* With a NUL after the last byte. */
char* read_file(const char* path, size_t* size);

#endif /* TEST_C_API_LITE_HARNESS_H_ */
