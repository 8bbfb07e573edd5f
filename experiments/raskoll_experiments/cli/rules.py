"""`raskoll rules`."""

from pathlib import Path
from typing import Annotated

import typer

from raskoll_env.core.rules.loader import export_rules
from raskoll_env.core.serialization.files import write_atomically
from raskoll_env.core.serialization.output_directory import check_output_file, match_marker
from raskoll_env.core.validation.extras import require_extra
from raskoll_experiments import rule_sheet
from raskoll_experiments.cli.options import GameArgument, JsonOption, RulesOption, SetOption, resolve_rule_options
from raskoll_experiments.rule_formatting import format_rules_file
from raskoll_experiments.terminal import print_json, print_message


def print_rules(
    game: GameArgument,
    rules: RulesOption = None,
    settings: SetOption = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a sheet with cards to print, with the changes marked.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check rules, and print them complete and commented, ready to edit."""
    loaded_rules = resolve_rule_options(game, rules, settings)
    if html is not None:
        output_path = check_output_file(html, match_marker(f'content="{rule_sheet.FORMAT}"'))
        with require_extra("lab"):
            from raskoll_experiments.rule_sheet.page import render_rule_sheet
        write_atomically(output_path, render_rule_sheet(game, loaded_rules))
        print_message(f"Wrote {html}")
    if as_json:
        print_json(export_rules(game, loaded_rules))
    elif html is None:
        typer.echo(format_rules_file(game, loaded_rules).encode(), nl=False)  # TOML is always UTF-8
