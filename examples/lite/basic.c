/* Load, fill the input, run, read the output. */
#include "digits.h"

int main(int argc, char** argv) {
  LiteNetwork network;
  check(LITE_make_default_network(&network));
  check(LITE_load_model_from_path(network, model_path(argc, argv)));

  draw(1, values_of(network, "image"));
  check(LITE_forward(network));
  check(LITE_wait(network));
  print_best(values_of(network, "probabilities"));

  check(LITE_destroy_network(network));
  return 0;
}
