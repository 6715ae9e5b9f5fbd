"""Defines the arrays of a generated source: constant bytes in flash, and memory in RAM."""

import os
from collections.abc import Mapping

from opsel.emit.embed.c_text import c_bytes, c_string
from opsel.emit.embed.marks import BLOB_SUFFIX
from opsel.files.chunks import digest
from opsel.files.reading import Data

ALIGNMENT = 16

_LARGEST_ARRAY = 1 << 20
"""Above this many bytes a list of numbers takes seconds to compile, and `.incbin` does not."""
_INCBIN = r"""extern "C" const uint8_t {symbol}[{size}] __asm__("{symbol}");
__asm__(
#if defined(__APPLE__)
    ".pushsection {mach_o_section}\n.private_extern {symbol}\n"
#elif defined(__ELF__)
    ".pushsection {section}, \"a\"\n.global {symbol}\n.hidden {symbol}\n"
    ".type {symbol}, %object\n.size {symbol}, {size}\n"
#else
#error "The assembler of this target cannot include a large model. Pass --no-incbin to opsel."
#endif
    ".balign 64\n"
    "{symbol}: .incbin {path}\n"
    ".popsection\n");"""


class Storage:
    """Each method returns a definition. `blobs` collects the files that those include."""

    def __init__(
        self,
        folder: str,
        *,
        incbin: bool = True,
        model_section: str | None = None,
        memory_section: str | None = None,
    ) -> None:
        self.blobs: dict[str, Data] = {}
        self._folder = os.path.abspath(folder)
        self._incbin = incbin
        self._model_section = model_section
        self._memory_section = memory_section
        self._arena: Mapping[str, str] = {}

    def constant(self, symbol: str, data: Data) -> str:
        """Define `const uint8_t symbol[]`. The symbol must be unique in the binary.

        Large bytes go to a file that is named by their hash. So the source changes whenever they
        do, and no build tool has to know of the file.
        """
        if not self._incbin or len(data) <= _LARGEST_ARRAY:
            place = _attribute(self._model_section)
            return f"alignas({ALIGNMENT}) {place}static const uint8_t {symbol}[] = {c_bytes(data)};"
        name = digest(data)[:20] + BLOB_SUFFIX
        self.blobs[name] = data
        path = c_string(os.path.join(self._folder, name).replace(os.sep, "/"))
        return _INCBIN.format(
            symbol=symbol,
            size=len(data),
            section=self._model_section or f".rodata.{symbol}",
            mach_o_section=self._model_section or "__TEXT,__const",
            path=path.replace("\\", "\\\\").replace('"', '\\"'),
        )

    def memory(self, symbol: str, size: object, linkage: str = "static ") -> str:
        """Define `uint8_t symbol[size]`. In the user's section it may start with any bytes."""
        place = _attribute(self._memory_section)
        return f"alignas({ALIGNMENT}) {place}{linkage}uint8_t {symbol}[{size or 1}];"

    def share_arena(self, sizes: Mapping[str, str]) -> None:
        """Give these models, each with the size of its working memory, one array between them."""
        self._arena = sizes

    def working_memory(self, name: str, size: str) -> tuple[str, str]:
        """Return the symbol and the definition of the memory that the model `name` runs in."""
        if not self._arena:
            return f"opsel_{name}_memory", self.memory(f"opsel_{name}_memory", size)
        first = next(iter(self._arena))
        symbol = f"opsel_{first}_shared_arena"
        declaration = f"alignas({ALIGNMENT}) extern uint8_t {symbol}[];"
        if name != first:
            return symbol, declaration
        largest = f"std::max<size_t>({{1, {', '.join(self._arena.values())}}})"
        return symbol, f"{declaration}\n{self.memory(symbol, largest, linkage='')}"


def _attribute(section: str | None) -> str:
    return f'__attribute__((section("{section}"))) ' if section else ""
