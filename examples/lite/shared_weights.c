/* Two networks with one copy of the weights. Each has its own tensors, and may have its own thread.
 */
#include "digits.h"

int main(int argc, char** argv) {
  LiteNetwork networks[2];
  check(LITE_make_default_network(&networks[0]));
  check(LITE_make_default_network(&networks[1]));
  check(LITE_load_model_from_path(networks[0], model_path(argc, argv)));
  check(LITE_shared_weight_with_network(networks[1], networks[0]));

  draw(1, values_of(networks[0], "image"));
  draw(7, values_of(networks[1], "image"));
  for (int i = 0; i < 2; ++i) {
    check(LITE_forward(networks[i]));
    check(LITE_wait(networks[i]));
    print_best(values_of(networks[i], "probabilities"));
    check(LITE_destroy_network(networks[i]));
  }
  return 0;
}
