"""Where the kernels' machine code is kept, and who compiles what is missing there."""

import hashlib
import os
import pickle
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize

from appearance_loc.compiler_process import CompilerProcess
from appearance_loc.errors import InputError
from appearance_loc.files import written_atomically

# Room for about ten versions of the package. The files that were used longest ago go first.
MAX_CACHE_FILES = 1000
CHECKSUM_BYTES = hashlib.sha256().digest_size
# Beside Python's own compiled files, so that every user of the installation finds them.
INSTALLATION = Path(__file__).parent / "__pycache__" / "kernels"
_CONFIG: Any = numba.config  # Its names are made at run time, from the NUMBA_* variables.


def compile_in_child_process() -> None:
    """From now on. A process that compiles by itself keeps 100 MB for the rest of its life."""
    DiskCache.child = CompilerProcess()


def use_widest_folder() -> Path:
    """From now on use only the writable folder that most users read. It then gets all kernels."""
    for folder in [*_installed_folders(), *_own_folders()]:
        with suppress(OSError):
            _prepare(folder)
            tempfile.TemporaryFile(dir=folder).close()
            DiskCache.only_folder = folder
            return folder
    raise InputError("no folder for the kernels can be written; name one in NUMBA_CACHE_DIR")


class DiskCache(caching.NullCache):
    """One file for each kernel and signature, named by a hash of all that is compiled into it.

    Numba's own cache misses a change to another file that a kernel uses, and raises for a damaged
    file or a read-only installation. Here any failure means only that the kernel is compiled.
    """

    child: CompilerProcess | None = None
    only_folder: Path | None = None

    def __init__(self, jitted: Any) -> None:
        self._jitted = jitted

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._file_name(sig, target_context)
        found = self._load(name, target_context)
        if found is None and self.child and self.child.compile(self._jitted, sig):
            found = self._load(name, target_context)
            if found is None:  # Nothing can be kept, so the child would only double the work.
                DiskCache.child = None
        return found

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # The code holds addresses of this process.
            return
        name = self._file_name(sig, cres.target_context)
        for folder in [self.only_folder] if self.only_folder else _own_folders():
            with suppress(Exception):
                _prepare(folder)
                payload = serialize.dumps(cres._reduce())
                with written_atomically(folder / name) as draft:
                    draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                _remove_oldest(folder)
                return

    def _load(self, name: str, target_context: Any) -> Any:
        folders = [*_installed_folders(), *_own_folders()]
        for folder in [self.only_folder] if self.only_folder else folders:
            with suppress(Exception):
                _check_owner(folder)
                content = (folder / name).read_bytes()
                checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(payload).digest():
                    with suppress(OSError):
                        os.utime(folder / name)
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def _file_name(self, signature: Any, target_context: Any) -> str:
        processor = target_context.codegen().magic_tuple()
        libraries = sys.hexversion, numba.__version__, np.__version__, _CONFIG.BOUNDSCHECK
        fields = [getattr(argument, "fields", None) for argument in signature]  # of named tuples
        key = repr([processor, libraries, signature, fields, *_ingredients(self._jitted, [])])
        return f"{self._jitted.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"


def _ingredients(value: Any, visited: list[Any]) -> Iterator[Any]:
    """A kernel's code, with that of the kernels it calls and the constants that they read.

    It is taken from memory, since the source files may have changed since they were imported.
    """
    if numba.extending.is_jitted(value):
        function = value.py_func
        yield function.__module__, function.__qualname__
        if value not in visited:
            visited.append(value)
            names = sorted(_names_in(function.__code__))
            used = [function.__globals__.get(name) for name in names]
            modules = [each for each in used if isinstance(each, ModuleType)]
            used += [vars(module).get(name) for module in modules for name in names]
            used += [cell.cell_contents for cell in function.__closure__ or ()]
            options = sorted(value.targetoptions.items())
            yield from _ingredients([function.__code__, function.__defaults__, options], visited)
            yield from _ingredients(used, visited)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _ingredients(value.co_consts, visited)
    elif isinstance(value, list | tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _ingredients(item, visited)
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, np.ndarray | np.generic):
        yield value.dtype, value.shape, value.tobytes()
    else:  # The repr of a function or module holds its address or path.
        yield getattr(value, "__name__", value), getattr(value, "_fields", None)


def _names_in(code: CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


def _installed_folders() -> list[Path]:
    """A folder that the user names takes the installation's place too."""
    return [] if _CONFIG.CACHE_DIR else [INSTALLATION]


def _own_folders() -> Iterator[Path]:
    """The user's cache folder, then a temporary one for when that cannot be written."""
    chosen = _CONFIG.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    with suppress(RuntimeError):  # The user has no home.
        yield Path(chosen).expanduser() / "appearance_loc" / "kernels"
    with suppress(FileNotFoundError):  # No temporary folder can be written.
        yield Path(tempfile.gettempdir()) / f"appearance_loc-kernels-{os.getuid()}"


def _prepare(folder: Path) -> None:
    folder.mkdir(0o755, parents=True, exist_ok=True)
    _check_owner(folder)


def _check_owner(folder: Path) -> None:
    """Cached code is run, so only those who could change the package may be able to write it."""
    status = folder.lstat()
    trusted = 0, os.getuid(), Path(__file__).stat().st_uid
    if status.st_uid not in trusted or status.st_mode & stat.S_IWOTH:
        raise PermissionError(f"others can write to {folder}")


def _remove_oldest(folder: Path) -> None:
    with suppress(FileNotFoundError):  # Another process is doing the same.
        files = sorted(folder.glob("*.kernel"), key=lambda file: file.stat().st_mtime)
        for file in files[:-MAX_CACHE_FILES]:
            file.unlink()
