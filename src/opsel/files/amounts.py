"""Reads a number of bytes as people type it."""

import re
from fractions import Fraction

from opsel.errors import OpselError, quoted

# 40000, 40,000, 0x10000, 64K, 1.5 MiB
_AMOUNT = (
    r"(?i)\s*(0x[0-9a-f]{1,16}|[0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9][0-9_]{0,20}(?:\.[0-9]{1,9})?)"
    r"\s*(?:([kmg])i?)?b?\s*"
)
# 5%, 12.5 %
_PERCENTAGE = r"\s*([0-9]{1,6}(?:\.[0-9]{1,9})?)\s*%\s*"
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def byte_count(text: str) -> int:
    """Read a number of bytes as a linker script gives it: `65536`, `0x10000` or `64K`."""
    match = re.fullmatch(_AMOUNT, text)
    # Without a unit, "32.000" is more likely to mean thousands than a fraction of a byte.
    if match is None or ("." in match[1] and not match[2]):
        raise OpselError(f"{quoted(text)} is not a size, such as 40000, 64K or 1.5M")
    digits = re.sub("[,_]", "", match[1].lower())
    number = int(digits, 16) if digits.startswith("0x") else Fraction(digits)
    return int(number * _UNITS[(match[2] or "").lower()])


def margin(text: str, whole: int) -> int:
    """Read a number of bytes, or a percentage of `whole`: `margin("5%", 2000)` is 100."""
    match = re.fullmatch(_PERCENTAGE, text)
    return int(whole * Fraction(match[1]) / 100) if match else byte_count(text)
