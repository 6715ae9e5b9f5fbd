"""Compiled code in any format: ELF, Mach-O, PE, archives, flash images and linker maps."""
