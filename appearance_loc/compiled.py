"""The decorator for the loops that the profile says must be machine code, and its disk cache.

A kernel checks no bounds, so its caller sees to the shapes. Its innermost loop should be long and
run along memory, since only such a loop becomes SIMD. A computed index is made unsigned, or it
would be checked for counting from the end. Each kernel adds about half a second to the first start.
"""

import hashlib
import os
import pickle
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, compiler, serialize

from appearance_loc.arrays import Floats
from appearance_loc.files import written_atomically

Function = TypeVar("Function", bound=Callable[..., Any])

# Free reordering lets loops use SIMD. NaN keeps its meaning, since bounds checks rely on it.
ARITHMETIC = {"reassoc", "contract", "arcp", "nsz", "afn"}
# Literals would promote the loops to float64 and halve their speed.
ZERO, HALF, ONE, TINY = map(np.float32, (0, 0.5, 1, 1e-12))
# Room for about ten versions of the package. The files that were used longest ago go first.
MAX_CACHE_FILES = 1000
CHECKSUM_BYTES = hashlib.sha256().digest_size
_CONFIG: Any = numba.config  # Its names are made at run time, from the NUMBA_* variables.


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    jit = numba.njit(nogil=True, fastmath=ARITHMETIC, error_model="numpy")
    return cast(Function, cached(jit(function)))


def cached(jitted: Function) -> Function:
    """Keep a `numba.njit` function's machine code on disk. Use this in place of `cache=True`."""
    cast(Any, jitted)._cache = _DiskCache(jitted)
    return jitted


class _DiskCache(caching.NullCache):
    """One file for each kernel and signature, named by a hash of all that is compiled into it.

    Numba's own cache misses a change to another file that a kernel uses, and raises for a damaged
    file or a read-only installation. Here any failure means only that the kernel is compiled.
    """

    def __init__(self, jitted: Any) -> None:
        self._jitted = jitted

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._file_name(sig, target_context)
        for folder in _cache_folders():
            with suppress(Exception):
                _check_owner(folder)
                content = (folder / name).read_bytes()
                checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(payload).digest():
                    with suppress(OSError):
                        os.utime(folder / name)
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # The code holds addresses of this process.
            return
        name = self._file_name(sig, cres.target_context)
        for folder in _cache_folders():
            with suppress(Exception):
                folder.mkdir(0o755, parents=True, exist_ok=True)
                _check_owner(folder)
                payload = serialize.dumps(cres._reduce())
                with written_atomically(folder / name) as draft:
                    draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                _remove_oldest(folder)
                return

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


def _cache_folders() -> Iterator[Path]:
    """The user's cache folder, then a temporary one for when that cannot be written."""
    chosen = _CONFIG.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    with suppress(RuntimeError):  # The user has no home.
        yield Path(chosen).expanduser() / "appearance_loc" / "kernels"
    with suppress(FileNotFoundError):  # No temporary folder can be written.
        yield Path(tempfile.gettempdir()) / f"appearance_loc-kernels-{os.getuid()}"


def _check_owner(folder: Path) -> None:
    """Cached code is run, so no other user may be able to put it there."""
    status = folder.lstat()
    if status.st_uid not in (0, os.getuid()) or status.st_mode & stat.S_IWOTH:
        raise PermissionError(f"others can write to {folder}")


def _remove_oldest(folder: Path) -> None:
    with suppress(FileNotFoundError):  # Another process is doing the same.
        files = sorted(folder.glob("*.kernel"), key=lambda file: file.stat().st_mtime)
        for file in files[:-MAX_CACHE_FILES]:
            file.unlink()


@kernel
def dot(first: Floats, second: Floats) -> np.float32:
    total = ZERO
    for i in range(len(first)):
        total += np.float32(first[i]) * second[i]
    return total


@kernel
def add_scaled(total: Floats, values: Floats, scale: float) -> None:
    for i in range(len(total)):
        total[i] += np.float32(scale) * np.float32(values[i])


@kernel
def add_products(total: Floats, first: Floats, second: Floats) -> None:
    for i in range(len(total)):
        total[i] += first[i] * second[i]


@kernel
def solved(matrix: Floats, right: Floats) -> Floats:
    """By Cholesky: (k,) x with `matrix` x = `right`, from a positive definite lower half."""
    size = len(right)
    factor = np.empty((size + 1, size))  # The last row substitutes `right` forward on the way.
    for row in range(size + 1):
        for column in range(min(row + 1, size)):
            rest = matrix[row, column] if row < size else right[column]
            for i in range(column):
                rest -= factor[row, i] * factor[column, i]
            factor[row, column] = np.sqrt(rest) if row == column else rest / factor[column, column]
    solution = factor[size]
    for row in range(size - 1, -1, -1):
        solution[row] /= factor[row, row]
        for i in range(row):
            solution[i] -= factor[row, i] * solution[row]
    return solution
