"""`raskoll benchmark`."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from raskoll_env.core.serialization.files import expand_user
from raskoll_env.core.validation.names import to_snake_case
from raskoll_env.tasks import TASKS, get_task
from raskoll_experiments.benchmark import BASELINES, REFERENCE_PATH, build_report, run
from raskoll_experiments.benchmark.marks import load_expert_marks
from raskoll_experiments.benchmark.results import load_result_files
from raskoll_experiments.cli.options import Command, JsonOption, RayOption, WorkersOption
from raskoll_experiments.diagnostics import warn_ineffective_option
from raskoll_experiments.jobs import Runner
from raskoll_experiments.terminal import print_json, print_message, print_table, stdout_console

DEFAULT_OUTPUT_DIRECTORY = Path("runs", "benchmark")
AID_KEYS = ("shaping", "imitation", "lookahead")

TasksOption = Annotated[
    list[str] | None, typer.Option("--task", "--tasks", metavar="NAME,...", help="Without it, all of them.")
]

benchmark_app = typer.Typer(no_args_is_help=True, help="Compare RL algorithms on fixed tasks.")


@benchmark_app.command("list", cls=Command)
def list_tasks(as_json: JsonOption = False) -> None:
    """Show the tasks, from the easiest."""
    expert_scores = {label: mark.score for label, mark in load_expert_marks().items()}
    if as_json:
        task_entries = [
            {"id": task.id, **asdict(task), "expert_score": expert_scores.get(task.label)} for task in TASKS.values()
        ]
        print_json({"tasks": task_entries})
        return
    table_rows = [
        (task.label, task.summary, f"{task.budget:,}", _format_score(expert_scores.get(task.label)))
        for task in TASKS.values()
    ]
    print_table(("Task", "What it is", "Budget", "Expert"), table_rows)
    stdout_console.print(f"Each has a Gymnasium id, such as {TASKS['tiny'].id}.")


@benchmark_app.command("run", cls=Command)
def run_benchmark(
    algorithms: Annotated[
        list[str],
        typer.Option(
            "--algorithm", "--algorithms", metavar="NAME,...", help=f"module:function, or {', '.join(BASELINES)}."
        ),
    ],
    tasks: TasksOption = None,
    seeds: Annotated[int, typer.Option(help="Runs of each algorithm on each task.")] = 3,
    seed: Annotated[int, typer.Option(help="The first of their seeds.")] = 0,
    track: Annotated[str | None, typer.Option(help="versus or self_play. Without it, your own run on versus.")] = None,
    steps: Annotated[int | None, typer.Option(help="Another budget. Such runs are reported separately.")] = None,
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Accumulates the results; the same command resumes.")
    ] = DEFAULT_OUTPUT_DIRECTORY,
    workers: WorkersOption = None,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train each algorithm on each task, and report on all the results in the output directory."""
    from raskoll_experiments.benchmark.output import BenchmarkDirectory  # needs the `lab` extra

    with BenchmarkDirectory(output_directory) as benchmark_directory, Runner(output_directory, ray, workers) as runner:
        benchmark_directory.load_results()  # reject an invalid file before training
        algorithm_and_task_names = _split_names(algorithms), _split_names(tasks or TASKS)
        new_results = run(*algorithm_and_task_names, seeds, first_seed=seed, track=track, steps=steps, runner=runner)
        report = build_report(benchmark_directory.add_results(new_results))
        benchmark_directory.write_report(report)
    _print_report(report, output_directory, as_json)


@benchmark_app.command("report", cls=Command)
def report_results(
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="RESULTS...", help="Result files, or their directories.")
    ] = None,
    reference: Annotated[bool, typer.Option("--reference", help="Add the reference results.")] = False,
    tasks: TasksOption = None,
    output_directory: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="DIR", help=f"Without it, the first directory given, or {DEFAULT_OUTPUT_DIRECTORY}."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Report on existing results."""
    from raskoll_experiments.benchmark.output import BenchmarkDirectory

    result_paths = [
        expand_user(path) for path in sources or ([] if reference else [output_directory or DEFAULT_OUTPUT_DIRECTORY])
    ]
    output_directory = output_directory or next(filter(Path.is_dir, result_paths), DEFAULT_OUTPUT_DIRECTORY)
    selectors = set(map(_normalize_task_selector, _split_names(tasks or TASKS)))
    all_runs = load_result_files([*result_paths, *[REFERENCE_PATH] * reference])
    # The reference's superseded versions are left out, unless they are named or the other results include them.
    relevant_labels = selectors | {result.task for result in load_result_files(result_paths)}
    selected_runs = [
        result
        for result in all_runs
        if {result.task_name, result.task} & selectors
        and (result.task in relevant_labels or not get_task(result.task).is_superseded)
    ]
    report = build_report(selected_runs)
    matched_selectors = {selector for result in selected_runs for selector in (result.task_name, result.task)}
    for name in sorted(selectors - matched_selectors) if tasks else ():
        warn_ineffective_option(f"--task {name}", "the results have no runs of it")
    with BenchmarkDirectory(output_directory) as benchmark_directory:
        benchmark_directory.write_report(report)
    _print_report(report, output_directory, as_json)


def _normalize_task_selector(selector: str) -> str:
    """Return the task's label if `selector` has a version, and otherwise its name, which selects every version."""
    task = get_task(selector)
    return task.name if to_snake_case(selector) == task.name else task.label


def _split_names(comma_separated_lists: Iterable[str]) -> list[str]:
    return [name.strip() for names in comma_separated_lists for name in names.split(",")]


def _print_report(report: Mapping[str, Any], output_directory: Path, as_json: bool) -> None:
    print_message(f"The report is {output_directory / 'report.html'}")
    if as_json:
        print_json(report)
        return
    algorithms, shared_tasks = report["algorithms"], report["shared_tasks"]
    table_rows = [
        (
            task,
            algorithm["name"],
            *_format_estimate(algorithm["tasks"][task]),
            _format_score(report["expert_scores"].get(task)),
        )
        for task in report["tasks"]
        for algorithm in algorithms
        if task in algorithm["tasks"]
    ]
    print_table(("Task", "Algorithm", "Score", "95% interval", "Expert"), table_rows)
    headings = ["Algorithm", "Track", "Aids"]
    table_rows = [
        (algorithm["name"], algorithm["track"], ", ".join(filter(algorithm.get, AID_KEYS)) or "none")
        for algorithm in algorithms
    ]
    if len(shared_tasks) > 1:
        headings += [f"IQM of {len(shared_tasks)} tasks", "95% interval"]
        table_rows = [
            (*row, *_format_estimate(algorithm["iqm"])) for row, algorithm in zip(table_rows, algorithms, strict=True)
        ]
    print_table(headings, table_rows)
    stdout_console.print("random scores 0, and scripted 1.")
    if superseded_tasks := report["superseded_tasks"]:
        stdout_console.print(f"These have later versions, which are not comparable: {', '.join(superseded_tasks)}.")


def _format_score(score: float | None) -> str:
    return "" if score is None else f"{score:z.2f}"


def _format_estimate(estimate: Mapping[str, Any]) -> tuple[str, ...]:
    interval_text = "" if estimate["low"] is None else f"{estimate['low']:z.2f} to {estimate['high']:z.2f}"
    return _format_score(estimate["score"]), interval_text
