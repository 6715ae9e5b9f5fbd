/* The memory of the MPS2 AN386 board. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(board_reset)

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.*)
  } > FLASH
  .rodata : { *(.rodata .rodata.*) } > FLASH
  /* Code that was compiled with -fPIC reads this table, even before RAM is filled. */
  .got : { *(.got.plt .got) } > FLASH
  .ARM.extab : { *(.ARM.extab*) } > FLASH
  .ARM.exidx : {
    __exidx_start = .;
    *(.ARM.exidx*)
    __exidx_end = .;
  } > FLASH

  /* Kernels register themselves from these constructors. */
  .init_array : ALIGN(4) {
    board_constructors_start = .;
    KEEP(*(SORT(.init_array.*) .init_array))
    board_constructors_end = .;
  } > FLASH

  .data : ALIGN(4) {
    board_data_start = .;
    *(.data .data.*)
    . = ALIGN(4);
    board_data_end = .;
  } > RAM AT > FLASH
  board_data_in_flash = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(4) {
    board_bss_start = .;
    *(.bss .bss.* COMMON)
    . = ALIGN(8);
    board_bss_end = .;
  } > RAM

  /* The C library's heap starts here, and the stack grows down towards it. */
  end = .;
  board_stack_top = ORIGIN(RAM) + LENGTH(RAM);

  /* Firmware never exits, so no destructor runs, and board.c does the work of .init. */
  /DISCARD/ : { *(.fini_array* .init .fini) }
}
