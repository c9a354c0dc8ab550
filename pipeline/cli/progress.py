"""The progress bar of a run."""

from collections.abc import Callable, Generator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ..replies import RunStatus


@contextmanager
def show_progress_bar() -> Generator[Callable[[RunStatus], None]]:
    """Yield the function that updates the bar."""
    columns = (BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as progress:
        task_id = progress.add_task("", total=None)

        def update_bar(run: RunStatus) -> None:
            counts = run["counts"]
            outcomes = [
                f"{count} {name}"
                for name, count in counts.items()
                if count and name not in ("total", "pending")
            ]
            completed = counts["total"] - counts["pending"]
            progress.update(
                task_id, total=counts["total"], completed=completed, description=", ".join(outcomes)
            )

        yield update_bar
