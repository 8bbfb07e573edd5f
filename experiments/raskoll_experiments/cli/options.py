"""The arguments and options that commands share."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

import raskoll_env as rk
from raskoll_agents.registry import find_run_directory, resolve_rules
from raskoll_env.core.validation.names import to_snake_case
from raskoll_experiments.diagnostics import warn_ineffective_option
from raskoll_experiments.name_parsing import parse_agent_name, parse_game_name
from raskoll_experiments.terminal import print_message

GAME_HELP = f"One of {', '.join(rk.GAMES)}, or module:name for a game of your own."
GameArgument = Annotated[str, typer.Argument(metavar="GAME", callback=parse_game_name, help=GAME_HELP)]
RulesOption = Annotated[str | None, typer.Option("--rules", metavar="FILE", help="A rules file, or a preset's name.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one rule; repeat it for more."),
]
SeedOption = Annotated[int | None, typer.Option("--seed", help="Makes the run repeatable. Without it, one is drawn.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
LuckOption = Annotated[
    bool | None,
    typer.Option(
        "--luck-adjusted/--raw", help="Subtract the luck of the dice, or never do. Without either: where it pays."
    ),
]
WorkersOption = Annotated[int | None, typer.Option("--workers", help="Worker processes. Without it, one per core.")]
RayOption = Annotated[
    str | None,
    typer.Option("--ray", metavar="ADDRESS", help="Run on Ray: local, auto or HOST:PORT."),
]

_RANGE_PATTERN = re.compile(r"\s*(-?\d{1,3})\s*\.\.\s*(-?\d{1,3})\s*")
# Group 1 matches quoted strings, booleans, inline-table keys and numbers, which stay. Group 2 matches a bare string.
_BARE_WORD_PATTERN = re.compile(r"""("[^"]*"|'[^']*'|true\b|false\b|[\w.-]+\s*=|\d[\w.+-]*)|([^\W\d][^][{},="']*)""")


class Command(TyperCommand):
    """A command that warns if a single-valued option is repeated, since only its last value is used."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, occurrences = self.make_parser(ctx).parse_args(list(args))
        for parameter, occurrence_count in Counter(occurrences).items():
            if (
                occurrence_count > 1
                and isinstance(parameter, TyperOption)
                and not (parameter.multiple or parameter.is_flag)
            ):
                warn_ineffective_option(f"an earlier {parameter.opts[0]}", "the last one replaces it")
        return super().parse_args(ctx, args)


def define_agent_option(help_text: str) -> Any:
    """Return a Typer option whose value is an agent's name, in canonical spelling."""
    return typer.Option(metavar="AGENT", help=help_text, callback=_parse_optional_agent)


def define_agent_arguments(help_text: str, metavar: str = "AGENT...") -> Any:
    """Return a Typer argument whose values are agents' names, in canonical spelling."""
    return typer.Argument(metavar=metavar, help=help_text, callback=_parse_agents)


def _parse_optional_agent(agent_name: str | None) -> str | None:
    return agent_name and parse_agent_name(agent_name)


def _parse_agents(agent_names: list[str] | None) -> list[str]:
    return [parse_agent_name(name) for name in agent_names or ()]


def resolve_rule_options(
    game: str, rules: str | None, settings: Sequence[str] | None, agents: Sequence[str | None] = ()
) -> rk.Rules:
    """Return the rules of `--rules` and `--set`. Without either, a run directory in `agents` supplies its own."""
    if rules is None and not settings and (run_directory := find_run_directory(agents)):
        run_rules = resolve_rules(game, [run_directory])
        if run_rules != rk.load_rules(game):
            print_message(f"Using the rules of {run_directory}. Give --rules to use others.")
        return run_rules
    rule_changes = parse_assignments(settings)
    if "base" in rule_changes:
        raise ValueError("--set changes single rules; name their base with --rules")
    return rk.load_rules(game, {"base": rules, **rule_changes})


def parse_sweeps(sweeps: Sequence[str], option_name: str = "--sweep") -> dict[str, list[Any]]:
    """Return the values of each `KEY=V1,V2` or `KEY=LOW..HIGH` in `sweeps`, by key. Errors name `option_name`."""
    values_by_key: dict[str, list[Any]] = {}
    for sweep_text in sweeps:
        key, _, values_text = sweep_text.partition("=")
        rule_values = _parse_value(f"[{values_text}]")
        if range_match := _RANGE_PATTERN.fullmatch(values_text):
            rule_values = list(range(int(range_match[1]), int(range_match[2]) + 1))
        if not (key.strip() and isinstance(rule_values, list) and rule_values):
            raise ValueError(f"{option_name} takes KEY=V1,V2 or KEY=LOW..HIGH, not {sweep_text!r}")
        values_by_key.setdefault(to_snake_case(key), []).extend(rule_values)
    return values_by_key


def parse_assignments(assignments: Sequence[str] | None, option_name: str = "--set") -> dict[str, Any]:
    """Return the value of each `KEY=VALUE` in `assignments`, by key. Errors and warnings name `option_name`."""
    values_by_key: dict[str, Any] = {}
    for assignment in assignments or ():
        key, _, value_text = assignment.partition("=")
        if not (key.strip() and value_text.strip()):
            raise ValueError(f"{option_name} takes KEY=VALUE, not {assignment!r}")
        if (key := to_snake_case(key)) in values_by_key:
            del values_by_key[key]  # so that it is applied after any table that contains it
            warn_ineffective_option(f"an earlier {option_name} {key}", "the last one replaces it")
        values_by_key[key] = _parse_value(value_text.strip())
    return values_by_key


def _parse_value(text: str) -> Any:
    """Parse `text` as a TOML value in which strings need no quotes, since a shell removes them."""
    quoted_text = _BARE_WORD_PATTERN.sub(
        lambda match: match[1] or json.dumps(match[2].rstrip(), ensure_ascii=False), text
    )
    for candidate_text in (text, quoted_text):
        try:
            (parsed_value,) = tomllib.loads(f"value = {candidate_text}").values()
        except (ValueError, RecursionError):
            continue
        return parsed_value
    return text
