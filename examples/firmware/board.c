// Start-up code for the MPS2 AN386 board. Output and the exit status go to the debugger or the
// emulator, by semihosting.
#include <stdint.h>

// Only the linker or the C library refers to these, which link-time optimization cannot see.
#define KEPT __attribute__((used))

enum { SEMIHOSTING_WRITE_CHAR = 0x03, SEMIHOSTING_EXIT = 0x20, APPLICATION_EXIT = 0x20026 };
enum { FAULT_STATUS = 70 };

extern uint32_t board_data_start[], board_data_end[], board_data_in_flash[];
extern uint32_t board_bss_start[], board_bss_end[], board_stack_top[];
extern void (*board_constructors_start[])(void), (*board_constructors_end[])(void);
int main(void);

static void semihost(uint32_t operation, const void* argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

KEPT int _write(int file, const char* text, int length) {
  (void)file;
  for (int at = 0; at < length; ++at) {
    semihost(SEMIHOSTING_WRITE_CHAR, text + at);
  }
  return length;
}

KEPT __attribute__((noreturn)) void _exit(int status) {
  const uint32_t reason[] = {APPLICATION_EXIT, (uint32_t)status};
  for (;;) {
    semihost(SEMIHOSTING_EXIT, reason);
  }
}

// The C library's own abort raises a signal, which pulls in malloc.
KEPT __attribute__((noreturn)) void abort(void) {
  _exit(FAULT_STATUS);
}

// C++ registers static destructors through these. None will ever run.
KEPT void* __dso_handle;
KEPT int __aeabi_atexit(void* object, void (*destructor)(void*), void* handle) {
  (void)object, (void)destructor, (void)handle;
  return 0;
}

void board_reset(void) {
  volatile uint32_t* const coprocessor_access = (volatile uint32_t*)0xE000ED88;
  *coprocessor_access |= 0xFu << 20; // This turns the FPU on.
  __asm__ volatile("dsb\n isb" ::: "memory");

  const uint32_t* from = board_data_in_flash;
  for (uint32_t* to = board_data_start; to < board_data_end; ++to) {
    *to = *from++;
  }
  for (uint32_t* to = board_bss_start; to < board_bss_end; ++to) {
    *to = 0;
  }
  __asm__ volatile("" ::: "memory");
  for (void (**next)(void) = board_constructors_start; next < board_constructors_end; ++next) {
    (*next)();
  }
  _exit(main());
}

// The initial stack, then the handlers of reset, NMI and hard fault.
KEPT __attribute__((section(".vectors"))) static void* const vectors[] = {
    board_stack_top, board_reset, abort, abort};
