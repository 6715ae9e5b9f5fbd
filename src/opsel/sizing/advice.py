"""Advice on what to remove from a binary, with the bytes that each removal saves."""

from collections.abc import Iterator, Sequence

from opsel.binary.registrations import KERNEL_WORDS
from opsel.executorch.backends import CMAKE_OPTIONS
from opsel.files.terminal import counted, some_of
from opsel.pte.model import Model
from opsel.sizing.assignment import Assigned
from opsel.sizing.library_advice import library_advice, named
from opsel.sizing.results import Advice

_SPARE_SLOTS = 16
# Functions of one line, which any optimiser inlines: `executorch::runtime::Span::size`.
_ALWAYS_INLINED = (
    r"(?:std(?:::__\w+)?::(?:move|forward|addressof)"
    r"|(?:executorch::runtime|c10)::(?:\w+::)*(?:Span|ArrayRef|Result|Tensor|TensorImpl|EValue|Kernel)"
    r"::(?:size|data|begin|end|ok|error|dim|numel|scalar_type|isTensor|Kernel|Span))$"
)
_FEW_ACCESSORS = 3
_SHRINK = "Give opsel_add_ops SHRINK_RUNTIME, or build with opsel-in-place.cmake"


def advise(assigned: Assigned, given: Sequence[Model]) -> list[Advice]:
    """Return the advice for a binary that must run the `given` models, the largest gain first."""
    advice = [
        *library_advice(assigned),
        *_unused_operators(assigned, given),
        *_unused_delegates(assigned, [*given, *(model.program for model in assigned.models)]),
        *_registry(assigned),
        *_logging(assigned),
        *_verification(assigned),
        *_models_in_ram(assigned),
        *_position_independence(assigned),
    ]
    advice.sort(key=lambda item: -(item.flash_bytes or 0) - item.ram_bytes)
    return [*_optimisation(assigned), *advice]


def _optimisation(assigned: Assigned) -> Iterator[Advice]:
    accessors = {assigned.graph.pieces[index].name for index in named(assigned, _ALWAYS_INLINED)}
    if len(accessors) >= _FEW_ACCESSORS:
        finding = f"code is unoptimised: it calls {some_of(sorted(accessors), 2)} as functions"
        fix = "Set CMAKE_BUILD_TYPE to MinSizeRel or Release. Most other figures then fall."
        yield Advice("unoptimised", finding, fix, None)


def _unused_delegates(assigned: Assigned, models: Sequence[Model]) -> Iterator[Advice]:
    used = {name for model in models for method in model.methods for name in method.backends}
    # Ethos-U's option is also what makes the build one for bare metal.
    for name in sorted(set(assigned.delegates) - used - {"EthosUBackend"}):
        own = [index for index, owner in assigned.owners.items() if owner == name]
        finding, fix = f"no model uses the delegate {name}", f"Set {CMAKE_OPTIONS[name]}=OFF."
        if not models:
            finding = f"the delegate {name} is linked"
            fix = f"If no model uses it, set {CMAKE_OPTIONS[name]}=OFF. Pass your models to see."
        yield Advice("delegate", finding, fix, assigned.flash(own), assigned.ram(own))


def _unused_operators(assigned: Assigned, given: Sequence[Model]) -> Iterator[Advice]:
    programs = [*given, *(model.program for model in assigned.models)]
    if not programs:
        if len(assigned.prims) > _SPARE_SLOTS:
            finding = f"{len(assigned.prims)} prim operators are linked, and most models use none"
            fix = "Pass your models too, to see which can go."
            yield Advice("prims", finding, fix, _saving(assigned, sorted(assigned.prims)))
        return
    used = {name for program in programs for method in program.methods for name in method.operators}
    models = "given" if not assigned.models else "given or embedded" if given else "embedded"
    unused = sorted(assigned.roots.keys() - used - set(assigned.direct))
    if kernels := [name for name in unused if name not in assigned.prims]:
        kernels.sort(key=lambda name: -assigned.flash(assigned.roots[name]))
        finding = f"no {models} model uses {counted(len(kernels), 'linked operator')}"
        fix = "If no other model must run, select only these models, and link no library whole."
        yield Advice("operators", f"{finding}: {some_of(kernels)}", fix, _saving(assigned, kernels))
    if prims := [name for name in unused if name in assigned.prims]:
        finding = f"no {models} model uses {counted(len(prims), 'linked prim operator')}"
        fix = f"{_SHRINK}. Without CMake, use the header of `opsel generate --prune-prims`."
        yield Advice("prims", finding, fix, _saving(assigned, prims))


