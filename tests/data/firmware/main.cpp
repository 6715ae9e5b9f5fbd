#include "runtime.h"

using namespace executorch::runtime;

#ifndef MODEL_QUALIFIER
#define MODEL_QUALIFIER const
#endif

alignas(16) MODEL_QUALIFIER unsigned char the_model[] = {
#include "model.inc"
};
float arena[1000];
Tensor tensor = {arena, 4};

#ifdef THROWS
void check(int status) {
  if (status) {
    throw status;
  }
}
#else
void check(int) {}
#endif

#if !__STDC_HOSTED__
extern "C"
#endif
int main() {
  Tensor* stack[] = {&tensor, &tensor, &tensor};
  check(execute(the_model, stack));
  return 0;
}
