/* The network reads and writes the caller's arrays, here for a batch of two. */
#include "digits.h"

int main(int argc, char** argv) {
  LiteNetwork network;
  check(LITE_make_default_network(&network));
  check(LITE_load_model_from_path(network, model_path(argc, argv)));

  float pixels[2][kSide * kSide], scores[2][kClasses];
  LiteTensor input, output;
  check(LITE_get_io_tensor(network, "image", LITE_INPUT, &input));
  check(LITE_get_io_tensor(network, "probabilities", LITE_OUTPUT, &output));
  check(LITE_reset_tensor(input, (LiteLayout){{2, 1, kSide, kSide}, 4, LITE_FLOAT}, pixels));
  check(LITE_reset_tensor(output, (LiteLayout){{2, kClasses}, 2, LITE_FLOAT}, scores));

  draw(1, pixels[0]);
  draw(7, pixels[1]);
  check(LITE_forward(network));
  check(LITE_wait(network));
  print_best(scores[0]);
  print_best(scores[1]);

  check(LITE_destroy_network(network));
  return 0;
}
