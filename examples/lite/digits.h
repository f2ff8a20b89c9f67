/* What the examples share. Each takes the path of examples/digits/digits.mge. */
#ifndef EXAMPLES_LITE_DIGITS_H_
#define EXAMPLES_LITE_DIGITS_H_

#include <lite-c/global_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSide = 28, kClasses = 10 };

static inline void check(int status) {
  if (status == 0) return;
  fprintf(stderr, "%s\n", LITE_get_last_error());
  exit(1);
}

static inline const char* model_path(int argc, char** argv) {
  if (argc == 2) return argv[1];
  fprintf(stderr, "Usage: %s digits.mge\n", argv[0]);
  exit(2);
}

/* Draws a 1 or a 7. */
static inline void draw(int digit, float* pixels) {
  memset(pixels, 0, kSide * kSide * sizeof(float));
  for (int y = 5; y < 23; ++y) {
    const int x = digit == 7 ? 21 - y / 2 : 13;
    pixels[y * kSide + x] = pixels[y * kSide + x + 1] = 1;
  }
  for (int x = 7; digit == 7 && x < 20; ++x) pixels[5 * kSide + x] = pixels[6 * kSide + x] = 1;
}

static inline void print_best(const float* scores) {
  int best = 0;
  for (int i = 1; i < kClasses; ++i) best = scores[i] > scores[best] ? i : best;
  printf("%d\n", best);
}

/* The memory of an input or output. The network owns the tensor. */
static inline float* values_of(LiteNetwork network, const char* name) {
  LiteTensor tensor;
  void* memory;
  check(LITE_get_io_tensor(network, name, LITE_IO, &tensor));
  check(LITE_get_tensor_memory(tensor, &memory));
  return memory;
}

#endif /* EXAMPLES_LITE_DIGITS_H_ */
