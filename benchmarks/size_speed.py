"""Times `opsel size` on Cortex-M4 programs with ever more symbols, each with its linker map.

Run it as `python benchmarks/size_speed.py [PROGRAM...]`, with arm-none-eabi-gcc on PATH. Any
programs that are named are timed too.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 3
FUNCTIONS = (500, 5_000, 50_000)
OPERATORS = 100
FILES = 20
SCRIPT = "SECTIONS { .text 0x8000000 : { *(.text.*) } .rodata : { *(.rodata.*) } }"


def symbol(number):
    name = f"helper_{number}"
    return f"_ZN5torch8executor{len(name)}{name}Ev"


def function(number, count, generator):
    """Return a function of about 60 bytes that loads a string and calls three later functions."""
    later = [number + OPERATORS, *(number + generator.randint(1, 2000) for _ in range(2))]
    calls = "".join(f"bl {symbol(callee)}\n" for callee in later if OPERATORS <= callee < count)
    name = symbol(number)
    return (
        f'.section .rodata.{name}.str1.1, "a"\n1: .asciz "message {number}"\n'
        f'.section .text.{name}, "ax"\n.global {name}\n.type {name}, %function\n'
        f"{name}: push {{lr}}\nldr r0, =1b\n.rept 20\nadds r0, r1\n.endr\n{calls}pop {{pc}}\n"
        f".ltorg\n.size {name}, . - {name}\n"
    )


def kernel_table():
    names = "".join(f'name{n}: .asciz "acme::op{n}.out"\n' for n in range(OPERATORS))
    entries = "".join(f".word name{n}, 0, {symbol(n)}\n" for n in range(OPERATORS))
    return f'.section .rodata.table, "a"\n{names}.balign 4\n{entries}'


def link(folder, count):
    generator = random.Random(count)
    bodies = [function(number, count, generator) for number in range(count)]
    texts = [kernel_table(), *("".join(bodies[part::FILES]) for part in range(FILES))]
    sources = [folder / f"part{number}.s" for number in range(len(texts))]
    for source, text in zip(sources, texts, strict=True):
        source.write_text(".syntax unified\n.thumb\n" + text)
    (folder / "link.ld").write_text(SCRIPT)
    program = folder / f"{count}.elf"
    options = ["-mcpu=cortex-m4", "-nostdlib", "-T", folder / "link.ld", f"-Wl,-Map={program}.map"]
    subprocess.run(["arm-none-eabi-gcc", *options, *sources, "-o", program], check=True)
    return program


def measure(what, program):
    seconds = []
    for _ in range(RUNS):
        command = [sys.executable, "-m", "opsel", "size", program]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"opsel size failed on {program}")
        seconds.append(usage.ru_utime + usage.ru_stime)
    print(f"{what}: {statistics.median(seconds):.2f} s of CPU, {usage.ru_maxrss // 1024} MB")


def main():
    for program in sys.argv[1:]:
        measure(program, program)
    with tempfile.TemporaryDirectory() as folder:
        for count in FUNCTIONS:
            measure(f"{count:,} functions", link(Path(folder), count))


if __name__ == "__main__":
    main()
