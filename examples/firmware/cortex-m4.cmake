# A toolchain file for Arm's MPS2 board with a Cortex-M4, which QEMU emulates.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR cortex-m4)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16")
string(APPEND CMAKE_C_FLAGS_INIT " -ffunction-sections -fdata-sections")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -fno-exceptions -fno-rtti -fno-threadsafe-statics")
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-nostartfiles --specs=nosys.specs -Wl,--gc-sections -T \"${CMAKE_CURRENT_LIST_DIR}/board.ld\"")
# With link-time optimization, GNU ld 2.40 loses the C library if the first input is a whole archive,
# as ExecuTorch's are. This object goes before them, and adds no code.
string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -l:crti.o")

# CTest puts this before each test's program.
set(CMAKE_CROSSCOMPILING_EMULATOR
    qemu-system-arm -M mps2-an386 -nographic -monitor none -nic none -semihosting -kernel)
