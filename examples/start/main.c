#include <stdio.h>

#include "kws.h"

int main(void) {
  if (kws_init() != 0) return 1;
  for (int i = 0; i < KWS_FORWARD_INPUT_0_COUNT; ++i) kws_forward_input_0()[i] = 1.0f;
  if (kws_forward() != 0) return 1;
  for (int i = 0; i < KWS_FORWARD_OUTPUT_0_COUNT; ++i) printf("%.3f\n", kws_forward_output_0()[i]);
}
