"""Adds what direct calls need to a build."""

import os
from collections import defaultdict
from collections.abc import Sequence

from opsel.emit.building import Build
from opsel.emit.direct.form import DirectForm
from opsel.emit.embed.interface import NamedModel
from opsel.emit.embed.pools import LoaderPools
from opsel.emit.embed.source import support_files
from opsel.emit.source_list import listed
from opsel.emit.source_list_names import FLAGS_FILE, SOURCES_FILE
from opsel.executorch.library import PRIM, Kernel, KernelLibrary
from opsel.selection.stored.build import spell_build

_SOURCES = ("opsel_direct_tensors.cpp", "opsel_direct_platform.cpp")
_FLAGS = ("-includeopsel_unroll.h", "-DET_LOG_ENABLED=0", "-Wno-deprecated-declarations")


def direct_forms(
    models: Sequence[NamedModel],
    pools: Sequence[LoaderPools],
    build: Build,
    *,
    prefer_speed: bool,
) -> list[DirectForm]:
    """Each model's source carries its own record, so a binary names only the models that it has."""
    forms = []
    for embedded, own_pools, built_in in zip(models, pools, build.record.built_in, strict=True):
        shares: dict[str, dict[str, tuple[Kernel, ...]]] = defaultdict(dict)
        for name in (name for method in embedded.model.methods for name in method.operators):
            if name in build.placed and (placed := build.placed[name]).library.name != PRIM:
                shares[placed.library.name][name] = placed.kernels
        chosen = tuple(KernelLibrary(*share) for share in sorted(shares.items()))
        own = build.record._replace(chosen=chosen, whole=(), pools=None, built_in=(built_in,))
        record = spell_build(own)
        forms.append(
            DirectForm(embedded, build.placed, own_pools, record, prefer_speed=prefer_speed)
        )
    return forms


def with_direct_files(build: Build, folder: str, *, prefer_speed: bool) -> Build:
    """Add the support files. The lists for a build without CMake then hold all that it needs."""
    files = {**build.files, **support_files("opsel_direct.h", "opsel_unroll.h", *_SOURCES)}
    if SOURCES_FILE in files:
        own = [*(f"{model.name}.cpp" for model in build.record.built_in), *_SOURCES]
        folder = os.path.abspath(folder)
        files[SOURCES_FILE] += listed([os.path.join(folder, name) for name in own])
        files[FLAGS_FILE] += listed([f"-I{folder}", *_FLAGS, *["-O2"] * prefer_speed])
    return build._replace(files=files)
