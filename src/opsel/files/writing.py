"""Writes files so that nothing is lost, and a reader or a crash only ever meets whole ones."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

from opsel.errors import OpselError
from opsel.files.chunks import chunks
from opsel.files.identify import OWN_MARK
from opsel.files.reading import Data

_MARK_WITHIN = 1024
_held_folders: ContextVar[frozenset[str]] = ContextVar("held_folders", default=frozenset())


def is_own_output(path: str) -> bool:
    """Tell whether opsel wrote the file, by the comment at its top."""
    with open(path, "rb") as file:
        head = file.read(_MARK_WITHIN)
    return re.search(rb"(?:#|//|/\*|<!--)\s*" + OWN_MARK.encode(), head) is not None


def is_stream(path: str) -> bool:
    """Tell whether `path` passes bytes on, as a pipe, `/dev/stdout` or the null device does."""
    if re.fullmatch(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+", path) or path == os.devnull:
        return True
    with suppress(OSError, ValueError):
        status = os.stat(path)
        is_null = stat.S_ISCHR(status.st_mode) and status.st_rdev == os.stat(os.devnull).st_rdev
        return is_null or stat.S_ISFIFO(status.st_mode)
    return False


def is_stdout(path: str) -> bool:
    """Tell whether what is written to `path` comes out where this process prints."""
    with suppress(OSError):
        return is_stream(path) and os.path.samestat(os.stat(path), os.fstat(1))
    return False


def write_outputs(
    contents: Mapping[str, bytes],
    inputs: Iterable[str] = (),
    *,
    force: bool = False,
    is_generated: Callable[[str], bool] = is_own_output,
) -> list[str]:
    """Write to paths that the user named, which may be pipes. Returns those that changed.

    `refuse_loss` says which existing files are replaced.
    """
    inputs = list(inputs)
    streams = {path: content for path, content in contents.items() if is_stream(path)}
    files = {path: content for path, content in contents.items() if path not in streams}
    refuse_loss(files, inputs, force=force, is_generated=is_generated)
    for path, content in streams.items():
        with _naming_the_file(path):
            if os.path.isfile(path) and _identity(path) in set(map(_identity, inputs)):
                raise _is_an_input(path, can_force=False)
            with open(path, "ab") as stream:
                stream.write(content)
    return [*streams, *replace_files(files)]


def refuse_loss(
    contents: Mapping[str, bytes],
    inputs: Iterable[str],
    *,
    force: bool,
    is_generated: Callable[[str], bool],
) -> None:
    """Raise if a write would replace an input, or without `force` a file that no tool made."""
    read = set(map(_identity, inputs))
    for path, content in contents.items():
        with _naming_the_file(path):
            if not os.path.exists(path) or _holds(path, content):
                continue
            replaceable = not os.path.getsize(path) or is_generated(path)
            if _identity(path) in read and not (force and replaceable):
                raise _is_an_input(path, can_force=replaceable)
            if not (force or replaceable):
                raise OpselError(
                    "opsel did not write this file, and so does not replace it",
                    where=path,
                    hint="Move it away or name another output. --force replaces it.",
                )


def replace_files(contents: Mapping[str, Data]) -> list[str]:
    """Replace each file that differs, whoever wrote it, and return the paths of those."""
    with ExitStack() as stack:
        for folder in sorted({os.path.dirname(_real(path)) for path in contents}):
            stack.enter_context(exclusive_use(folder))
        staged = stack.enter_context(_staging(contents))
        for path, (target, temporary) in staged.items():
            with _naming_the_file(path):
                os.replace(temporary, target)
    return list(staged)


def replace_together(
    folder: str, contents: Mapping[str, bytes], removed: Iterable[str] = ()
) -> list[str]:
    """Do as `replace_files` does, and remove some files, so that old and new never stand together.

    A new YAML beside an old header would build a runtime that aborts. So the first file is replaced
    only once the others are gone, and a killed run leaves files missing, which stops a build. The
    caller holds `folder` through `exclusive_use`.
    """
    with _staging(contents) as staged, _naming_the_file(folder):
        targets = [target for target, _ in staged.values()]
        for target in [*targets[1:], *map(_real, removed)]:
            with suppress(FileNotFoundError):
                os.unlink(target)
        for target, temporary in staged.values():
            os.replace(temporary, target)
    return list(staged)


@contextmanager
def exclusive_use(folder: str) -> Iterator[None]:
    """Make a second run wait, so that the folder's files all come from one run.

    Where the system has no lock on a folder, as on Windows, each file is still whole.
    """
    held, real = _held_folders.get(), _real(folder)
    with ExitStack() as stack:
        if real not in held:
            with suppress(ImportError, OSError, ValueError):
                import fcntl

                os.makedirs(real, exist_ok=True)
                descriptor = os.open(real, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            stack.callback(_held_folders.reset, _held_folders.set(held | {real}))
        yield


def remove_temporaries(path: str) -> None:
    """Remove the half-made copies of a file that a killed run left beside it."""
    folder, name = os.path.split(path)
    with suppress(OSError):
        for other in os.listdir(folder):
            rest = other.removeprefix(f".{name[:200]}.")
            if rest != other and re.fullmatch(r"[0-9a-f]{12}\.tmp", rest):
                os.unlink(os.path.join(folder, other))


@contextmanager
def _staging(contents: Mapping[str, Data]) -> Iterator[dict[str, tuple[str, str]]]:
    """Write each changed file beside its target, so that a full disk changes nothing."""
    staged: dict[str, tuple[str, str]] = {}
    try:
        for path, content in contents.items():
            with _naming_the_file(path):
                target = _real(path)
                remove_temporaries(target)
                if not _holds(path, content):
                    folder, name = os.path.split(target)
                    temporary = os.path.join(folder, f".{name[:200]}.{os.urandom(6).hex()}.tmp")
                    staged[path] = (target, temporary)
                    _write_like(temporary, content, target)
        yield staged
    finally:
        for _, temporary in staged.values():
            with suppress(OSError):
                os.unlink(temporary)


def _write_like(path: str, content: Data, model: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "xb") as file:
        file.writelines(chunks(content))
    with suppress(OSError):
        os.chmod(path, stat.S_IMODE(os.stat(model).st_mode))


@contextmanager
def _naming_the_file(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, ValueError) as error:
        raise OpselError(
            f"cannot write the file: {getattr(error, 'strerror', None) or error}",
            where=path,
            hint="Check that the folder is writable and that the disk has room.",
        ) from None


def _holds(path: str, content: Data) -> bool:
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return False
    if not stat.S_ISREG(mode):
        kinds = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket"}
        raise OpselError(
            f"this is {kinds.get(stat.S_IFMT(mode), 'a device')}, which opsel never replaces",
            where=path,
            hint="Move it away, or name another output.",
        )
    with open(path, "rb") as file:
        same = all(file.read(len(chunk)) == bytes(chunk) for chunk in chunks(content))
        return same and not file.read(1)


def _is_an_input(path: str, *, can_force: bool) -> OpselError:
    return OpselError(
        "this is one of the inputs, which opsel does not replace",
        where=path,
        hint="Name another output." + (" To add to it, pass --force." if can_force else ""),
    )


def _identity(path: str) -> tuple[int, int] | str:
    """Return what two names of one file have in common, links and letter case included."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        if status.st_ino:
            return status.st_dev, status.st_ino
    return os.path.normcase(_real(path))


def _real(path: str) -> str:
    with _naming_the_file(path):
        return os.path.realpath(path)
