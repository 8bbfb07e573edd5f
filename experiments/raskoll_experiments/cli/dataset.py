"""`raskoll dataset`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich import filesize

from raskoll_experiments.cli.options import (
    GameArgument,
    JsonOption,
    RulesOption,
    SeedOption,
    SetOption,
    define_agent_option,
    resolve_rule_options,
)
from raskoll_experiments.name_parsing import parse_agent_name
from raskoll_experiments.terminal import (
    create_progress_bar,
    escape_control_characters,
    print_json,
    print_scores,
    stdout_console,
)


def record_dataset(
    game: GameArgument,
    agent: Annotated[str, define_agent_option("The agent to record.")] = "scripted",
    opponents: Annotated[
        list[str] | None,
        typer.Option(
            "--opponent",
            metavar="AGENT",
            help="Without it, scripted. Give one for all the other seats, or one for each.",
        ),
    ] = None,
    episodes: Annotated[int, typer.Option("--episodes", "--games", help="How many games to record.")] = 1000,
    seat: Annotated[int | None, typer.Option(help="The agent's seat. Without it, one is drawn for each game.")] = None,
    dataset_id: Annotated[
        str | None,
        typer.Option("--id", metavar="ID", help="Without it, raskoll/GAME/AGENT-vs-OPPONENT-v0."),
    ] = None,
    output_directory: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="The root directory of datasets. Without it, Minari's own."),
    ] = None,
    threads: Annotated[int | None, typer.Option(help="Worker threads. Without it, one per core.")] = None,
    rules: RulesOption = None,
    settings: SetOption = None,
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record an agent's games as a Minari dataset, with action masks."""
    from raskoll_experiments.datasets.making import write_dataset

    opponent_names = [*map(parse_agent_name, opponents or ["scripted"])]
    game_rules = resolve_rule_options(game, rules, settings, [agent, *opponent_names])
    with create_progress_bar() as progress_bar:
        task_id = progress_bar.add_task("Playing", total=episodes)
        dataset = write_dataset(
            game,
            agent,
            episodes,
            opponent=opponent_names,
            seat=seat,
            rules=game_rules,
            seed=seed,
            dataset_id=dataset_id,
            out=output_directory,
            threads=threads,
            on_episode=lambda: progress_bar.advance(task_id),
        )
    dataset_summary = dataset.summary
    if as_json:
        print_json({"id": dataset.id, "path": str(dataset.path), "bytes": dataset.bytes, **asdict(dataset_summary)})
        return
    stdout_console.print(
        f"{game}: {dataset_summary.episodes:,} episode{'s' * (episodes > 1)}, {dataset_summary.steps:,} steps, "
        f"{filesize.decimal(dataset.bytes)}, seed {dataset_summary.seed}"
    )
    print_scores({"Agent": [dataset_summary.agent]})
    path_hint = "" if output_directory is None else f", with MINARI_DATASETS_PATH set to {output_directory}"
    for line in (f"Wrote {dataset.path}", f'Load it by minari.load_dataset("{dataset.id}"){path_hint}'):
        stdout_console.print(escape_control_characters(line), soft_wrap=True)
