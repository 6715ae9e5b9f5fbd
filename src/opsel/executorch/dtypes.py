"""The names and numbers of `c10::ScalarType`, and how two dtypes promote."""

from collections.abc import Iterable
from enum import IntEnum

from opsel.errors import OpselError, did_you_mean, quoted


class DType(IntEnum):
    Byte = 0
    Char = 1
    Short = 2
    Int = 3
    Long = 4
    Half = 5
    Float = 6
    Double = 7
    ComplexHalf = 8
    ComplexFloat = 9
    ComplexDouble = 10
    Bool = 11
    QInt8 = 12
    QUInt8 = 13
    QInt32 = 14
    BFloat16 = 15
    QUInt4x2 = 16
    QUInt2x4 = 17
    Bits1x8 = 18
    Bits2x4 = 19
    Bits4x2 = 20
    Bits8 = 21
    Bits16 = 22
    Float8_e5m2 = 23
    Float8_e4m3fn = 24
    Float8_e5m2fnuz = 25
    Float8_e4m3fnuz = 26
    UInt16 = 27
    UInt32 = 28
    UInt64 = 29

    @property
    def torch_name(self) -> str:
        """The name under `torch.`, such as `float32`."""
        return _TORCH_NAMES.get(self, self.name.lower())


_TORCH_NAMES = {
    DType.Byte: "uint8",
    DType.Char: "int8",
    DType.Short: "int16",
    DType.Int: "int32",
    DType.Long: "int64",
    DType.Half: "float16",
    DType.Float: "float32",
    DType.Double: "float64",
    DType.ComplexHalf: "complex32",
    DType.ComplexFloat: "complex64",
    DType.ComplexDouble: "complex128",
}
_SPELLINGS = {
    **{dtype.name.lower(): dtype for dtype in DType},
    **{name: dtype for dtype, name in _TORCH_NAMES.items()},
    "fp16": DType.Half,
    "fp32": DType.Float,
    "fp64": DType.Double,
    "bf16": DType.BFloat16,
}

ALL_DTYPES = frozenset(DType)
INTEGERS = frozenset({DType.Byte, DType.Char, DType.Short, DType.Int, DType.Long})
WIDE_UNSIGNED = frozenset({DType.UInt16, DType.UInt32, DType.UInt64})
REDUCED_FLOATS = frozenset({DType.Half, DType.BFloat16})
FLOATS = REDUCED_FLOATS | {DType.Float, DType.Double}
COMPLEX = frozenset({DType.ComplexHalf, DType.ComplexFloat, DType.ComplexDouble})
REALS = INTEGERS | FLOATS | {DType.Bool}

_PART_OF = {
    DType.ComplexHalf: DType.Half,
    DType.ComplexFloat: DType.Float,
    DType.ComplexDouble: DType.Double,
}
_COMPLEX_OF = {part: whole for whole, part in _PART_OF.items()}


def parse_dtype(text: str) -> DType:
    """Read `Float`, `float32`, `torch.float32` or `ScalarType::Float`, in any letter case."""
    word = text.strip().rpartition("::")[2].lower().removeprefix("torch.")
    if word in _SPELLINGS:
        return _SPELLINGS[word]
    names = [*(dtype.name for dtype in DType), *_TORCH_NAMES.values()]
    common = ", ".join(dtype_names(REALS))
    raise OpselError(
        f"unknown dtype {quoted(text)}",
        hint=did_you_mean(word, names) or f"The usual dtypes are {common}.",
    )


def dtype_from_number(number: int) -> DType:
    try:
        return DType(number)
    except ValueError:
        raise OpselError(
            f"unknown dtype number {number}",
            hint=f"The numbers are those of c10::ScalarType, 0 to {max(DType).value}.",
        ) from None


def dtype_names(dtypes: Iterable[DType]) -> list[str]:
    return sorted(dtype.name for dtype in dtypes)


def promote(left: DType, right: DType) -> DType | None:
    """Return what PyTorch's `promote_types` does, or `None` where it has no answer."""
    if left == right:
        return left
    pair = {left, right}
    if pair & WIDE_UNSIGNED:
        return next(iter(pair & FLOATS), None)
    if not pair <= REALS | COMPLEX:
        return None
    if pair & COMPLEX:
        part = promote(_PART_OF.get(left, left), _PART_OF.get(right, right))
        return None if part is None else _COMPLEX_OF[part]
    if pair == REDUCED_FLOATS:
        return DType.Float
    if pair == {DType.Byte, DType.Char}:
        return DType.Short
    return max(pair, key=_promotion_rank)


def _promotion_rank(dtype: DType) -> int:
    if dtype is DType.Bool:
        return -1
    return DType.Half if dtype is DType.BFloat16 else dtype


def dtypes_text(dtypes: Iterable[DType] | None) -> str:
    return "any" if dtypes is None else ", ".join(dtype_names(dtypes)) or "none"
