"""Enumeration of the ways in which the dice of one step can fall, for `Game.outcomes`, `Batch.expand` and the solver.

The search is depth-first. It repeats the step with a prefix of forced dice, reads the first query that the prefix
leaves open, and branches once for each outcome of that query. The outcomes of a query that are rarer than
`Cursor.min_probability` share one branch, which is sampled from among them, so expectations stay unbiased.
"""

from enum import IntEnum
from fractions import Fraction
from math import prod
from typing import Any, NamedTuple

import numpy as np

from raskoll_env.core.jit.records import Flag, Float64, Int32, Int64, Record, Row, get_dtype, kernel
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.batch_loops import START_GAME, RuleRecordArray, StateArray
from raskoll_env.core.kernel.contract import RuleRecord
from raskoll_env.core.kernel.dice import derive_stream, random_below
from raskoll_env.core.kernel.event_log import (
    UNLOGGED_DICE,
    DiceQuery,
    Log,
    LogBuffer,
    attach_log,
    detach_log,
    get_log_at,
    write_face,
)
from raskoll_env.core.kernel.probability import list_dice_outcomes
from raskoll_env.core.kernel.step_context import RngState

MAX_PATHS = 10_000  # for one action
MAX_PATH_DICE = 1024
SAMPLE_RESOLUTION = 1 << 24

PARENT_ROW, SUCCESSOR_ROW = 0, 1
"""Indices into `states`: the caller writes the parent, and reads each successor's position."""


class EnumerationStatus(IntEnum):
    """The result of `find_next_successor`."""

    FOUND = 0
    EXHAUSTED = 1
    NEW_QUERY = 2  # call `DiceEnumerator.add_open_query`, then resume or restart
    TOO_MANY_PATHS = 3


class OutcomeRecord(Record):
    """One outcome of a query. The outcomes of a query are consecutive."""

    query: DiceQuery
    outcome_count: Int32  # of this query
    first_face: Int32  # index into `DiceTree.faces` of one roll with this outcome
    probability: Float64


class Branch(Record):
    """One query on the current path."""

    next_outcome: Int32  # index into `DiceTree.outcomes`
    end_outcome: Int32
    forced_count: Int32  # dice rolled before the query
    sampled_outcome: Int32  # the one that stands for all the rare outcomes
    probability: Float64  # of reaching the query
    rare_probability: Float64  # the total of the rare outcomes, given the query


class Cursor(Record):
    """The state of the search."""

    log_address: Int64
    probability: Float64  # of the current path
    min_probability: Float64  # of a path that is enumerated and not sampled
    depth: Int32  # branches on the current path
    path_count: Int32  # finished and pending
    is_path_pending: Flag  # the current path has yet to be played


class DiceTree(NamedTuple):
    """The arrays of a `DiceEnumerator`, as kernels take them."""

    cursors: Row[Cursor]  # shape (1,)
    branches: Row[Branch]  # a stack
    outcomes: Row[OutcomeRecord]  # of every query seen so far
    faces: Row[int]


@kernel
def start_enumeration(dice_tree: DiceTree) -> None:
    """Reset `dice_tree` to the path with no forced dice."""
    cursor = dice_tree.cursors[0]
    cursor.probability, cursor.depth, cursor.path_count, cursor.is_path_pending = 1.0, 0, 1, True
    get_log_at(cursor.log_address, 0).forced_count = 0


@kernel
def _find_first_outcome(dice_tree: DiceTree, dice_query: DiceQuery) -> int:
    """Return the index of the first outcome of `dice_query`, or `len(dice_tree.outcomes)` if the query is new."""
    index = 0
    while index < len(dice_tree.outcomes):
        stored_query = dice_tree.outcomes[index].query
        same_dice = (
            stored_query.added_dice == dice_query.added_dice
            and stored_query.subtracted_dice == dice_query.subtracted_dice
        )
        if (
            same_dice
            and stored_query.sides == dice_query.sides
            and stored_query.low == dice_query.low
            and stored_query.high == dice_query.high
        ):
            break
        index += dice_tree.outcomes[index].outcome_count
    return index