def _saving(assigned: Assigned, operators: Sequence[str]) -> int | None:
    if not any(assigned.roots[name] for name in operators):
        return None
    removed = {index for name in operators for index in assigned.roots[name]}
    kept = {index for name in assigned.roots.keys() - operators for index in assigned.roots[name]}
    return assigned.flash(assigned.graph.freed_by(removed - kept) - assigned.graph.reach(kept))


def _registry(assigned: Assigned) -> Iterator[Advice]:
    slot = KERNEL_WORDS * assigned.image.pointer_size
    slots = assigned.ram(named(assigned, r"executorch::.*::registered_kernels_data$")) // slot
    used = max(assigned.table_entries, len(assigned.roots))
    if used and slots >= used + _SPARE_SLOTS:
        finding = f"the kernel registry has {slots:,} slots, and {used:,} kernels were found"
        fix = f"{_SHRINK}. Without CMake, use the selected_max_kernel_num.h of `opsel generate`."
        yield Advice("registry", finding, fix, 0, (slots - used) * slot)


def _logging(assigned: Assigned) -> Iterator[Advice]:
    graph = assigned.graph
    loggers = named(assigned, r"executorch::runtime::internal::v?logf$")
    callers = {user for index in loggers for user in graph.users[index]} - loggers
    if not callers:
        return
    strings = {
        used
        for caller in callers
        for used in graph.uses[caller]
        if not graph.pieces[used].name and not graph.pieces[used].is_code
    }
    finding = f"logging is on: {counted(len(callers), 'function')} can write to the log"
    finding += ", and the code of their calls takes more"
    saved = assigned.flash(graph.freed_by(loggers) | strings)
    yield Advice("logging", finding, "Set EXECUTORCH_ENABLE_LOGGING=OFF.", saved)


def _verification(assigned: Assigned) -> Iterator[Advice]:
    verifiers = named(assigned, r"flatbuffers::Verifier|executorch_flatbuffer::.*Verify")
    if verifiers:
        fix = "If you trust every model, set EXECUTORCH_ENABLE_PROGRAM_VERIFICATION=OFF."
        saved = assigned.flash(assigned.graph.freed_by(verifiers))
        yield Advice("verification", "the FlatBuffers verifier is linked", fix, saved)


def _models_in_ram(assigned: Assigned) -> Iterator[Advice]:
    starts = {model.address for model in assigned.models}
    for piece in assigned.graph.pieces:
        if piece.ram and piece.address in starts:
            finding = f"the model {piece.name} is writable, so start-up copies it to RAM"
            yield Advice("model-in-ram", finding, "Declare its array const.", 0, piece.size)


def _position_independence(assigned: Assigned) -> Iterator[Advice]:
    elf = assigned.image.elf
    if not elf or elf.kind != "ET_EXEC" or elf.pointer_size != 4 or assigned.image.needed:
        return
    has_table = any(section.name == ".got" and section.size for section in elf.sections)
    if assigned.linker_map:
        inputs = (section for listed in assigned.linker_map.inputs.values() for section in listed)
        has_table = any(section.name.startswith(".data.rel.") for section in inputs)
    if has_table:
        finding = "code was compiled with -fPIC, which a program at a fixed address does not need"
        yield Advice("pic", finding, "Set CMAKE_POSITION_INDEPENDENT_CODE=OFF.", None)
