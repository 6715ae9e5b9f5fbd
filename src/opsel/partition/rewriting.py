"""Changes single lines of a `.part` file, and leaves every other byte as it is."""

from __future__ import annotations

from opsel.partition.part import PartFile
from opsel.partition.rules import RuleEntry, sections_of


class Rewrite:
    """Collects the changes to one file. Line numbers stay those of the file as it was given.

    It also mends each line that ONE would misread, because ONE must read the result.
    """

    def __init__(self, part: PartFile) -> None:
        self._part = part
        self._sections = sections_of(part)
        self._changes = part.repairs()

    def entries(self, *section_names: str) -> list[RuleEntry]:
        """Return the entries of every section that has one of these names, in the file's order."""
        sections = (section for section in self._sections if section.name in section_names)
        return [entry for section in sections for entry in section.entries]

    def text_of(self, entry: RuleEntry) -> str:
        """Return the entry's line, as ONE would have it."""
        line = self._part.lines[entry.line - 1]
        return line.plain[-1] if line.quirk else line.text

    def set_value(self, entry: RuleEntry, value: str) -> None:
        """Change the entry's value, and keep the spelling of its key."""
        self.replace(entry, [f"{self.text_of(entry).partition('=')[0]}={value}"])

    def replace(self, entry: RuleEntry, texts: list[str]) -> None:
        """Put any number of lines in the entry's place. A comment that trailed it stays."""
        comments = self._part.lines[entry.line - 1].plain[:-1]
        self._changes[entry.line - 1] = [*comments, *texts]

    def append(self, section_name: str, texts: list[str]) -> None:
        """Add lines to the last section of this name, which is opened if there is none."""
        lines = self._part.lines
        if own := [section for section in self._sections if section.name == section_name]:
            at = (own[-1].entries[-1] if own[-1].entries else own[-1]).line - 1
        else:
            at = len(lines) - 1
            gap = [""] if lines[at].text.strip() else []
            texts = [*gap, f"[{section_name}]", *texts]
        self._changes[at] = self._changes.get(at, [lines[at].text]) + texts

    def result(self) -> bytes:
        """Return the whole file, as UTF-8."""
        return self._part.rewritten(self._changes)
