"""`raskoll match`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import raskoll_agents
from raskoll_agents.evaluation.scores import LuckAdjustedScore
from raskoll_experiments.cli.options import (
    GameArgument,
    JsonOption,
    RulesOption,
    SeedOption,
    SetOption,
    define_agent_arguments,
    resolve_rule_options,
)
from raskoll_experiments.terminal import (
    create_progress_bar,
    print_json,
    print_message,
    print_scores,
    print_table,
    stdout_console,
)


def match(
    game: GameArgument,
    agents: Annotated[
        list[str],
        define_agent_arguments("One for each seat: a built-in agent, a run directory, a zip or module:name."),
    ],
    games: Annotated[int, typer.Option(help="How many games to play.")] = 1000,
    fixed_seats: Annotated[bool, typer.Option("--fixed-seats", help="Keep the agents in the seats as listed.")] = False,
    threads: Annotated[int | None, typer.Option(help="Thread count. By default, up to one for each core.")] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a replay of each game in this directory.")
    ] = None,
    luck_adjusted: Annotated[
        bool, typer.Option("--luck-adjusted", help="Also give each score with the luck of the dice subtracted.")
    ] = False,
    value: Annotated[
        str | None, typer.Option(metavar="AGENT", help="The td run that measures luck. The default is expert.")
    ] = None,
    rules: RulesOption = None,
    settings: SetOption = None,
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play agents against each other, and score them with 95% intervals."""
    game_rules = resolve_rule_options(game, rules, settings, agents)
    with create_progress_bar() as progress_bar:
        playing_task_id = progress_bar.add_task("Playing", total=games)
        recording_task_id = progress_bar.add_task("Recording", total=games, visible=record is not None)
        match_result = raskoll_agents.match(
            game,
            agents,
            games,
            rules=game_rules,
            seed=seed,
            fixed_seats=fixed_seats,
            threads=threads,
            on_heat=lambda batch: progress_bar.advance(playing_task_id, len(batch.slot_indices)),
            record=record,
            on_replay=lambda path: progress_bar.advance(recording_task_id),
            luck_adjusted=luck_adjusted or value is not None,
            value=value,
        )
    if record is not None:
        print_message(f"Wrote {games:,} replay{'s' * (games > 1)} in {record}")
    if as_json:
        print_json(asdict(match_result))
    else:
        _print_result(match_result)


def _print_result(match_result: raskoll_agents.MatchResult) -> None:
    seating_text = "fixed" if match_result.fixed_seats else "rotated"
    endings_text = ", ".join(f"{ending} {share:.1%}" for ending, share in match_result.endings.items())
    stdout_console.print(
        f"{match_result.game}: {match_result.games:,} games, seats {seating_text}, seed {match_result.seed}"
    )
    for heading, scores in {"Agent": match_result.agents, "Seat": match_result.seats}.items():
        if adjusted_scores := [score for score in scores if isinstance(score, LuckAdjustedScore)]:
            _print_adjusted_scores(heading, adjusted_scores)
        else:
            print_scores({heading: scores})
    stdout_console.print(f"Draws: {match_result.draw_rate:.1%}. Mean length: {match_result.mean_rounds:.1f} rounds.")
    stdout_console.print(f"Endings: {endings_text}.")


def _print_adjusted_scores(heading: str, scores: list[LuckAdjustedScore]) -> None:
    rows = [
        (
            score.name,
            *(f"{entry.score:.3f} ({entry.low:.3f}-{entry.high:.3f})" for entry in (score, score.adjusted)),
            f"{score.variance_ratio:.1f}",
        )
        for score in scores
    ]
    print_table((heading, "Score (95% interval)", "Luck-adjusted", "Variance ratio"), rows)
