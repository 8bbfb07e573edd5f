"""The command `raskoll tournament`."""

import json
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from raskoll_env.core.serialization.output_directory import OutputDirectory, match_json_format
from raskoll_experiments.cli.options import (
    GameArgument,
    JsonOption,
    LuckOption,
    RayOption,
    RulesOption,
    SeedOption,
    SetOption,
    WorkersOption,
    define_agent_arguments,
    define_agent_option,
    resolve_rule_options,
)
from raskoll_experiments.jobs import Runner
from raskoll_experiments.terminal import print_json, print_message, print_table, stdout_console
from raskoll_experiments.tournaments.pairings import MIN_RELIABLE_DEALS
from raskoll_experiments.tournaments.runner import DEFAULT_GAME_COUNT, Tournament, tournament

FORMAT, FORMAT_VERSION = "raskoll-tournament", 1
RESULT_FILE = "tournament.json"
MAX_PRINTED_PAIRINGS = 45  # with more, only those that fit poorly are printed


def run_tournament(
    game: GameArgument,
    agents: Annotated[
        list[str],
        define_agent_arguments("Two or more, however many seats the game has."),
    ],
    games: Annotated[int, typer.Option(help="How many games to play in all.")] = DEFAULT_GAME_COUNT,
    anchor: Annotated[
        str | None,
        define_agent_option("Rated 0. Without it: scripted, random or the first."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the games here, so that the command can resume."),
    ] = None,
    luck_adjusted: LuckOption = None,
    rules: RulesOption = None,
    settings: SetOption = None,
    seed: SeedOption = None,
    workers: WorkersOption = None,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rate agents on one Elo scale, with 95% intervals."""
    resolved_rules = resolve_rule_options(game, rules, settings, agents)
    recognizers = {RESULT_FILE: match_json_format(FORMAT)}
    directory_context = nullcontext() if out is None else OutputDirectory(out, recognizers, subdirectories=["jobs"])
    with directory_context as output_directory, Runner(out, ray, workers) as runner:
        tournament_result = tournament(
            game,
            agents,
            games,
            rules=resolved_rules,
            seed=seed,
            anchor=anchor,
            runner=runner,
            luck_adjusted=luck_adjusted,
        )
        document = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(tournament_result)}
        if output_directory:
            output_directory.write(RESULT_FILE, json.dumps(document, indent=2) + "\n")
    if min(standing.deals for standing in tournament_result.agents) < MIN_RELIABLE_DEALS:
        print_message(f"An agent played under {MIN_RELIABLE_DEALS} deals, so its interval is rough. Raise --games.")
    if as_json:
        print_json(document)
    else:
        _print_result(tournament_result)


def _print_result(tournament_result: Tournament) -> None:
    stdout_console.print(
        f"{tournament_result.game}: {tournament_result.games:,} games, "
        f"{tournament_result.deals:,} deals played from every seat, seed {tournament_result.seed}"
    )
    table_rows = [
        (
            standing.name,
            f"{standing.rating:z.0f}",
            "anchor" if standing.name == tournament_result.anchor else _format_interval(standing.low, standing.high),
            f"{lead.points:z.0f} ({_format_interval(lead.low, lead.high)})" if (lead := standing.lead) else "",
            f"{standing.score:.3f}",
        )
        for standing in tournament_result.agents
    ]
    print_table(("Agent", "Rating", "95% interval", "Lead over the next", "Score"), table_rows)
    stdout_console.print(f"{tournament_result.model} ratings in Elo points: a lead of 400 is odds of 10 to 1.")
    _print_pairings(tournament_result)


def _print_pairings(tournament_result: Tournament) -> None:
    pairings = tournament_result.pairings
    if len(pairings) > MAX_PRINTED_PAIRINGS:
        stdout_console.print(f"--json lists all {len(pairings):,} pairings.")
        pairings = [pairing for pairing in pairings if pairing.poor_fit]
    table_rows = [
        (
            pairing.agent,
            pairing.opponent,
            f"{pairing.score:.1%} ({100 * pairing.low:.1f} to {pairing.high:.1%})",
            f"{pairing.expected:.1%}",
            "poor fit" if pairing.poor_fit else "",
        )
        for pairing in pairings
    ]
    if table_rows:
        print_table(("Agent", "Against", "Finishes ahead", "Ratings predict", ""), table_rows)
    if tournament_result.luck_adjusted:
        stdout_console.print("The luck of the dice is taken out of the ratings and pairings; --raw leaves it in.")
    if tournament_result.poor_fit:
        stdout_console.print(
            "Poor fit: no one rating for each agent explains these results, so the ratings depend on who else "
            "entered. Trust the pairings.",
            style="bold",
        )


def _format_interval(lower_bound: float, upper_bound: float) -> str:
    return f"{lower_bound:z.0f} to {upper_bound:z.0f}"
