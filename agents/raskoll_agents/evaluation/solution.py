"""`Solution`: the exact values of a small game, and the exact strength of any agent in it."""

from collections.abc import Callable

import raskoll_env as rk
from raskoll_agents.evaluation.best_response import PolicyReader, compute_expected_return
from raskoll_agents.registry import AgentLike, resolve_named_agent
from raskoll_agents.solver import get_game_graph
from raskoll_agents.solver.transitions import ROOT_ID
from raskoll_agents.solver.values import compute_move_value
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.rules.ruleset import Ruleset, get_ruleset
from raskoll_env.core.validation import arguments


class Solution:
    """A solved game, as `solve` returns it. A value is an expected return, from -1 to 1, under perfect play."""

    def __init__(self, rules: Ruleset) -> None:
        self._ruleset, self._graph = rules, get_game_graph(rules)

    def __repr__(self) -> str:
        return f"<Solution: {self.positions:,} positions of {self._ruleset.spec.name}>"

    @property
    def positions(self) -> int:
        """The number of reachable positions, including terminal ones."""
        return len(self._graph.postorder) - 1

    @property
    def value(self) -> float:
        """The first seat's value before any dice are rolled."""
        return float(self._graph.transitions.value[ROOT_ID])

    def value_of(self, game: rk.Game, player: int = 0) -> float:
        """Return the value of a position.

        Args:
            game: A game under the solved rules. An unreachable position is solved on demand.
            player: The seat whose value is returned, 0 or 1.
        """
        return _orient_value(self._graph.transitions.value[self._find_position_id(game)], player)

    def action_values(self, game: rk.Game, player: int = 0) -> dict[int, float]:
        """Return the value of each legal action before its dice are rolled, by action id.

        Args:
            game: A game under the solved rules.
            player: The seat whose values are returned, 0 or 1.
        """
        transitions, position_id = self._graph.transitions, self._find_position_id(game)
        return {
            int(transitions.action[move_index]): _orient_value(
                compute_move_value(transitions, transitions.value, move_index), player
            )
            for move_index in range(transitions.first_move[position_id], transitions.first_move[position_id + 1])
        }

    def exploitability(
        self,
        agent: AgentLike,
        *,
        by_act: bool = False,
        on_asked: Callable[[int], None] = lambda position_count: None,
    ) -> float:
        """Return the expected return of the best response to an agent, averaged over both seats, from 0 to 1.

        Args:
            agent: An agent or its name.
            by_act: Measure its `act` even if it has `probabilities`.
            on_asked: Called with the number of positions in each batch that the agent has answered.
        """
        return self._compute_mean_return(None, self._create_reader(agent, by_act, on_asked))

    def score(
        self,
        agent: AgentLike,
        other: AgentLike = "optimal",
        *,
        by_act: bool = False,
        on_asked: Callable[[int], None] = lambda position_count: None,
    ) -> float:
        """Return an agent's expected score, averaged over both seats, from 0 to 1. A draw counts as 0.5.

        Args:
            agent: An agent or its name.
            other: Its opponent.
            by_act: Measure each agent's `act` even if it has `probabilities`.
            on_asked: Called with the number of positions in each batch that an agent has answered.
        """
        policy_readers = (self._create_reader(player, by_act, on_asked) for player in (agent, other))
        return (1 + self._compute_mean_return(*policy_readers)) / 2

    def _compute_mean_return(self, policy_reader: PolicyReader | None, opponent_reader: PolicyReader | None) -> float:
        first_seat_return = compute_expected_return(self._graph, (policy_reader, opponent_reader))
        return (first_seat_return - compute_expected_return(self._graph, (opponent_reader, policy_reader))) / 2

    def _create_reader(self, agent: AgentLike, by_act: bool, on_progress: Callable[[int], None]) -> PolicyReader:
        _, loaded_agent = resolve_named_agent(agent, self._ruleset.spec.name, self._ruleset.rules)
        return PolicyReader(self._graph, loaded_agent, self._ruleset.observation, by_act, on_progress)

    def _find_position_id(self, game: rk.Game) -> int:
        if not isinstance(game, rk.Game):
            raise ValueError(f"expected a Game, not {game!r:.80}")
        if (game.name, game.ruleset.rules_json) != (self._ruleset.spec.name, self._ruleset.rules_json):
            raise ValueError(f"this game of {game.name} is not under the rules that were solved")
        view = game.view()
        return int(self._graph.find_position_ids(view.engine, view.slot_indices)[0])


def _orient_value(first_seat_value: float, player: int) -> float:
    return float(0.0 - first_seat_value if arguments.validate_integer(player, "player", 0, 1) else first_seat_value)


def solve(game: str = "pit_brawl", rules: RulesLike = "tiny", *, observation: str = "vector") -> Solution:
    """Solve a two-player game exactly. The process caches its last 4 solutions.

    Args:
        game: The game's name.
        rules: Rules with two seats, no hidden information and at most 5,000,000 positions.
        observation: The observation style that measured agents are shown.

    Returns:
        The solution.

    Raises:
        ValueError: The rules cannot be solved. The message gives the reason.
    """
    return Solution(get_ruleset(game, rules, observation))