@kernel
def _is_rare(dice_tree: DiceTree, branch: Branch, outcome_index: int) -> bool:
    return branch.probability * dice_tree.outcomes[outcome_index].probability < dice_tree.cursors[0].min_probability


@kernel
def _pool_rare_outcomes(dice_tree: DiceTree, branch: Branch, stream: RngState) -> int:
    """Sample one of the rare outcomes of `branch` in proportion to its probability. Return how many are rare."""
    rare_count, branch.rare_probability, branch.sampled_outcome = 0, 0.0, -1
    for index in range(branch.next_outcome, branch.end_outcome):
        if _is_rare(dice_tree, branch, index):
            rare_count += 1
            branch.rare_probability += dice_tree.outcomes[index].probability
    remaining_probability = branch.rare_probability * random_below(stream, SAMPLE_RESOLUTION) / SAMPLE_RESOLUTION
    for index in range(branch.next_outcome, branch.end_outcome):
        if remaining_probability >= 0 and _is_rare(dice_tree, branch, index):
            branch.sampled_outcome = index
            remaining_probability -= dice_tree.outcomes[index].probability
    return rare_count


@kernel
def _select_next_path(dice_tree: DiceTree, event_log: Log) -> bool:
    """Force the next outcome of the deepest unfinished query. Return whether there is one."""
    cursor = dice_tree.cursors[0]
    while cursor.depth:
        branch = dice_tree.branches[cursor.depth - 1]
        index = branch.next_outcome
        if index == branch.end_outcome:
            cursor.depth -= 1
            continue
        branch.next_outcome += 1
        if index == branch.sampled_outcome or not _is_rare(dice_tree, branch, index):
            outcome = dice_tree.outcomes[index]
            dice_count = outcome.query.added_dice + outcome.query.subtracted_dice
            for die_index in range(dice_count):
                write_face(event_log, branch.forced_count + die_index, dice_tree.faces[outcome.first_face + die_index])
            probability = branch.rare_probability if index == branch.sampled_outcome else outcome.probability
            event_log.forced_count, cursor.probability = (
                branch.forced_count + dice_count,
                branch.probability * probability,
            )
            return True
    return False


@kernel
def _play_path(states: StateArray, rules: RuleRecord, action: int, log_address: int) -> None:
    parent_state, successor_state, event_log = states[PARENT_ROW], states[SUCCESSOR_ROW], get_log_at(log_address, 0)
    successor_state.context, successor_state.position = parent_state.context, parent_state.position
    attach_log(successor_state.context, log_address, 0)
    event_log.entry_count = event_log.face_count = event_log.open_query.sides = 0
    if action == START_GAME:
        contract.start_game(successor_state.position, rules, successor_state.context)
    else:
        contract.apply_action(successor_state.position, rules, successor_state.context, action)
    detach_log(successor_state.context)


