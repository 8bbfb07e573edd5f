"""`raskoll solve`."""

from typing import Annotated, Any

import typer

import raskoll_agents
import raskoll_env as rk
from raskoll_experiments.cli.options import (
    GameArgument,
    JsonOption,
    RulesOption,
    SetOption,
    define_agent_arguments,
    resolve_rule_options,
)
from raskoll_experiments.terminal import (
    create_progress_bar,
    escape_control_characters,
    print_json,
    print_table,
    stdout_console,
)


def solve(
    game: GameArgument,
    agents: Annotated[list[str] | None, define_agent_arguments("Agents to measure exactly.", "[AGENT]...")] = None,
    by_act: Annotated[
        bool,
        typer.Option("--by-act", help="Measure a policy's most probable actions, as matches play them."),
    ] = False,
    rules: RulesOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Solve a small two-player game exactly, and say how far agents are from perfect play."""
    if by_act and not agents:
        raise ValueError("--by-act changes how agents are measured, so it needs at least one AGENT")
    game_rules = resolve_rule_options(game, rules, settings, agents or ())
    named_agents = [(name, raskoll_agents.load(name, game, game_rules)) for name in agents or ()]
    solution = raskoll_agents.solve(game, game_rules)
    measurements = [_measure_agent(solution, name, agent, by_act) for name, agent in named_agents]
    if as_json:
        summary = {"positions": solution.positions, "value": solution.value, "agents": measurements}
        print_json({"game": game, "by_act": by_act, **summary})
        return
    stdout_console.print(f"{game}: {solution.positions:,} positions")
    stdout_console.print(f"The first seat's value, from -1 to 1, is {solution.value:z.6f}.")
    if measurements:
        print_table(
            ("Agent", "Exploitability", "Score against optimal"),
            [
                (measurement["name"], f"{measurement['exploitability']:z.6f}", f"{measurement['score']:.6f}")
                for measurement in measurements
            ],
        )


def _measure_agent(solution: raskoll_agents.Solution, agent_name: str, agent: rk.Agent, by_act: bool) -> dict[str, Any]:
    with create_progress_bar() as progress_bar:
        task_id, position_count = progress_bar.add_task(escape_control_characters(agent_name), total=None), 0

        def show_progress(new_position_count: int) -> None:
            nonlocal position_count
            position_count += new_position_count
            progress_bar.update(
                task_id, description=f"{escape_control_characters(agent_name)}: {position_count:,} positions"
            )

        return {
            "name": agent_name,
            "exploitability": solution.exploitability(agent, by_act=by_act, on_asked=show_progress),
            "score": solution.score(agent, by_act=by_act, on_asked=show_progress),
        }
