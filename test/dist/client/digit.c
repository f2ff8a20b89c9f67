/* Prints what the model of examples/digits makes of a vertical stroke. */
#include <relite.h>
#include <stdio.h>

int main(int argc, char** argv) {
  float pixels[28][28] = {{0}}, scores[10];
  for (int y = 4; y < 24; ++y) pixels[y][13] = pixels[y][14] = 1;
  int64_t image_shape[] = {1, 1, 28, 28}, scores_shape[] = {1, 10};
  const DLTensor input = {pixels, {kDLCPU, 0}, 4, {kDLFloat, 32, 1}, image_shape, NULL, 0};
  const DLTensor output = {scores, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, scores_shape, NULL, 0};

  relite_model* model = NULL;
  relite_context* context = NULL;
  if (argc != 2 || relite_model_load_file(argv[1], NULL, &model) ||
      relite_context_create(model, NULL, &context) ||
      relite_context_set_input(context, 0, &input) ||
      relite_context_bind_output(context, 0, &output) || relite_context_run(context)) {
    fprintf(stderr, "%s\n", relite_last_error());
    return 1;
  }
  int best = 0;
  for (int i = 1; i < 10; ++i) best = scores[i] > scores[best] ? i : best;
  printf("%d\n", best);

  relite_context_destroy(context);
  relite_model_destroy(model);
  return 0;
}
