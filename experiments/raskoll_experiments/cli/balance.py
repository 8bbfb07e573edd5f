"""The command `raskoll balance`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from raskoll_env.core.validation.names import to_snake_case
from raskoll_experiments.cli.options import (
    GameArgument,
    JsonOption,
    LuckOption,
    RayOption,
    RulesOption,
    SeedOption,
    SetOption,
    WorkersOption,
    parse_sweeps,
    resolve_rule_options,
)
from raskoll_experiments.jobs import Runner
from raskoll_experiments.name_parsing import parse_agent_name
from raskoll_experiments.terminal import escape_control_characters, print_json, print_message, stdout_console

SECTIONS_HELP = (
    "Measure only these. In any game: first_mover, seats, starts, lots (tosses), draw_rate, endings, length, "
    "mechanics, heat_maps, comebacks, skill. In some: passes, archetypes, rosters, factions, modes, matchups, "
    "wares (prices), snowballing, equilibrium, best_build."
)


def run_balance(
    game: GameArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The report's directory. Reusing it resumes the work.")],
    games: Annotated[
        int | None,
        typer.Option(help="Games under the given rules. Other trials are in proportion."),
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="The first plays every trial, the rest check it. Without it: expert,scripted.",
        ),
    ] = None,
    check_games: Annotated[int | None, typer.Option(help="As --games, for each agent after the first.")] = None,
    retrain: Annotated[
        float | None,
        typer.Option(metavar="MINUTES", help="First train a policy on the rules by self-play."),
    ] = None,
    adapt: Annotated[
        int | None,
        typer.Option(metavar="STEPS", help="Steps in which expert adapts to edited rules. Without it: 400000."),
    ] = None,
    luck_adjusted: LuckOption = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="OLD", help="Compare with these rules: a file, or a preset's name."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=V1,V2", help="Measure each value of a rule; repeat it for more."),
    ] = None,
    best_build: Annotated[
        bool, typer.Option("--best-build", help="Search for the roster or build that does best.")
    ] = False,
    sections: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help=SECTIONS_HELP),
    ] = None,
    rules: RulesOption = None,
    settings: SetOption = None,
    seed: SeedOption = None,
    workers: WorkersOption = None,
    ray: RayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find out what is unbalanced, and write a report with intervals, plots and replays."""
    from raskoll_experiments.balance import balance, registry  # SciPy's solvers are slow to import

    agent_names = [*map(parse_agent_name, _split_names(agents))] if agents else [*registry.get_default_agents(game)]
    resolved_rules = resolve_rule_options(game, rules, settings, agent_names)
    with Runner(out, ray, workers) as runner:
        report = balance(
            game,
            resolved_rules,
            agents=agent_names,
            games=games,
            check_games=check_games,
            sections=None if sections is None else [*map(to_snake_case, _split_names(sections))],
            against=against,
            sweeps=parse_sweeps(sweep or ()),
            best_build=best_build,
            retrain=retrain,
            adapt=adapt,
            luck_adjusted=luck_adjusted,
            seed=seed,
            out=out,
            runner=runner,
        )
    if as_json:
        print_json(report)
    else:
        _print_findings(report)
    print_message(f"Wrote {out / 'report.html'}")


def _split_names(option_values: Sequence[str]) -> list[str]:
    return [name.strip() for value in option_values for name in value.split(",") if name.strip()]


def _print_findings(report: Mapping[str, Any]) -> None:
    summary_text = f"{report['games_played']:,} games, players {report['players']}, seed {report['seed']}"
    stdout_console.print(escape_control_characters(f"{report['game']}: {summary_text}"))
    for finding in report["findings"]:
        verdict = finding["verdict"].replace("_", " ").capitalize()
        dispute_suffix = " (but it depends on who plays)" * any(check["contradicts"] for check in finding["checks"])
        stdout_console.print()
        stdout_console.print(escape_control_characters(f"{verdict}. {finding['title']}{dispute_suffix}"), style="bold")
        stdout_console.print(escape_control_characters(finding["text"]))
        for check in finding["checks"]:
            if check["disagrees"] and check["text"]:
                stdout_console.print(escape_control_characters(f"With {check['players']}: {check['text']}."))
