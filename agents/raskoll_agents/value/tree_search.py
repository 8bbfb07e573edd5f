"""Best-first expectimax search over many games at once, guided by a value function and an optional prior.

Each simulation descends by an upper confidence bound to a leaf, expands every outcome of every action there, evaluates
them in one batch with the other games' leaves, and backs up exact expectations and maxima.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import raskoll_env as rk
from raskoll_agents.value.network import PositionEvaluator
from raskoll_env.core.jit.records import Flag, Float64, Int32, Record, Row, get_dtype, kernel
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.runtime.engine import Engine, Float32Array
from raskoll_env.core.runtime.expansion import SuccessorChunk, iterate_successors
from raskoll_env.core.validation.arguments import Int64Array
from raskoll_env.core.validation.memory import check_memory

MAX_SIMULATIONS = 10_000
EXPLORATION_CONSTANT = 0.02  # the bonus of an unvisited action, in win probability, for each unit of sqrt(ln(visits))
MAX_TREE_BYTES = 1 << 27  # for the games that one thread searches together
TYPICAL_BRANCHING_FACTOR = 32
NO_NODE = -1

type Prior = Callable[[rk.View], ArrayLike]


class Node(Record):
    """A position in the tree. The children of a node are consecutive, and ordered by action."""

    parent: Int32
    first_child: Int32
    child_count: Int32  # 0 until it is expanded
    visit_count: Int32
    action: Int32  # that leads here
    player: Int32
    probability: Float64  # given the action
    prior_weight: Float64  # scales the action's exploration bonus; 1 under a uniform prior
    is_closed: Flag  # nothing at or below it is left to expand


class Tree(NamedTuple):
    """The nodes of several games, whose roots come first."""

    nodes: Row[Node]
    values: Row[Row[float]]  # each seat's chance of winning at each node


@kernel
def _find_action_end(tree: Tree, node: Node, first_child: int) -> int:
    """Return the end of the children of `node` that share the action of child `first_child`."""
    end_child = first_child
    while (
        end_child < node.first_child + node.child_count
        and tree.nodes[end_child].action == tree.nodes[first_child].action
    ):
        end_child += 1
    return end_child


@kernel
def _compute_expectation(tree: Tree, first_child: int, end_child: int, seat: int) -> float:
    expected_value = 0.0
    for child_index in range(first_child, end_child):
        expected_value += tree.nodes[child_index].probability * tree.values[child_index][seat]
    return expected_value


@kernel
def _select_child(tree: Tree, node: Node) -> int:
    """Return the most under-visited open outcome of the action with the highest upper confidence bound."""
    exploration_bonus, best_bound, best_child = (
        EXPLORATION_CONSTANT * math.sqrt(math.log(node.visit_count + 1)),
        -math.inf,
        NO_NODE,
    )
    first_child = node.first_child
    while first_child < node.first_child + node.child_count:
        end_child, visit_count, candidate_child, max_deficit = (
            _find_action_end(tree, node, first_child),
            0,
            NO_NODE,
            -1.0,
        )
        for node_index in range(first_child, end_child):
            child = tree.nodes[node_index]
            visit_count += child.visit_count
            if not child.is_closed and child.probability / (1 + child.visit_count) > max_deficit:
                candidate_child, max_deficit = node_index, child.probability / (1 + child.visit_count)
        upper_bound = _compute_expectation(tree, first_child, end_child, node.player)
        upper_bound += exploration_bonus * tree.nodes[first_child].prior_weight / math.sqrt(1 + visit_count)
        if candidate_child != NO_NODE and upper_bound > best_bound:
            best_bound, best_child = upper_bound, candidate_child
        first_child = end_child
    return best_child


def _select_leaves(tree: Tree, leaf_indices: Row[int]) -> None:
    """Write the next node to expand below each root, or `NO_NODE`."""
    for root_index in range(len(leaf_indices)):
        node_index = NO_NODE if tree.nodes[root_index].is_closed else root_index
        while node_index != NO_NODE and tree.nodes[node_index].child_count:
            node_index = _select_child(tree, tree.nodes[node_index])
        leaf_indices[root_index] = node_index


def _back_up_values(tree: Tree, leaf_indices: Row[int]) -> None:
    """Set each ancestor's values to those of its player's best action."""
    for row in range(len(leaf_indices)):
        node_index = leaf_indices[row]
        while node_index != NO_NODE:
            node, best_value, best_first_child, best_end_child = tree.nodes[node_index], -math.inf, 0, 0
            first_child, node.is_closed = node.first_child, True
            while first_child < node.first_child + node.child_count:
                end_child = _find_action_end(tree, node, first_child)
                action_value = _compute_expectation(tree, first_child, end_child, node.player)
                if action_value > best_value:
                    best_value, best_first_child, best_end_child = action_value, first_child, end_child
                for child_index in range(first_child, end_child):
                    node.is_closed &= tree.nodes[child_index].is_closed
                first_child = end_child
            for seat in range(len(tree.values[node_index])):
                tree.values[node_index][seat] = _compute_expectation(tree, best_first_child, best_end_child, seat)
            node.visit_count += 1
            node_index = node.parent


class _Forest:
    """The growing trees of the games of one determinized engine."""

    def __init__(self, root_engine: Engine, evaluator: PositionEvaluator, prior: Prior | None) -> None:
        self._evaluator, self._prior, self._root_count = evaluator, prior, len(root_engine)
        self._engine, self._seats, self._node_count = root_engine, root_engine.player.astype(np.int64), len(root_engine)
        self._nodes: Any = np.zeros(len(root_engine), get_dtype(Node))
        self._values: Any = np.zeros((len(root_engine), root_engine.ruleset.player_count), np.float32)
        self._nodes["parent"], self._nodes["player"], self._nodes["is_closed"] = (
            NO_NODE,
            root_engine.player,
            root_engine.over,
        )

    def expand_best_leaves(self, min_probability: float) -> bool:
        """Run one simulation in each game. Return whether any tree had a leaf to expand."""
        selected_leaves = np.empty(self._root_count, np.int64)
        run_compiled(_select_leaves, Tree(self._nodes, self._values), selected_leaves)
        root_indices = np.flatnonzero(selected_leaves != NO_NODE)
        leaf_indices = selected_leaves[root_indices]
        prior_weights = self._compute_prior_weights(leaf_indices)
        for successor_chunk in iterate_successors(
            self._engine, leaf_indices, min_probability, self._evaluator.chunk_size
        ):
            self._add_children(successor_chunk, leaf_indices, self._seats[root_indices], prior_weights)
        run_compiled(_back_up_values, Tree(self._nodes, self._values), leaf_indices)
        return len(leaf_indices) > 0

    def compute_root_action_values(self) -> Float32Array:
        """Return the current player's value of each action at each root, or NaN."""
        nodes = self._nodes[: self._node_count]
        children = np.flatnonzero((nodes["parent"] != NO_NODE) & (nodes["parent"] < self._root_count))
        root_indices, actions = nodes["parent"][children], nodes["action"][children]
        action_values = np.full((self._root_count, self._engine.ruleset.action_count), np.nan)
        action_values[root_indices, actions] = 0
        np.add.at(
            action_values,
            (root_indices, actions),
            nodes["probability"][children] * self._values[children, self._seats[root_indices]],
        )
        return action_values.astype(np.float32)

    def _compute_prior_weights(self, leaf_indices: Int64Array) -> Float32Array | None:
        if self._prior is None or not len(leaf_indices):
            return None
        view = create_lookahead_view(self._engine, leaf_indices)
        prior_weights = validate_estimates(self._prior(view), view.mask.shape, "prior") * view.mask
        weight_sums = np.maximum(prior_weights.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
        return (prior_weights / weight_sums * view.mask.sum(axis=1, keepdims=True)).astype(np.float32)

    def _add_children(
        self,
        successor_chunk: SuccessorChunk,
        leaf_indices: Int64Array,
        seats: Int64Array,
        prior_weights: Float32Array | None,
    ) -> None:
        successors, transitions, slot_indices = successor_chunk
        parent_rows, first_new_node = transitions["row"], self._node_count
        self._reserve_nodes(first_new_node + len(parent_rows))
        new_nodes = slice(first_new_node, self._node_count)
        self._engine.raw_states[new_nodes] = successors.raw_states[slot_indices]
        self._values[new_nodes] = self._evaluator.evaluate_slots(
            successors, slot_indices, seats[parent_rows], parent_rows
        )
        children, deciding_seats = self._nodes[new_nodes], self._engine.player[new_nodes]
        children["parent"], children["action"], children["player"] = (
            leaf_indices[parent_rows],
            transitions["action"],
            deciding_seats,
        )
        children["probability"] = transitions["probability"]
        children["prior_weight"] = 1 if prior_weights is None else prior_weights[parent_rows, transitions["action"]]
        children["is_closed"] = self._engine.over[new_nodes] | (
            (deciding_seats != seats[parent_rows]) > self._evaluator.covers_all_turns
        )
        expanded_rows, first_children, child_counts = np.unique(parent_rows, return_index=True, return_counts=True)
        self._nodes["first_child"][leaf_indices[expanded_rows]] = first_new_node + first_children
        self._nodes["child_count"][leaf_indices[expanded_rows]] = child_counts

    def _reserve_nodes(self, node_count: int) -> None:
        if node_count > len(self._nodes):
            capacity, raw_states = 2 * node_count, self._engine.raw_states
            if (byte_count := capacity * raw_states.shape[1]) > 2 * MAX_TREE_BYTES:
                check_memory(byte_count, f"a search tree of {capacity:,} positions", "lower the simulations")
            self._nodes, self._values = _extend_rows(self._nodes, capacity), _extend_rows(self._values, capacity)
            self._engine = self._engine.with_states(_extend_rows(raw_states, capacity))
        self._node_count = node_count


def search_action_values(
    evaluator: PositionEvaluator,
    engine: Engine,
    min_probability: float,
    simulation_count: int,
    prior: Prior | None = None,
) -> Float32Array:
    """Return the current player's chance of winning after each action, of shape (slots, actions), or NaN if illegal.

    Args:
        evaluator: Evaluates the leaves.
        engine: The result of `determinize_slots`.
        min_probability: Branches of the dice that are rarer than this are sampled.
        simulation_count: The most positions to expand in each game, including the root.
        prior: `(view)` returns a weight for each action of each row, which directs the exploration.
    """
    group_size = max(MAX_TREE_BYTES // (simulation_count * TYPICAL_BRANCHING_FACTOR * engine.states.itemsize), 1)
    action_values = np.empty((len(engine), engine.ruleset.action_count), np.float32)
    for first_slot in range(0, len(engine), group_size):
        forest = _Forest(engine.copy_slots(engine.all_slots[first_slot : first_slot + group_size]), evaluator, prior)
        for _ in range(simulation_count):
            if not forest.expand_best_leaves(min_probability):
                break
        action_values[first_slot : first_slot + group_size] = forest.compute_root_action_values()
    return action_values


def create_lookahead_view(engine: Engine, slot_indices: Int64Array) -> rk.View:
    """Return a view of copies of these successors, with their legal actions listed."""
    engine_copy = engine.copy_slots(slot_indices)
    engine_copy.refresh_legal_actions(len(engine_copy))
    return rk.View(engine_copy, engine_copy.all_slots)


def validate_estimates(raw_estimates: ArrayLike, expected_shape: tuple[int, ...], function_name: str) -> Float32Array:
    """Return what a user's function gave as float32, if it has `expected_shape` and lies from 0 to 1."""
    estimates = np.asarray(raw_estimates, np.float32)
    if estimates.shape != expected_shape:
        raise ValueError(f"{function_name}(view) must return an array of shape {expected_shape}, not {estimates.shape}")
    if (is_invalid := ~((estimates >= 0) & (estimates <= 1))).any():
        raise ValueError(f"{function_name}(view) must return probabilities from 0 to 1, not {estimates[is_invalid][0]}")
    return estimates


def _extend_rows(array: Any, row_count: int) -> Any:
    extended_array = np.zeros((row_count, *array.shape[1:]), array.dtype)
    extended_array[: len(array)] = array
    return extended_array
