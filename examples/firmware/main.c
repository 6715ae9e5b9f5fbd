// Runs the model on inputs of all ones, and prints its first output's bytes in hex.
#include <unistd.h>

#include "model.h"

int main(void) {
  int error = model_init();
  if (error != 0) {
    return error;
  }
  float* input = model_forward_input_0();
  for (int at = 0; at < MODEL_FORWARD_INPUT_0_COUNT; ++at) {
    input[at] = 1.0f;
  }
  error = model_forward();
  if (error != 0) {
    return error;
  }
  const uint8_t* output = (const uint8_t*)model_forward_output_0();
  for (int at = 0; at < MODEL_FORWARD_OUTPUT_0_BYTES; ++at) {
    const char hex[] = {"0123456789abcdef"[output[at] >> 4], "0123456789abcdef"[output[at] & 15]};
    (void)!write(STDOUT_FILENO, hex, sizeof hex);
  }
  (void)!write(STDOUT_FILENO, "\n", 1);
  return 0;
}
