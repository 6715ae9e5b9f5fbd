#if __STDC_HOSTED__
#include <stdio.h>

extern "C" void et_pal_emit_log_message(const char* message) {
  fprintf(stderr, "%d %s\n", 1, message);
}
#endif
