"""Sizes a file that holds several binaries: a static library, or one ABI of an Android app."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opsel.binary.containers import ContainedFile, UnpackBudget, zip_entries
from opsel.binary.formats import read_images
from opsel.binary.image import Image
from opsel.builds.folders import android_abi
from opsel.errors import OpselError
from opsel.files.identify import MODEL_SUFFIXES
from opsel.sizing.results import Group, Part, ProgramSize


def static_library(data: memoryview, where: str, folder: str) -> list[Image]:
    """Return the members of a static library, which must be ELF files of machine code."""
    members = list(read_images(data, where, folder))
    for member in members:
        if member.bytecode or member.elf is None:
            what = "bytecode from -flto" if member.bytecode else "no ELF file"
            hint = "Pass the ELF file that the linker wrote."
            raise OpselError(f"this member is {what}", where=member.where, hint=hint)
    if not members:
        raise OpselError("the static library is empty", where=where, hint="Build it again.")
    return members


class AndroidApp(NamedTuple):
    libraries: Mapping[str, Sequence[ContainedFile]]
    """By ABI."""
    models: Sequence[ContainedFile]
    assets: ProgramSize
    """The models and their .ptd files, which every ABI installs."""


def android_app(data: memoryview, where: str) -> AndroidApp:
    """Return what an `.apk`, `.aab` or `.aar` holds of ExecuTorch's."""
    by_abi: dict[str, list[ContainedFile]] = defaultdict(list)
    entries = zip_entries(data, where)
    for entry in entries:
        if abi := android_abi(entry):
            by_abi[abi].append(entry)
    if not by_abi:
        raise OpselError(
            "the archive holds no library under lib/ABI or jni/ABI",
            where=where,
            hint="Pass an .apk, .aab or .aar. Of a split app, pass the part for the ABI.",
        )
    models = [entry for entry in entries if entry.where.lower().endswith(MODEL_SUFFIXES)]
    read = (entry for listed in (models, *by_abi.values()) for entry in listed)
    UnpackBudget(len(data), where).spend(sum(entry.size for entry in read))
    weights = (entry for entry in entries if entry.where.lower().endswith(".ptd"))
    parts = (Part(Group.MODELS, "", "/".join(e.parts), e.size, 0) for e in (*models, *weights))
    return AndroidApp(dict(sorted(by_abi.items())), models, ProgramSize({}, {}, tuple(parts)))


def added_up(sizes: Sequence[ProgramSize]) -> ProgramSize:
    """Return the figures of the parts of an app as one."""
    delegates = sum((Counter(size.delegates) for size in sizes), Counter[str]())
    advice = (item for size in sizes for item in size.advice)
    return ProgramSize(
        {name: operator for size in sizes for name, operator in size.operators.items()},
        {name: delegates[name] for size in sizes for name in size.delegates},
        tuple(sorted((p for size in sizes for p in size.parts), key=lambda part: -part.flash)),
        tuple(sorted(advice, key=lambda item: -(item.flash_bytes or 0))),
        tuple(dict.fromkeys(caveat for size in sizes for caveat in size.caveats)),
    )
