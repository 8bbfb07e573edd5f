"""`raskoll calibrate`."""

from typing import Annotated

import typer

from raskoll_agents.policies.calibration import DEFAULT_GAME_COUNT, measure_calibration
from raskoll_agents.policies.calibration_files import get_cache_path, write_calibration
from raskoll_agents.registry import load_action_value_agent
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_experiments.cli.options import GameArgument, JsonOption, RulesOption, SetOption, resolve_rule_options
from raskoll_experiments.name_parsing import parse_agent_name
from raskoll_experiments.terminal import create_progress_bar, print_json, print_message


def calibrate_agent(
    game: GameArgument,
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", callback=parse_agent_name, help="An agent that has action values.")
    ],
    games: Annotated[int, typer.Option(help="How many games to play.")] = DEFAULT_GAME_COUNT,
    rules: RulesOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the range of an agent's difficulties, so that names such as 0.4@AGENT load at once."""
    ruleset = get_ruleset(game, resolve_rule_options(game, rules, settings, [agent]))
    loaded_agent = load_action_value_agent(agent, game, ruleset.rules)
    with create_progress_bar() as progress_bar:
        task_id = progress_bar.add_task("Playing", total=games)
        calibration = measure_calibration(
            loaded_agent, ruleset, games, lambda batch_size: progress_bar.advance(task_id, batch_size)
        )
    write_calibration(path := get_cache_path(agent, ruleset), calibration)
    print_message(f"Wrote {path}")
    if as_json:
        print_json(calibration.model_dump(mode="json"))
    else:
        print(f"SCORE@{agent} takes a SCORE from {calibration.min_score:.2f} to {calibration.max_score:.2f}")
