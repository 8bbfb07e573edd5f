"""Terminal output. Results go to stdout, and progress and messages to stderr."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

from raskoll_agents import Score

# Markup is disabled, since printed names can come from users' files.
stdout_console = Console(markup=False, emoji=False, highlight=False)
stderr_console = Console(markup=False, emoji=False, highlight=False, stderr=True)


def escape_control_characters(text: str) -> str:
    """Return `text` with each non-printable character replaced by its Python escape sequence."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_message(message: str) -> None:
    """Print `message` on stderr as one line."""
    stderr_console.print(escape_control_characters(message), soft_wrap=True)


def print_json(document: Any) -> None:
    """Print `document` on stdout as indented JSON. Raises `ValueError` if it holds NaN or infinity."""
    print(json.dumps(document, indent=2, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table on stdout, with one cell in each of `rows` for each of `headings`."""
    table = Table(
        *(Column(escape_control_characters(heading), overflow="fold") for heading in headings), box=box.SIMPLE
    )
    for row in rows:
        table.add_row(*map(escape_control_characters, row))
    stdout_console.print(table)


def print_scores(scores_by_heading: Mapping[str, Sequence[Score]]) -> None:
    """Print a table of scores and intervals for each heading in `scores_by_heading`."""
    for heading, scores in scores_by_heading.items():
        rows = [(score.name, f"{score.score:.3f}", f"{score.low:.3f}-{score.high:.3f}") for score in scores]
        print_table((heading, "Score", "95% interval"), rows)


def create_progress_bar() -> Progress:
    """Return a transient progress bar on stderr, which is disabled unless stderr is a terminal."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=stderr_console,
        transient=True,
        disable=not stderr_console.is_terminal,
    )
