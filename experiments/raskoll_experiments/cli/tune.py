"""The command `raskoll tune`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from raskoll_experiments.cli.options import JsonOption, RayOption, SeedOption, WorkersOption
from raskoll_experiments.jobs import Runner
from raskoll_experiments.rule_formatting import format_toml_value
from raskoll_experiments.terminal import (
    escape_control_characters,
    print_json,
    print_message,
    print_table,
    stdout_console,
)

VERDICT_MESSAGES = {
    "met": "Every goal is met.",
    "missed": "A goal is missed.",
    "cannot_tell": "No goal is clearly missed, but it would take more games to be sure of all of them.",
}


def run_tune(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The ranges and the goals.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For rules.toml and summary.json, and to resume.")],
    seed: SeedOption = None,
    workers: WorkersOption = None,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search for the smallest edit of the rules that meets a study's goals."""
    from raskoll_experiments import tuning  # Optuna is slow to import, and an extra

    with Runner(out, ray, workers) as runner:
        summary = tuning.tune(study, out, seed=seed, runner=runner)
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)
    print_message(f"Wrote rules.toml and summary.json in {out}")


def _print_summary(summary: Mapping[str, Any]) -> None:
    from raskoll_experiments.balance.formatting import format_estimate  # the package is slow to import

    stdout_console.print(f"{summary['game']}: {len(summary['trials']):,} trials, seed {summary['seed']}")
    edit_rows = [
        (
            key,
            "" if (old_value := summary["were"][key]) is None else format_toml_value(old_value),
            format_toml_value(new_value),
        )
        for key, new_value in summary["changes"].items()
    ]
    if edit_rows:
        print_table(("Rule", "Before", "After"), edit_rows)
    else:
        stdout_console.print("No edit was worth its penalty.")
    for confirmation in summary["levels"]:
        stdout_console.print(
            escape_control_characters(f"{confirmation['agent']}, {confirmation['games']:,} fresh games, 95% intervals")
        )
        goal_rows = [
            (
                path,
                _format_target(path, *goal["band"]),
                *(
                    "none" if goal[stage] is None else format_estimate(path, goal[stage])
                    for stage in ("before", "after")
                ),
                goal["verdict"].replace("_", " "),
            )
            for path, goal in confirmation["goals"].items()
        ]
        print_table(("Goal", "Target", "Before", "After", "Verdict"), goal_rows)
    if (adaptation := summary.get("adaptation")) and adaptation["steps"]:
        moved_text = ", ".join(adaptation["changed"]) or "no goal by a clear margin"
        stdout_console.print(escape_control_characters(f"Doubling expert's adaptation moved {moved_text}."))
    stdout_console.print(VERDICT_MESSAGES[summary["verdict"]])


def _format_target(path: str, *bounds: float | None) -> str:
    from raskoll_experiments.balance.formatting import format_score

    lower_text, upper_text = (None if bound is None else format_score(path, bound) for bound in bounds)
    if lower_text is None or upper_text is None:
        return f"at most {upper_text}" if lower_text is None else f"at least {lower_text}"
    return f"{lower_text.partition(' ')[0]} to {upper_text}"
