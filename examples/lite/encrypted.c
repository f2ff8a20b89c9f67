/* A model under the caller's own cipher. For a built-in one, name it in the config and give its key
 * to LITE_update_decryption_or_key. A packed model names its cipher itself. */
#include "digits.h"

/* This only shows the protocol, and protects nothing. */
static size_t xor_cipher(const void* input, size_t size, const uint8_t* key, size_t key_size,
                         const void* output) {
  if (output == NULL) return size; /* The first call asks how much room is needed. */
  for (size_t i = 0; i < size; ++i)
    ((uint8_t*)output)[i] = ((const uint8_t*)input)[i] ^ key[i % key_size];
  return size;
}

int main(int argc, char** argv) {
  const uint8_t key[] = {0x5A, 0xC3, 0x17};

  /* A real program would be shipped with the encrypted bytes. */
  static uint8_t model[1 << 20];
  FILE* file = fopen(model_path(argc, argv), "rb");
  if (file == NULL) {
    perror(argv[1]);
    return 1;
  }
  const size_t size = fread(model, 1, sizeof model, file);
  fclose(file);
  xor_cipher(model, size, key, sizeof key, model);

  check(LITE_register_decryption_and_key("xor", xor_cipher, key, sizeof key));
  LiteConfig config = *default_config();
  config.bare_model_cryption_name = "xor";
  LiteNetwork network;
  check(LITE_make_network_config(&network, config));
  check(LITE_load_model_from_mem(network, model, size));

  draw(1, values_of(network, "image"));
  check(LITE_forward(network));
  check(LITE_wait(network));
  print_best(values_of(network, "probabilities"));

  check(LITE_destroy_network(network));
  return 0;
}
