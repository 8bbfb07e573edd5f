"""Measures the benchmark's shipped reference results and expert marks, and rewrites their table in the docs.

Both commands save after each cell or mark and skip those that are up to date, so an interrupted command resumes.
"""

import re
import warnings
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer

from raskoll_agents import UnseenRulesWarning
from raskoll_env.core.serialization.files import write_atomically
from raskoll_env.tasks import TASKS, Task, get_task
from raskoll_experiments.benchmark import BASELINES, REFERENCE_PATH, build_report, load_results, run, save_results
from raskoll_experiments.benchmark.marks import hash_expert, load_expert_marks, measure_expert_mark, save_expert_marks
from raskoll_experiments.jobs import Runner

DOCS_PATH = Path(__file__).parents[1] / "docs/reference/benchmark.md"
TABLE_PATTERN = re.compile(r"^\| Task \| `maskable_ppo` .*\n(?:\|.*\n)*", re.MULTILINE)
SEED_COUNT = 5
OMITTED_CELLS = set(product(("pit_brawl", "league"), ("ppo", "dqn")))  # the docs give the reason

TasksOption = Annotated[list[str] | None, typer.Option("--task", help="Without it, all of them.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Also measure what is up to date.")]

app = typer.Typer(no_args_is_help=True, help=__doc__)


@app.command("table")
def fill_table(
    task_names: TasksOption = None,
    algorithms: Annotated[list[str] | None, typer.Option("--algorithm", help="Without it, every baseline.")] = None,
    workers: Annotated[int | None, typer.Option(help="Without it, one process for each core.")] = None,
    force: ForceOption = False,
) -> None:
    """Run the seeds from 0 to 4 that each cell lacks."""
    with Runner(workers=workers) as runner:
        for task, algorithm in product(map(get_task, task_names or TASKS), algorithms or BASELINES):
            results, cell = load_results(REFERENCE_PATH), (task.label, algorithm)
            if force:
                results = [result for result in results if (result.task, result.algorithm) != cell]
            first_seed = sum((result.task, result.algorithm) == cell for result in results)  # seeds are consecutive
            if (task.name, algorithm) in OMITTED_CELLS or first_seed >= SEED_COUNT:
                continue
            cell_results = run([algorithm], [task.label], SEED_COUNT - first_seed, first_seed=first_seed, runner=runner)
            save_results(REFERENCE_PATH, [*results, *cell_results])
            update_docs()
            print(*cell, [result.score for result in cell_results], flush=True)


@app.command("marks")
def measure_marks(
    task_names: TasksOption = None,
    max_games: Annotated[int, typer.Option("--games", min=1, help="The most games to play in a task.")] = 1024,
    force: ForceOption = False,
) -> None:
    """Score `expert` on each task whose mark is missing, is for other weights, or has fewer games."""
    warnings.simplefilter("ignore", UnseenRulesWarning)  # most tasks change the rules that expert trained on
    for task in map(get_task, task_names or TASKS):
        marks, game_count = load_expert_marks(), min(max_games, task.games)
        mark = marks.get(task.label)
        if force or mark is None or mark.expert_hash != hash_expert(task.game) or mark.games < game_count:
            marks[task.label] = measure_expert_mark(task, game_count)
            save_expert_marks(marks)
            print(task.label, marks[task.label], flush=True)
    update_docs()


def update_docs() -> None:
    """Replace the table of reference results in `DOCS_PATH`."""
    write_atomically(DOCS_PATH, TABLE_PATTERN.sub(format_table(), DOCS_PATH.read_text("utf-8")))


def format_table() -> str:
    """Return the shipped results and marks of the current task versions as a Markdown table."""
    report, marks = build_report(load_results(REFERENCE_PATH)), load_expert_marks()
    cells = {(task, entry["name"]): cell for entry in report["algorithms"] for task, cell in entry["tasks"].items()}
    rows = [["Task", *(f"`{name}`" for name in (*BASELINES, "expert"))], ["---"] * (len(BASELINES) + 2)]
    for task in TASKS.values():
        cell_texts = [format_cell(task, algorithm, cells.get((task.label, algorithm))) for algorithm in BASELINES]
        mark = marks.get(task.label)
        rows.append([f"`{task.label}`", *cell_texts, f"{mark.score:z.2f} ({mark.games:,})" if mark else "Not run"])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def format_cell(task: Task, algorithm: str, cell: dict[str, Any] | None) -> str:
    """Return the mean of `cell`, the half-width of its interval and its number of seeds."""
    if cell is None:
        return "Omitted" if (task.name, algorithm) in OMITTED_CELLS else "Not run"
    return f"{cell['score']:z.2f} ± {cell['high'] - cell['score']:.2f} ({len(cell['runs'])})"


if __name__ == "__main__":
    app()
