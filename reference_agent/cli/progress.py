"""Progress on stderr: a bar on a terminal, plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from reference_agent.okf.markup import one_line


@contextmanager
def showing_progress(verbose: bool = False) -> Iterator[Callable[[str, int, int, str], None]]:
    """`verbose` gives a line for each item, also on a terminal."""
    from reference_agent.pipeline.run import UNDER_WAY

    if verbose or not sys.stderr.isatty():

        def print_line(stage: str, done: int, total: int, subject: str) -> None:
            tenth = max(total // 10, 10)
            if done == UNDER_WAY:
                print(f"{stage}: still at {one_line(subject)}", file=sys.stderr)
            elif done == 0:
                print(f"{stage}…", file=sys.stderr)
            elif verbose or (total > 10 and (done == total or done % tenth == 0)):
                detail = f" {one_line(subject)}" if verbose and subject else ""
                print(f"{stage}: {done}/{total}{detail}", file=sys.stderr)

        yield print_line
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[slow]}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        tasks: dict[str, TaskID] = {}

        def move_bar(stage: str, done: int, total: int, subject: str) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, slow="")
            task = next(task for task in bars.tasks if task.id == tasks[stage])
            if done == UNDER_WAY:
                bars.update(task.id, slow=one_line(subject))
            else:
                slow = "" if task.fields["slow"] == one_line(subject) else task.fields["slow"]
                bars.update(task.id, completed=done, total=total, slow=slow)

        yield move_bar
