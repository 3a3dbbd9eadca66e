"""Compiled kernels on disk, each in a file named by all that it was built from.

Numba's own cache watches only a kernel's file and not its helpers', fails where it cannot write,
and has an index that two processes can garble.
"""

import hashlib
import inspect
import os
import pickle
import re
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from wordknit.progress import note

_PACKAGE = Path(__file__).parents[1]
_IMPORTED_AT = time.time()  # before any kernel or helper is defined
_NAMES = r"\([^)]*|(?:.*\\\n)*.*"  # in brackets, or to the end of the statement
_IMPORT = re.compile(rf"\n *(?:from wordknit([\w.]*) import ({_NAMES})|import wordknit\b|from \.)")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_MOST_FILES = 500  # about ten versions of every kernel


class KernelCache(NullCache):  # type: ignore[misc]
    """Takes the place of one dispatcher's cache. Whatever fails here costs only a compilation."""

    def __init__(self, function: Callable[..., Any], lanes: int) -> None:
        self._function, self._lanes = function, lanes

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):
            path = self._path(signature, context.codegen())
            saved = path.read_bytes()
            checksum, payload = saved[:_CHECKSUM_BYTES], saved[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:  # LLVM would crash on damaged code
                with suppress(OSError):
                    os.utime(path)
                return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses, which hold in this process alone
            return
        try:
            path, payload = self._path(signature, compiled.codegen), dumps(compiled._reduce())
            _write(path, hashlib.sha256(payload).digest() + payload)
        except Exception as error:
            _say_not_kept(getattr(error, "strerror", None) or str(error))
        else:
            _drop_least_recently_used(path.parent)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        sources = imported_sources(Path(inspect.getfile(function)))
        if any(map(_has_changed_since_import, sources)):
            raise RuntimeError("wordknit has changed on disk since it was imported")
        key = (
            (function.__module__, function.__qualname__, function.__code__.co_firstlineno),
            dumps([cell.cell_contents for cell in function.__closure__ or ()]),
            [hashlib.sha256(source.encode()).digest() for source in sources.values()],
            (signature, self._lanes, codegen.magic_tuple()),
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            (numba.config.BOUNDSCHECK, numba.config.DEBUGINFO_DEFAULT, numba.config.OPT),
        )
        return _folder() / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.kernel"


def imported_sources(module: Path) -> dict[Path, str]:
    """Return a module's source, and that of every module of wordknit that its imports lead to.

    It searches for the imports, since parsing would slow each start.
    """
    sources: dict[Path, str] = {}
    waiting = [module]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources[path] = path.read_text(encoding="utf-8")
            for origin, names in _IMPORT.findall("\n" + sources[path]):
                waiting += _files_imported(_PACKAGE.joinpath(*origin.split(".")), names)
    return sources


def _files_imported(origin: Path, names: str) -> list[Path]:
    """From a package, anything but plain modules stands for all that is in it."""
    if not origin.is_dir():
        return [module] if (module := origin.with_suffix(".py")).exists() else []
    modules = [origin / f"{name}.py" for name in re.findall(r"(\w+)(?: as \w+)?", names)]
    return modules if modules and all(map(Path.exists, modules)) else sorted(origin.rglob("*.py"))


def _has_changed_since_import(path: Path) -> bool:
    """After an upgrade, a running process would save its old code under the new source's name."""
    status = path.stat()
    return any(_IMPORTED_AT < stamp <= time.time() for stamp in (status.st_mtime, status.st_ctime))


def _folder() -> Path:
    """There is no falling back on a shared temporary folder, where others could plant code."""
    if chosen := numba.config.CACHE_DIR:
        return Path(chosen) / "wordknit"
    # Older platformdirs leave the "~" of a user who has no home. This raises for it.
    return platformdirs.user_cache_path("wordknit", appauthor=False).expanduser() / "kernels"


def _write(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_stem(f"draft-{secrets.token_hex(8)}")
    try:
        draft.write_bytes(contents)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _drop_least_recently_used(folder: Path) -> None:
    with suppress(OSError):  # another process is at it too
        files = sorted(folder.glob("*.kernel"), key=lambda path: path.stat().st_mtime)
        for path in files[:-_MOST_FILES]:
            path.unlink()


@cache
def _say_not_kept(cause: str) -> None:
    note(
        f"The compiled kernels cannot be kept ({cause}), so the next run compiles them again. "
        "NUMBA_CACHE_DIR chooses their folder."
    )
