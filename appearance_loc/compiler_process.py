"""Compiles kernels into the disk cache from a child process, which takes its memory with it."""

import importlib
import os
import pickle
import select
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

IDLE_SECONDS = 5.0  # after which the child ends
SERVE = "from appearance_loc.compiler_process import serve; serve()"


class CompilerProcess:
    """Starts the child when it is needed. Numba's lock lets in one caller at a time."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def compile(self, jitted: Any, signature: Any) -> bool:
        """Whether the child did. It cannot where a kernel is not a name in a module."""
        with suppress(OSError, pickle.PicklingError, AttributeError):
            request = pickle.dumps((jitted.__module__, jitted.__qualname__, signature))
            return self._ask(request) or self._ask_new_child(request)
        return False

    def _ask_new_child(self, request: bytes) -> bool:
        self._child = subprocess.Popen(
            [sys.executable, "-c", SERVE],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # The caller then compiles, and meets any error itself.
        )
        threading.Thread(target=self._child.wait, daemon=True).start()  # Leaves no zombie.
        return self._ask(request)

    def _ask(self, request: bytes) -> bool:
        if not (self._child and self._child.stdin and self._child.stdout):
            return False
        with suppress(BrokenPipeError):
            self._child.stdin.write(request)
        return bool(self._child.stdout.read(1))


def serve() -> None:
    """The child. It answers each request with a byte, and ends with its parent at the latest."""
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library may print.
    while select.select([sys.stdin], [], [], IDLE_SECONDS)[0]:
        module, name, signature = pickle.load(sys.stdin.buffer)
        getattr(importlib.import_module(module), name).compile(signature)
        os.write(answers, b".")
