/* Names the digit in a greyscale PGM image. */
#include <relite.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PGM_HEADER "P5\n28 28\n255\n"
enum { kSize = 28, kPixels = kSize * kSize, kHeader = sizeof PGM_HEADER - 1, kClasses = 10 };

static void check(relite_status status) {
  if (status == RELITE_OK) return;
  fprintf(stderr, "%s\n", relite_last_error());
  exit(1);
}

static void read_image(const char* path, float* pixels) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    perror(path);
    exit(1);
  }
  unsigned char bytes[kHeader + kPixels];
  const size_t count = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  if (count != sizeof bytes || memcmp(bytes, PGM_HEADER, kHeader) != 0) {
    fprintf(stderr, "%s is not a binary PGM image of 28x28 pixels\n", path);
    exit(1);
  }
  for (int i = 0; i < kPixels; ++i) pixels[i] = (float)bytes[kHeader + i] / 255;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("Usage: classify MODEL IMAGE.pgm\n", stderr);
    return 2;
  }
  float pixels[kPixels], probabilities[kClasses];
  read_image(argv[2], pixels);

  int64_t input_shape[] = {1, 1, kSize, kSize}, output_shape[] = {1, kClasses};
  const DLTensor input = {pixels, {kDLCPU, 0}, 4, {kDLFloat, 32, 1}, input_shape, NULL, 0};
  const DLTensor output = {probabilities, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, output_shape, NULL, 0};

  relite_model* model;
  relite_context* context;
  check(relite_model_load_file(argv[1], NULL, &model));
  check(relite_context_create(model, NULL, &context));
  check(relite_context_set_input(context, 0, &input));
  check(relite_context_bind_output(context, 0, &output));
  check(relite_context_run(context));
  relite_context_destroy(context);
  relite_model_destroy(model);

  int digit = 0;
  for (int i = 1; i < kClasses; ++i) digit = probabilities[i] > probabilities[digit] ? i : digit;
  printf("%d (%.1f%%)\n", digit, 100 * probabilities[digit]);
  return 0;
}
