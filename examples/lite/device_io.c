/* The input and the output stay in a CUDA device's memory, and the caller makes the copies. */
#include "digits.h"

int main(int argc, char** argv) {
  LiteConfig config = *default_config();
  config.device_type = LITE_CUDA;
  LiteIO image = {.name = "image", .is_host = 0};
  LiteIO probabilities = {.name = "probabilities", .is_host = 0};
  LiteNetwork network;
  check(LITE_make_network(&network, config, (LiteNetworkIO){&image, &probabilities, 1, 1}));
  check(LITE_load_model_from_path(network, model_path(argc, argv)));

  /* A program that has device memory already would pass it to LITE_reset_tensor_memory. */
  LiteTensor input, output, pinned;
  LiteTensorDesc description = {.is_pinned_host = 1, .device_type = LITE_CUDA};
  void* memory;
  check(LITE_get_io_tensor(network, "image", LITE_INPUT, &input));
  check(LITE_get_tensor_layout(input, &description.layout));
  check(LITE_make_tensor(description, &pinned));
  check(LITE_get_tensor_memory(pinned, &memory));
  draw(1, memory);
  check(LITE_tensor_copy(input, pinned));

  check(LITE_forward(network));
  check(LITE_wait(network));

  check(LITE_get_io_tensor(network, "probabilities", LITE_OUTPUT, &output));
  check(LITE_tensor_copy(pinned, output));
  check(LITE_get_tensor_memory(pinned, &memory));
  print_best(memory);

  check(LITE_destroy_tensor(pinned));
  check(LITE_destroy_network(network));
  return 0;
}
