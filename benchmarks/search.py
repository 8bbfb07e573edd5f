"""Times the search in every game at its default budget, and OpenSpiel's MCTS in Connect Four."""

import time
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

import raskoll_env as rk
from raskoll_agents import Search
from raskoll_agents.games import get_game_defaults

PEER = "OpenSpiel's Connect Four"
PEER_SIMULATIONS = 5000


class DecisionCost(NamedTuple):
    """The CPU time, simulation count and step count of one search."""

    seconds: float
    simulations: int
    steps: int


class TimedSearchAgent:
    """A search agent that stores the cost of its last decision in `last_cost`."""

    def act(self, view: rk.View) -> Any:
        """Return the actions that the search chooses for `view`."""
        start_time = time.process_time()
        analysis = Search().analyse(view)
        self.last_cost = DecisionCost(time.process_time() - start_time, analysis.simulations[0], analysis.steps[0])
        return analysis.action


def play_raskoll_games(name: str) -> Iterator[list[DecisionCost]]:
    """Yield the decision costs of each game against `scripted`, rotating the seat of the search."""
    game, agent, seat = rk.Game(name, seed=0), TimedSearchAgent(), 0
    game.ask(agent)  # compiles
    while True:
        decisions = []
        while not game.done:
            is_agent_turn = game.player == seat
            game.step(game.ask(agent if is_agent_turn else "scripted"))
            decisions += [agent.last_cost] * is_agent_turn
        yield decisions
        game.restart()
        seat = (seat + 1) % game.rules.seats


def play_connect_four_games() -> Iterator[list[DecisionCost]]:
    """Yield the decision costs of OpenSpiel's C++ MCTS in self-play, with one random rollout per simulation."""
    import pyspiel

    game, rollout_evaluator = pyspiel.load_game("connect_four"), pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, rollout_evaluator, 2.0, PEER_SIMULATIONS, 1000, False, 0, False)
    while True:
        state, decisions = game.new_initial_state(), []
        while not state.is_terminal():
            start_time = time.process_time()
            action = bot.step(state)
            decisions.append(DecisionCost(time.process_time() - start_time, PEER_SIMULATIONS, 0))
            state.apply_action(action)
        yield decisions


def format_row(name: str, budget: int, games: Iterator[list[DecisionCost]], seconds: float) -> str:
    """Consume `games` until they total `seconds` of search time, and return a Markdown table row."""
    decisions: list[DecisionCost] = []
    while sum(decision.seconds for decision in decisions) < seconds:
        decisions += next(games)
    total_seconds, simulations, steps = np.sum(decisions, axis=0)
    p99_seconds = np.quantile([decision.seconds for decision in decisions], 0.99)
    cells = [f"{budget:,}", f"{1000 * total_seconds / len(decisions):.0f}", f"{1000 * p99_seconds:.0f}"]
    cells += [
        f"{round(simulations / total_seconds, -2):,.0f}",
        f"{steps / simulations:.1f}" if steps else "",
    ]
    return f"| {' | '.join([name, *cells])} |"


def main(
    games: Annotated[list[str] | None, typer.Argument(help="By default, all of them")] = None,
    seconds: Annotated[float, typer.Option(min=0.01, help="The minimum search time for each game")] = 10,
) -> None:
    """Print a table of the CPU time per decision, over whole games on one thread."""
    print("| Game | Budget | Mean ms | 99th percentile | Simulations a second | Steps in each |")
    print("|---|---|---|---|---|---|")
    for game in games or rk.GAMES:
        print(
            format_row(
                f"`{game}`", get_game_defaults(game).search_settings["simulations"], play_raskoll_games(game), seconds
            )
        )
    print(format_row(PEER, PEER_SIMULATIONS, play_connect_four_games(), seconds))


if __name__ == "__main__":
    typer.run(main)
