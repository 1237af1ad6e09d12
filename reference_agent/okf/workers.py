"""Work on many files, shared among processes when that pays."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Result = TypeVar("Result")

FILES_A_WORKER = 4_000  # fewer are done before a process has started
MAX_WORKERS = 8

# A worker imports the main script again, which would rerun one that has no `__main__` guard, and a fork is
# unsafe beside threads. So only the command line turns this on: the Python API stays in its caller's process.
may_start_processes = False


def workers_for(files: int) -> int:
    return max(1, min(os.cpu_count() or 1, MAX_WORKERS, files // FILES_A_WORKER))


def in_batches(
    work: Callable[[Sequence[str]], list[Result]], paths: Sequence[str], largest: int = 50_000
) -> Iterator[list[Result]]:
    """`work` on consecutive batches of at most `largest` paths. It must be picklable."""
    workers = workers_for(len(paths))
    size = max(1, min(largest, -(-len(paths) // workers)))
    batches = [paths[start : start + size] for start in range(0, len(paths), size)]
    pool = _pool(workers) if workers > 1 and may_start_processes else None
    if pool is None:
        yield from map(work, batches)
        return
    with pool:
        running: deque[Future[list[Result]]] = deque()
        for batch in batches:
            running.append(pool.submit(work, batch))
            if len(running) > workers:  # results wait in memory, so workers stay only just ahead
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _pool(workers: int) -> "Executor | None":
    from concurrent.futures import ProcessPoolExecutor  # slow to import, and seldom needed
    from multiprocessing import get_context

    try:
        return ProcessPoolExecutor(workers, get_context("spawn"), initializer=_follow_parent)
    except (OSError, NotImplementedError):  # some sandboxes have no semaphores
        return None


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it: an idle worker would otherwise wait for ever."""
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