@kernel
def find_next_successor(dice_tree: DiceTree, states: StateArray, rules: RuleRecord, action: int) -> EnumerationStatus:
    """Play `action`, or `START_GAME`, from `states[PARENT_ROW]` along the next path of the dice.

    On `FOUND`, `states[SUCCESSOR_ROW].position` is the result, with probability `dice_tree.cursors[0].probability`.
    Several paths may lead to one position. Sampled dice derive from the parent's `context.dice_rng`.
    """
    cursor = dice_tree.cursors[0]
    event_log = get_log_at(cursor.log_address, 0)
    dice_query = event_log.open_query
    while cursor.is_path_pending or _select_next_path(dice_tree, event_log):
        _play_path(states, rules, action, cursor.log_address)
        cursor.is_path_pending = False
        if dice_query.sides == 0 or (dice_query.sides == UNLOGGED_DICE and cursor.min_probability > 0):
            return EnumerationStatus.FOUND
        if (
            dice_query.sides == UNLOGGED_DICE
            or event_log.forced_count + dice_query.added_dice + dice_query.subtracted_dice > MAX_PATH_DICE
        ):
            return EnumerationStatus.TOO_MANY_PATHS
        first_outcome = _find_first_outcome(dice_tree, dice_query)
        if first_outcome == len(dice_tree.outcomes):
            cursor.is_path_pending = True
            return EnumerationStatus.NEW_QUERY
        branch, outcome_count = dice_tree.branches[cursor.depth], dice_tree.outcomes[first_outcome].outcome_count
        branch.next_outcome, branch.end_outcome = first_outcome, first_outcome + outcome_count
        branch.forced_count, branch.probability = event_log.forced_count, cursor.probability
        rare_count = _pool_rare_outcomes(
            dice_tree, branch, derive_stream(states[PARENT_ROW].context.dice_rng, cursor.depth)
        )
        if rare_count == outcome_count:  # the path that was just played is a sample of them
            return EnumerationStatus.FOUND
        cursor.depth += 1
        cursor.path_count += outcome_count - max(rare_count, 1)
        if cursor.path_count > MAX_PATHS:
            return EnumerationStatus.TOO_MANY_PATHS
    return EnumerationStatus.EXHAUSTED


def advance_enumeration(states: StateArray, rule_records: RuleRecordArray, dice_tree: DiceTree, action: int) -> int:
    """Call `find_next_successor` from Python, and return the value of its status."""
    return find_next_successor(dice_tree, states, rule_records[0], action).value


class DiceEnumerator:
    """Owns a `DiceTree` at the start of an enumeration, and tabulates the queries that the kernels encounter.

    Args:
        min_probability: Paths that are rarer than this are sampled. 0 enumerates every path.

    Attributes:
        tree: The argument for the kernels. `add_open_query` replaces it.
    """

    def __init__(self, min_probability: float = 0.0) -> None:
        self._log = LogBuffer(entry_capacity=0, face_capacity=MAX_PATH_DICE)
        self._cursors: Any = np.array([(self._log.address, 1.0, min_probability, 0, 1, True)], get_dtype(Cursor))
        self._branches: Any = np.empty(MAX_PATH_DICE, get_dtype(Branch))
        self._outcomes: list[tuple[Any, ...]] = []
        self._faces: list[int] = []
        self._probabilities: list[Fraction] = []
        self.tree = self._build_tree()

    def _build_tree(self) -> DiceTree:
        outcomes, die_faces = np.array(self._outcomes, get_dtype(OutcomeRecord)), np.array(self._faces, np.int16)
        return DiceTree._make([self._cursors, self._branches, outcomes, die_faces])

    def add_open_query(self) -> None:
        """Tabulate the outcomes of the query that caused `EnumerationStatus.NEW_QUERY`."""
        dice_query = self._log.header.open_query
        outcomes = list_dice_outcomes(
            dice_query.sides, dice_query.added_dice, dice_query.subtracted_dice, dice_query.low, dice_query.high
        )
        query_fields = (
            dice_query.added_dice,
            dice_query.subtracted_dice,
            dice_query.sides,
            dice_query.low,
            dice_query.high,
        )
        for outcome in outcomes:
            self._outcomes.append((query_fields, len(outcomes), len(self._faces), float(outcome.probability)))
            self._faces += outcome.faces
            self._probabilities.append(outcome.probability)
        self.tree = self._build_tree()

    def get_path(self) -> tuple[Fraction, list[int]]:
        """Return the exact probability and the dice of the path that was last found."""
        next_outcomes = self._branches["next_outcome"][: self._cursors["depth"][0]].tolist()
        probability = prod((self._probabilities[index - 1] for index in next_outcomes), start=Fraction(1))
        return probability, self._log.faces.tolist()
