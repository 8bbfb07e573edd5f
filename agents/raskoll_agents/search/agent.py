"""`Search`: the agent that runs the compiled search on the games of a view."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

import raskoll_env as rk
from raskoll_agents.games import get_game_defaults
from raskoll_agents.search import sequential_halving
from raskoll_agents.search.settings import SearchSettings
from raskoll_agents.search.simulation import SearchWorkspace, Simulation
from raskoll_agents.search.tree import Edge, Node, Tree, TreeSize
from raskoll_agents.value.agent import CallbackEvaluator, ValueAgent, ValueCallback, to_one_hot
from raskoll_agents.value.tree_search import Prior
from raskoll_env.core.jit.records import get_dtype, memoize
from raskoll_env.core.kernel.compiler import compile_function
from raskoll_env.core.kernel.contract import Kernels
from raskoll_env.core.runtime.engine import Engine, Float32Array
from raskoll_env.core.runtime.monitoring import record_steps, record_use
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.arguments import Int64Array
from raskoll_env.core.validation.errors import require

MAX_SIMULATIONS = 1_000_000
DEFAULT_GUIDED_SIMULATIONS = 64
MAX_NODES = 1 << 19
NODES_PER_SIMULATION = 16
TIE_MARGIN = 1e-6  # in win probability; float32 resolves it
DECISIONS_PER_CALL = 32  # for each thread at the default budget; Ctrl-C is handled between calls


class SearchResult(NamedTuple):
    """The result of `Search.analyse`. Each array has a row for each game of the view.

    Attributes:
        action: The chosen action.
        gain: Its estimated advantage over the scripted action, in win probability.
        simulations: The number of simulations used.
        steps: The number of game steps in those simulations.
    """

    action: Int64Array
    gain: NDArray[np.float64]
    simulations: Int64Array
    steps: Int64Array


@dataclass(frozen=True)
class Search:
    """An MCTS agent for any game and rules.

    Its action depends only on the deciding seat's information, the rules, `simulations` and `seed`.

    Attributes:
        simulations: The budget of each decision, from 1 to 1,000,000. A built-in game's default takes 5 to 20 ms.
        seed: The seed of the simulated dice and hands.
        value: `(view)` returns each seat's chance of winning, of shape (rows, players). With it, the search is
            best-first expectimax and does not use the scripted bot. `simulations` then counts expanded positions, from
            1 to 10,000, and defaults to 64.
        prior: `(view)` returns a probability for each action, which directs that search. It requires `value`.
    """

    simulations: int | None = None
    seed: int = 0
    value: ValueCallback | None = None
    prior: Prior | None = None

    def __post_init__(self) -> None:
        if self.simulations is not None:
            arguments.validate_integer(self.simulations, "simulations", 1, MAX_SIMULATIONS)
        arguments.validate_integer(self.seed, "seed", 0, 2**64 - 1)
        for name, callback in {"value": self.value, "prior": self.prior}.items():
            require(callback is None or callable(callback), f"{name} must be a function, not {callback!r:.80}")
        if self.value is not None or self.prior is not None:
            self._build_value_agent()

    def _build_value_agent(self) -> ValueAgent:
        if self.value is None:
            raise ValueError("prior requires a value function, as in Search(value=function)")
        simulation_count = self.simulations or DEFAULT_GUIDED_SIMULATIONS
        return ValueAgent(CallbackEvaluator(self.value), simulations=simulation_count, prior=self.prior, seed=self.seed)

    @classmethod
    def from_name(cls, name: str) -> Self:
        """Return the agent for `name`, which is `"search"` or `"search@SIMULATIONS"`."""
        _, separator, budget_text = name.partition("@")
        if not separator:
            return cls()
        try:
            return cls(int(budget_text))
        except ValueError:
            raise ValueError(
                f"agent {name}: expected a number of simulations from 1 to {MAX_SIMULATIONS:,} after the @, "
                "as in search@100"
            ) from None

    def act(self, view: rk.View) -> Int64Array:
        """Return the chosen action for each row of `view`."""
        return self.analyse(view).action if self.value is None else self._build_value_agent().act(view)

    def action_values(self, view: rk.View) -> Float32Array:
        """Return the expected score after each action, of shape (rows, actions), or NaN if it is illegal.

        Without `value`, the action of `act` has the highest value. Another that sampled higher did so too few times
        to be trusted, and is put just below it, as is one that the budget did not reach.
        """
        if self.value is not None:
            return self._build_value_agent().action_values(view)
        decisions, row_indices = self._search_view(view), np.arange(len(view))
        estimates = decisions["baseline_value"][:, None] + decisions["gains"][:, : view.mask.shape[1]]
        best_values = estimates[row_indices, decisions["action"]].clip(TIE_MARGIN, 1)
        action_values = estimates.clip(0, best_values[:, None] - TIE_MARGIN)
        action_values[row_indices, decisions["action"]] = best_values
        return np.where(view.mask, action_values, np.nan).astype(np.float32)

    def probabilities(self, view: rk.View) -> Float32Array:
        """Return a one-hot distribution on the chosen action, float32 of shape (rows, actions)."""
        return to_one_hot(self.act(view), view)

    def analyse(self, view: rk.View) -> SearchResult:
        """Search each game of `view`, and return the actions with their statistics."""
        require(self.value is None, "analyse compares with the scripted bot; with a value function, use action_values")
        decisions = self._search_view(view)
        return SearchResult(*(decisions[field].copy() for field in SearchResult._fields))

    def _search_view(self, view: rk.View) -> Any:
        """Return the `Decision` record of each row of `view`."""
        engine, slot_indices, spec = view.engine, view.slot_indices, view.engine.ruleset.spec
        record_use(None, "search")
        default_settings = SearchSettings(**get_game_defaults(spec.name).search_settings)
        settings = default_settings._replace(simulations=int(self.simulations or default_settings.simulations))
        decisions = _allocate_records(sequential_halving.Decision, len(slot_indices))
        chunk_size = engine.thread_count * max(
            DECISIONS_PER_CALL * default_settings.simulations // settings.simulations, 1
        )
        for first_row in range(0, len(slot_indices), chunk_size):
            chunk_rows = slice(first_row, first_row + chunk_size)
            self._search_chunk(engine, slot_indices[chunk_rows], decisions[chunk_rows], settings)
        record_steps(spec, decisions["steps"].sum())
        return decisions

    def _search_chunk(
        self, engine: Engine, slot_indices: Int64Array, decisions: NDArray[Any], settings: SearchSettings
    ) -> None:
        kernels, seed = engine.ruleset.spec.kernels, np.uint64(self.seed)

        def search_rows(row_slice: slice) -> None:
            search_buffers = _allocate_buffers(kernels, settings.simulations)
            kernel_arguments = (
                engine.states,
                engine.rule_records,
                slot_indices[row_slice],
                decisions[row_slice],
                settings,
                seed,
                *search_buffers,
            )
            compile_function(sequential_halving.search_slots, kernel_arguments, kernels, "search kernels")(
                *kernel_arguments
            )

        engine.run_in_threads(search_rows, len(slot_indices), ("search", settings.simulations))


def _allocate_records(record_type: Any, record_count: int = 1) -> Any:
    return np.zeros(record_count, get_dtype(record_type))


@memoize
def _get_hash_multipliers(kernels: Kernels) -> Any:
    return np.random.PCG64(0).random_raw(get_dtype(kernels.position).itemsize // 2)


def _allocate_buffers(kernels: Kernels, simulation_count: int) -> tuple[Tree, SearchWorkspace]:
    node_count = min(NODES_PER_SIMULATION * simulation_count, MAX_NODES)
    buckets: Any = np.zeros(2 * node_count, np.int32)
    nodes, edges = _allocate_records(Node, node_count), _allocate_records(Edge, 2 * node_count)
    workspace_records = map(_allocate_records, (kernels.position, Simulation, kernels.workspace))
    workspace = SearchWorkspace._make([*workspace_records, _get_hash_multipliers(kernels)])
    return Tree(buckets, nodes, edges, _allocate_records(TreeSize)), workspace
