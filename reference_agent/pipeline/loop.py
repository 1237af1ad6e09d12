"""Running asynchronous work to its end from plain code."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

# Threads mostly wait for a warehouse, so Python's default, which follows the cores, is too few.
_THREADS = 32
_LONGEST_SLEEP_SECONDS = 0.2


def run_to_end(work: Coroutine[Any, Any, Result]) -> Result:
    """Like `asyncio.run`, and also where a loop is running already, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_beside(work)
    with asyncio.Runner() as runner:
        runner.get_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        _keep_waking(runner.get_loop())
        try:
            return runner.run(work)
        except KeyboardInterrupt:
            # Closing waits for the default executor, and a query there may take minutes.
            runner.get_loop().set_default_executor(ThreadPoolExecutor(1))
            raise


def _keep_waking(loop: asyncio.AbstractEventLoop) -> None:
    """The system may hand Ctrl-C to any thread, and Python acts on it only once the main one wakes."""
    loop.call_later(_LONGEST_SLEEP_SECONDS, _keep_waking, loop)


def _run_beside(work: Coroutine[Any, Any, Result]) -> Result:
    tasks: list[asyncio.Task[Result]] = []

    async def cancellable() -> Result:
        tasks.append(asyncio.create_task(work))
        return await tasks[0]

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(run_to_end, cancellable()).result()
        except KeyboardInterrupt:
            for task in tasks:
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise
