/* LITE_forward returns at once, and a worker thread reports the result. */
#include "digits.h"

static int on_done(void* network) {
  print_best(values_of(network, "probabilities"));
  return 0;
}

int main(int argc, char** argv) {
  LiteNetwork network;
  check(LITE_make_default_network(&network));
  check(LITE_load_model_from_path(network, model_path(argc, argv)));
  check(LITE_set_async_callback_with_userdata(network, on_done, network));

  draw(1, values_of(network, "image"));
  check(LITE_forward(network));
  /* Other work can go here, as long as it leaves the input alone. */

  /* Optional: this waits for the callback, and reports a run that failed. */
  check(LITE_wait(network));
  check(LITE_destroy_network(network));
  return 0;
}
