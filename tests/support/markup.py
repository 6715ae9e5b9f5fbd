"""Reads Markdown and workflow annotations as GitHub does."""

import re
from urllib.parse import unquote

from markdown_it import MarkdownIt

HOSTILE = [
    "a|b\\|c\\\\|d",
    "`x` ``y`` `",
    "<img src=x onerror=alert(1)> <!--",
    "[click](https://evil.example) ![](x) www.evil.example",
    "@everyone #12 :tada: **bold** _it_ ~~no~~ $x$ &amp;",
    "x\n::error::forged\r\n# heading",
    "100%0A,file=other.py::y",
    "\x1b[2J \u202e",
]


def shown(markdown):
    """Return the text of each heading, cell and paragraph. Nothing but code may be marked up."""
    blocks = []
    for token in MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown):
        assert token.type not in ("html_block", "fence", "code_block", "blockquote_open")
        for part in token.children or ():
            assert part.type in ("text", "code_inline"), part
            # GitHub makes links, mentions, emoji and formulas of plain text.
            assert part.type != "text" or not re.search(r"[@#$/]|www\.\w|:\w", part.content), part
        if token.type == "inline":
            blocks.append("".join(part.content for part in token.children))
    return blocks


def annotations(output):
    """Return the level, the properties and the message of each line, which must be a command."""
    found = []
    for line in output.splitlines():
        level, given, message = re.fullmatch(r"::(error|warning|notice) (.*?)::(.*)", line).groups()
        properties = dict(pair.split("=", 1) for pair in given.split(","))
        found.append((level, {k: unquote(v) for k, v in properties.items()}, unquote(message)))
    return found
