#include "runtime.h"

extern "C" void et_pal_emit_log_message(const char* message);

void executorch::runtime::internal::logf(const char* format, ...) {
  et_pal_emit_log_message(format);
}
