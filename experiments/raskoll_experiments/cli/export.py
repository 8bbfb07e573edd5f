"""`raskoll export`."""

from pathlib import Path
from typing import Annotated

import typer

from raskoll_experiments.cli.options import GameArgument, RulesOption, SetOption, resolve_rule_options
from raskoll_experiments.name_parsing import parse_agent_name
from raskoll_experiments.terminal import print_message


def export_policy(
    game: GameArgument,
    agent: Annotated[
        str,
        typer.Argument(
            metavar="AGENT", callback=parse_agent_name, help="pretrained, a level, a PPO run directory or a zip."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")],
    rules: RulesOption = None,
    settings: SetOption = None,
) -> None:
    """Export a policy as ONNX, with its features, its actions and samples to check a port against."""
    from raskoll_experiments.export import export_agent

    directory = export_agent(game, agent, out, rules=resolve_rule_options(game, rules, settings, [agent]))
    print_message(f"Wrote policy.onnx, interface.json and samples.json in {directory}")
