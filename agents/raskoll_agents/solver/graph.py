"""`GameGraph`: all the positions of a game under one set of rules, with their values and optimal moves."""

from functools import lru_cache
from threading import Lock
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from raskoll_agents.solver.expansion import ExpansionStatus, expand_positions
from raskoll_agents.solver.position_table import (
    CHUNKS_PER_WORD,
    EMPTY_BUCKET,
    TABLE_FULL,
    PositionTable,
    intern_positions,
    restore_positions,
)
from raskoll_agents.solver.transitions import ROOT_ID, Transitions, sort_postorder
from raskoll_agents.solver.values import build_optimal_profile, solve_values
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.kernel.legal_actions import IDLE_ACTION
from raskoll_env.core.kernel.successors import MAX_PATHS, DiceEnumerator
from raskoll_env.core.rules.game_spec import GameSpec
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.validation.arguments import Int64Array

MAX_POSITIONS = 5_000_000
DELTAS_PER_POSITION, MOVES_PER_POSITION, OUTCOMES_PER_POSITION = 13, 5, 9  # mean capacities; 1 GB in total
POSITIONS_PER_CALL = 1 << 14  # Ctrl-C is handled between calls
GRAPH_CACHE_SIZE = 4

type PositionIds = NDArray[np.int32]


class GameGraph:
    """The solved game. The constructor solves the reachable positions, and others are added on demand.

    Attributes:
        ruleset: The rules that were solved.
        transitions: The moves, outcomes and values.
        postorder: The ids of the reachable positions, in depth-first postorder.
        is_cyclic: Whether a reachable position can repeat.

    Raises:
        ValueError: The rules do not have two players, hide information, or need over `max_positions` positions.
    """

    def __init__(self, ruleset: Ruleset, max_positions: int = MAX_POSITIONS) -> None:
        self.ruleset, self._max_positions = ruleset, max_positions
        if ruleset.player_count != 2:
            raise self._build_error(f"they seat {ruleset.player_count} players, not 2")
        self._kernels, self._lock = ruleset.spec.kernels, Lock()
        self._scratch_engine = Engine.create_empty(ruleset.spec.name, 2, ruleset.rules, "vector", thread_count=1)
        self._enumerator = DiceEnumerator()

        # The operating system commits zeroed pages only when they are written.
        opening_words = np.frombuffer(bytearray(ruleset.opening + bytes(-len(ruleset.opening) % 8)), np.uint64)
        self._position_table = PositionTable(
            opening_words=opening_words,
            deltas=np.zeros(DELTAS_PER_POSITION * max_positions + CHUNKS_PER_WORD * len(opening_words), np.uint32),
            delta_offsets=np.zeros(max_positions + 1, np.int32),
            buckets=np.zeros(1 << (3 * max_positions // 2).bit_length(), np.int32),
            position_count=np.array([ROOT_ID + 1], np.int64),
        )
        self.transitions = Transitions(
            player=np.zeros(max_positions, np.int8),
            value=np.zeros(max_positions, np.float64),
            first_move=np.zeros(max_positions + 1, np.int32),
            action=np.zeros(MOVES_PER_POSITION * max_positions, np.uint8),
            first_outcome=np.zeros(MOVES_PER_POSITION * max_positions + 1, np.int32),
            target=np.zeros(OUTCOMES_PER_POSITION * max_positions, np.int32),
            probability=np.zeros(OUTCOMES_PER_POSITION * max_positions, np.float64),
        )
        self._best_move_offsets = np.zeros(max_positions, np.uint8)
        self.postorder, self.is_cyclic = self._solve_new_positions(ROOT_ID)

    def __len__(self) -> int:
        return int(self._position_table.position_count[0])

    def find_position_ids(self, engine: Engine, slot_indices: Int64Array) -> PositionIds:
        """Return the id of the position in each of `slot_indices`, solving any new one. They must use these rules."""
        position_ids = np.empty(len(slot_indices), np.int32)
        with self._lock:
            solved_count, kernel_arguments = (
                len(self),
                (self._position_table, engine.states, slot_indices, position_ids),
            )
            try:
                run_compiled(intern_positions, *kernel_arguments, kernels=self._kernels)
                if TABLE_FULL in position_ids:
                    raise self._build_status_error(ExpansionStatus.OUT_OF_MEMORY)
                if len(self) > solved_count:
                    self._solve_new_positions(solved_count)
            except BaseException:  # roll back, so that every stored position has a value
                self._position_table.buckets[self._position_table.buckets >= solved_count] = EMPTY_BUCKET
                self._position_table.position_count[0], self._best_move_offsets[solved_count:] = solved_count, 0
                raise
        return position_ids

    def load_positions(self, position_ids: PositionIds, engine: Engine) -> None:
        """Write these positions, with their legal actions, into the first slots of `engine`."""
        run_compiled(restore_positions, self._position_table, position_ids, engine.states, kernels=self._kernels)
        engine.refresh_legal_actions(len(position_ids))

    def get_best_actions(self, position_ids: PositionIds) -> Int64Array:
        """Return an optimal action for each position, or `IDLE` for a terminal one."""
        first_moves, end_moves = (
            self.transitions.first_move[position_ids],
            self.transitions.first_move[position_ids + 1],
        )
        actions, has_moves = np.full(len(position_ids), IDLE_ACTION, np.int64), first_moves < end_moves
        actions[has_moves] = self.transitions.action[(first_moves + self._best_move_offsets[position_ids])[has_moves]]
        return actions

    def _solve_new_positions(self, first_id: int) -> tuple[PositionIds, bool]:
        """Solve the positions from `first_id` and their successors. Return their postorder, and whether they cycle."""
        self._expand_new_positions(first_id)
        postorder, dfs_stack, outcome_cursors = np.zeros((3, len(self) - first_id), np.int32)
        is_cyclic = run_compiled(sort_postorder, self.transitions, first_id, postorder, dfs_stack, outcome_cursors)
        solve_values(
            self.transitions, build_optimal_profile(self.transitions, self._best_move_offsets), postorder, is_cyclic
        )
        return postorder.copy(), is_cyclic

    def _expand_new_positions(self, next_id: int) -> None:
        engine = self._scratch_engine
        while next_id < len(self):
            kernel_arguments = (
                self._position_table,
                self.transitions,
                self._enumerator.tree,
                engine.states,
                engine.rule_records,
                next_id,
            )
            next_id, status = run_compiled(
                expand_positions, *kernel_arguments, POSITIONS_PER_CALL, kernels=self._kernels
            )
            if status == ExpansionStatus.NEW_QUERY:
                self._enumerator.add_open_query()
            elif status != ExpansionStatus.OK:
                raise self._build_status_error(ExpansionStatus(status))

    def _build_status_error(self, status: ExpansionStatus) -> ValueError:
        reasons_by_status = {
            ExpansionStatus.OUT_OF_MEMORY: f"they need over {self._max_positions:,} positions or over 1 GB",
            ExpansionStatus.TOO_MANY_PATHS: f"the dice of one step have over {MAX_PATHS:,} outcomes",
            ExpansionStatus.HIDDEN_INFORMATION: "they have hidden information",
        }
        return self._build_error(reasons_by_status[status])

    def _build_error(self, reason: str) -> ValueError:
        return ValueError(
            f"{self.ruleset.spec.name} cannot be solved under these rules: {reason}. "
            "The solver and `optimal` are for small games, such as pit_brawl with --rules tiny"
        )


_LIVE_GRAPHS = WeakValueDictionary[tuple[GameSpec, str], GameGraph]()


def get_game_graph(ruleset: Ruleset) -> GameGraph:
    """Return the solved graph of `ruleset`. The last `GRAPH_CACHE_SIZE` are cached, as is any still referenced."""
    return _get_cached_graph(ruleset.spec, ruleset.rules_json)


@lru_cache(maxsize=GRAPH_CACHE_SIZE)
def _get_cached_graph(spec: GameSpec, rules_json: str) -> GameGraph:
    # The key has the spec, not its name, because a game can be registered again after an edit.
    if (graph := _LIVE_GRAPHS.get((spec, rules_json))) is None:
        graph = _LIVE_GRAPHS[spec, rules_json] = GameGraph(Ruleset(spec, rules_json, "vector"))
    return graph
