"""Changes single lines of a `.part` file, and leaves every other byte as it is."""

from collections.abc import Iterator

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
        self._added: dict[int, list[str]] = {}

    def entries(self, *section_names: str) -> list[RuleEntry]:
        """Return the entries of every section that has one of these names, in the file's order."""
        sections = (section for section in self._sections if section.name in section_names)
        return [entry for section in sections for entry in section.entries]

    def set_value(self, entry: RuleEntry, value: str) -> None:
        """Change the entry's value, and keep the spelling of its key."""
        line = self._part.lines[entry.line - 1]
        text = line.plain[-1] if line.quirk else line.text
        self.replace(entry, [f"{text.partition('=')[0]}={value}"])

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
        self._added.setdefault(at, []).extend(texts)

    def changed_lines(self) -> Iterator[tuple[int, str, list[str]]]:
        """Yield the number and the text of each line that changes, and the lines in its place."""
        for at, texts in sorted(self._changes.items()):
            if texts != [self._part.lines[at].text]:
                yield at + 1, self._part.lines[at].text, texts

    def result(self) -> bytes:
        """Return the whole file, as UTF-8."""
        lengthened = {
            at: self._changes.get(at, [self._part.lines[at].text]) + texts
            for at, texts in self._added.items()
        }
        return self._part.rewritten(self._changes | lengthened)
