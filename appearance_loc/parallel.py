"""Long offline jobs: spread over the cores, and reporting their progress."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")

MOST_WORKERS = 4  # the Python between the compiled parts cannot feed more


Item = TypeVar("Item")


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """The results in the order of `jobs`, of which only a few are taken at a time."""
    workers = min(os.cpu_count() or 1, MOST_WORKERS)
    running: list[Future[Result]] = []
    with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > 2 * workers:
                yield running.pop(0).result()
        for future in running:
            yield future.result()


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
        """Pass `items` through, showing how many of `total` are done."""


def silently(items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
    return items
