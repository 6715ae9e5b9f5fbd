#include "runtime.h"

void torch::executor::native::tanh_out(const Tensor& in, Tensor& out) {
#if __STDC_HOSTED__
  out.data[0] = __builtin_tanhf(in.data[0]);
#endif
#ifdef SPELLS_AN_ADDRESS
  // The assembler marks these bytes as instructions, and the linker puts `lookup`'s address there.
  asm(".balign 4; .reloc ., R_ARM_ABS32, "
      "_ZN5torch8executor6lookupEi; .inst.n 0; .inst.n 0");
#endif
  bulk<600, 40>(out.data);
}
