"""The `raskoll` command."""

import sys
from collections.abc import Callable, Sequence

import typer

from raskoll_env.core.validation.extras import MissingExtraError
from raskoll_experiments.cli.balance import run_balance
from raskoll_experiments.cli.benchmark import benchmark_app
from raskoll_experiments.cli.calibrate import calibrate_agent
from raskoll_experiments.cli.dataset import record_dataset
from raskoll_experiments.cli.export import export_policy
from raskoll_experiments.cli.match import match
from raskoll_experiments.cli.options import Command
from raskoll_experiments.cli.play import serve_game
from raskoll_experiments.cli.replay import show_replay
from raskoll_experiments.cli.rules import print_rules
from raskoll_experiments.cli.serve import serve_moves
from raskoll_experiments.cli.solve import solve
from raskoll_experiments.cli.tournament import run_tournament
from raskoll_experiments.cli.train import train
from raskoll_experiments.cli.tune import run_tune
from raskoll_experiments.diagnostics import format_error, intercept_warnings
from raskoll_experiments.terminal import print_message

EXIT_BAD_INPUT = 2
COMMANDS: dict[str, Callable[..., None]] = {
    "rules": print_rules,
    "train": train,
    "match": match,
    "tournament": run_tournament,
    "calibrate": calibrate_agent,
    "solve": solve,
    "balance": run_balance,
    "tune": run_tune,
    "dataset": record_dataset,
    "replay": show_replay,
    "play": serve_game,
    "export": export_policy,
    "serve": serve_moves,
}

app = typer.Typer(
    help="Train, match and watch agents in the Raskoll tabletop games.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command_name, _command_function in COMMANDS.items():
    app.command(_command_name, cls=Command)(_command_function)
app.add_typer(benchmark_app, name="benchmark")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command in `arguments` (by default `sys.argv[1:]`) and exit.

    Each distinct warning of a Raskoll category is printed as one line on stderr. So is a `ValueError`, an `OSError`
    or a missing extra, which exits with status 2. Any other exception propagates with its traceback.
    """
    printed_warnings = set[str]()

    def print_warning_once(warning: Warning) -> None:
        if (message := str(warning)) not in printed_warnings:
            printed_warnings.add(message)
            print_message(f"warning: {message}")

    try:
        with intercept_warnings(print_warning_once):
            app(arguments, prog_name="raskoll")
    except (ValueError, OSError, MissingExtraError) as error:
        print_message(f"error: {format_error(error)}")
        sys.exit(EXIT_BAD_INPUT)
