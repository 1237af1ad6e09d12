"""Work on many files, shared among processes when that pays.

`multiprocessing` would run the caller's script again or fork its threads, so workers are plain commands.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

FILES_A_WORKER = 4_000  # fewer are done before a process has started
MAX_WORKERS = 8

_WORKER = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "work, paths = pickle.load(sys.stdin.buffer); pickle.dump(work(paths), sys.stdout.buffer)"
)


def workers_for(files: int) -> int:
    return max(1, min(os.cpu_count() or 1, MAX_WORKERS, files // FILES_A_WORKER))


def in_batches(
    work: Callable[[Sequence[str]], list[Result]], paths: Sequence[str], largest: int = 50_000
) -> Iterator[list[Result]]:
    """`work` on consecutive batches of at most `largest` paths. It must be picklable."""
    workers = workers_for(len(paths))
    size = max(1, min(largest, -(-len(paths) // workers)))
    batches = [paths[start : start + size] for start in range(0, len(paths), size)]
    if workers == 1:
        yield from map(work, batches)
        return
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future[list[Result]]] = deque()
        for batch in batches:
            running.append(pool.submit(_in_process, work, batch))
            if len(running) > workers:  # results wait in memory, so workers stay only just ahead
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _in_process(work: Callable[[Sequence[str]], list[Result]], paths: Sequence[str]) -> list[Result]:
    request = pickle.dumps(sys.path) + pickle.dumps((work, paths))
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _WORKER], input=request, capture_output=True, check=True
        )
        results: list[Result] = pickle.loads(done.stdout)
    except (OSError, subprocess.CalledProcessError, pickle.UnpicklingError):
        return work(paths)  # where no process can start; a real fault is raised here, with its traceback
    return results
