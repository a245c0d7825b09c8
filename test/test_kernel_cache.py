"""Compiled kernels are kept between runs, are never stale, and never stop a run."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import pytest

from appearance_loc import compiled, kernel_cache

CHECKOUT = Path(__file__).resolve().parents[1]
SOURCES = {
    "constants.py": "import numpy as np\nSCALE = 2\nOFFSET = 1\nTABLE = np.array([0, 10])\n",
    "callee.py": """
import constants
from appearance_loc.compiled import kernel
from constants import SCALE, TABLE

@kernel
def inner(x):
    return SCALE * x + constants.OFFSET + TABLE[1]
""",
    "caller.py": """
from appearance_loc.compiled import kernel
from callee import inner

@kernel
def outer(x):
    return inner(x) + 100
""",
}
PREAMBLE = """
import pathlib
from appearance_loc import kernel_cache
kernel_cache.INSTALLATION = pathlib.Path("installation/kernels")
"""
IN_CHILD, INSTALLING = "kernel_cache.compile_in_child_process()", "kernel_cache.use_widest_folder()"
SCRIPT = "from caller import outer; print(outer(3), 'cached' * len(outer.stats.cache_hits))"


@pytest.fixture
def run(tmp_path):
    """Calls a kernel in a new process. Gives its result, and "cached" if it was not compiled."""
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "tmp").mkdir()
    environment = os.environ | {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}
    environment |= {"PYTHONPATH": str(CHECKOUT), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}

    def run(first="", **variables):
        command = [sys.executable, "-B", "-c", PREAMBLE + first + "\n" + SCRIPT]
        output = subprocess.check_output(command, cwd=tmp_path, env=environment | variables)
        return output.decode().strip()

    return run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where this process keeps its kernels."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / "cache/appearance_loc/kernels"


def adding(amount):
    return compiled.kernel(lambda x: x + amount)


def comes_from_the_cache(amount):
    kernel = adding(amount)
    assert kernel(1) == 1 + amount
    return bool(kernel.stats.cache_hits)


def test_a_change_to_what_a_kernel_calls_or_reads_compiles_it_again(run, tmp_path):
    def after_edit(name, old, new):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
        return run()

    assert run() == "117"
    assert after_edit("constants.py", "SCALE", "UNREAD = 0\nSCALE") == "117 cached"
    assert after_edit("constants.py", "SCALE = 2", "SCALE = 3") == "120"
    assert after_edit("constants.py", "OFFSET = 1", "OFFSET = 2") == "121"
    assert after_edit("constants.py", "[0, 10]", "[0, 20]") == "131"
    assert after_edit("callee.py", "+ TABLE", "- TABLE") == "91"


def test_with_an_unwritable_package_and_home_kernels_are_still_kept(run, tmp_path):
    for name in ("home", "__pycache__"):  # Unlike permissions, a file in the way stops root too.
        (tmp_path / name).touch()

    assert [run(), run()] == ["117", "117 cached"]


def test_kernels_compiled_while_installing_serve_another_user(run):
    assert [run(), run(INSTALLING)] == ["117", "117"]  # The installer's own cache is no excuse.
    assert run(HOME="/dev/null") == "117 cached"


def test_a_user_who_may_not_write_to_the_installation_compiles_for_themselves(run, tmp_path):
    (tmp_path / "installation").touch()

    assert [run(INSTALLING), run()] == ["117", "117 cached"]


def test_kernels_for_another_processor_are_used_only_where_that_is_named(run):
    generic = {"NUMBA_CPU_NAME": "generic"}

    assert [run(INSTALLING, **generic), run(**generic), run()] == ["117", "117 cached", "117"]


def test_a_child_process_compiles_what_is_missing(run):
    assert run(IN_CHILD) == "117 cached"


def test_a_child_that_has_ended_is_replaced(run):
    script = f"""{IN_CHILD}
from callee import inner
inner(0.5)
child = kernel_cache.DiskCache.child._child
child.kill(), child.wait()"""

    assert run(script) == "117 cached"


def test_what_the_child_cannot_compile_is_compiled_here(folder, monkeypatch):
    monkeypatch.setattr(kernel_cache.DiskCache, "child", kernel_cache.CompilerProcess())

    assert [comes_from_the_cache(1), comes_from_the_cache(1)] == [False, True]


def test_with_nowhere_to_write_kernels_still_run(folder, tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "cache"))

    assert [comes_from_the_cache(1), comes_from_the_cache(1)] == [False, False]


@pytest.mark.parametrize(
    "damaged",
    [lambda _: b"", lambda data: data[:1000], lambda data: data[:500] + bytes(500) + data[1000:]],
    ids=["emptied", "cut short", "partly zeroed"],
)
def test_a_damaged_file_is_replaced(folder, damaged):
    adding(1)(1)
    (file,) = folder.iterdir()
    file.write_bytes(damaged(file.read_bytes()))

    assert [comes_from_the_cache(1), comes_from_the_cache(1)] == [False, True]


def test_each_signature_has_its_own_code(folder):
    for _ in range(2):
        kernel = adding(1)
        assert (kernel(1), kernel(0.5)) == (2, 1.5)
    assert len(kernel.stats.cache_hits) == 2


def test_the_files_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(kernel_cache, "MAX_CACHE_FILES", 2)
    for amount in (1, 2):
        adding(amount)(1)
    for file in folder.iterdir():
        os.utime(file, (0, 0))
    adding(1)(1)
    adding(3)(1)

    assert len(list(folder.iterdir())) == 2
    assert [comes_from_the_cache(amount) for amount in (1, 3, 2)] == [True, True, False]


def test_code_in_a_folder_that_anybody_can_write_is_not_run(folder):
    adding(1)(1)
    folder.chmod(0o777)

    assert not comes_from_the_cache(1)
