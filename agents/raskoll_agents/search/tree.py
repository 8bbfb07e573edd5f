"""The search tree, as a transposition table: equal positions share a node."""

import math
from typing import NamedTuple

import numpy as np

from raskoll_env.core.jit.records import Flag, Int32, Int64, Record, Row, kernel
from raskoll_env.core.kernel.dice import random_below
from raskoll_env.core.kernel.legal_actions import count_legal_actions, get_nth_legal_action
from raskoll_env.core.kernel.step_context import MAX_PLAYERS, RngState, StepContext
from raskoll_env.core.kernel.value_function import WinProbabilities

OVERFLOW_NODE = 0  # serves for every new position once the tree is full, and marks an empty bucket
UNKNOWN_ACTION = -1
EXPLORATION_CONSTANT = 0.3  # of UCB1, in win probability


class Edge(Record):
    """An action in a position."""

    action: Int32
    visit_count: Int32
    value_sums: WinProbabilities  # over its visits


class Node(Record):
    """A position."""

    position_hash: RngState
    first_extra_edge: Int32  # the edges of the non-scripted actions are contiguous
    extra_edge_count: Int32
    visit_count: Int32
    is_expanded: Flag
    is_evaluated: Flag
    values: WinProbabilities  # from the value function


class TreeSize(Record):
    """How much of a tree's arrays is in use."""

    node_count: Int64
    edge_count: Int64


class Tree(NamedTuple):
    """The arrays of a search tree."""

    buckets: Row[int]  # node indices, by linear probing; at most half full
    nodes: Row[Node]
    edges: Row[Edge]  # edge n is node n's scripted action; the extra edges follow
    sizes: Row[TreeSize]  # one element


@kernel
def _reset_edge(edge: Edge, action: int) -> None:
    edge.action, edge.visit_count = action, 0
    for seat in range(MAX_PLAYERS):
        edge.value_sums.seats[seat] = 0.0


@kernel
def _reset_node(tree: Tree, node_index: int, scripted_action: int) -> None:
    node = tree.nodes[node_index]
    node.visit_count, node.extra_edge_count, node.is_expanded = 0, 0, False
    _reset_edge(tree.edges[node_index], scripted_action)


@kernel
def clear_tree(tree: Tree) -> None:
    """Remove every node."""
    for bucket_index in range(len(tree.buckets)):
        tree.buckets[bucket_index] = OVERFLOW_NODE
    tree.sizes[0].node_count = 1


@kernel
def clear_statistics(tree: Tree) -> None:
    """Reset visits and edges, but keep the scripted actions and evaluations, which do not depend on the depth."""
    tree.sizes[0].edge_count = len(tree.nodes)
    for node_index in range(tree.sizes[0].node_count):
        _reset_node(tree, node_index, tree.edges[node_index].action)


@kernel
def find_or_add_node(tree: Tree, position_hash: RngState) -> int:
    """Return the index of the node for `position_hash`, or `OVERFLOW_NODE` if it is new and the tree is full."""
    bucket_index, tree_size = random_below(position_hash, len(tree.buckets)), tree.sizes[0]
    while tree.buckets[bucket_index] != OVERFLOW_NODE:
        if tree.nodes[tree.buckets[bucket_index]].position_hash == position_hash:
            return tree.buckets[bucket_index]
        bucket_index = bucket_index + 1 if bucket_index + 1 < len(tree.buckets) else 0
    node_index = OVERFLOW_NODE
    if tree_size.node_count < len(tree.nodes):
        tree.buckets[bucket_index] = node_index = tree_size.node_count
        tree_size.node_count += 1
    tree.nodes[node_index].position_hash, tree.nodes[node_index].is_evaluated = position_hash, False
    _reset_node(tree, node_index, UNKNOWN_ACTION)
    return node_index


@kernel
def expand_node(tree: Tree, node_index: int, context: StepContext) -> None:
    """Add an edge for each legal action in `context` but the scripted one, unless the edge array is full."""
    node, tree_size, legal_count = tree.nodes[node_index], tree.sizes[0], count_legal_actions(context)
    node.is_expanded = True
    if tree_size.edge_count + legal_count > len(tree.edges):
        return
    node.first_extra_edge = tree_size.edge_count
    for index in range(legal_count):
        if get_nth_legal_action(context, index) != tree.edges[node_index].action:
            _reset_edge(tree.edges[tree_size.edge_count], get_nth_legal_action(context, index))
            tree_size.edge_count += 1
    node.extra_edge_count = tree_size.edge_count - node.first_extra_edge


@kernel
def _find_best_edge(tree: Tree, node_index: int, seat: int, exploration_bonus: float) -> int:
    """Return the edge that maximizes the mean value for `seat` plus `exploration_bonus / sqrt(visit_count)`."""
    node, best_edge, best_score = tree.nodes[node_index], node_index, -np.inf
    for offset in range(-1, node.extra_edge_count):
        edge_index = node_index if offset < 0 else node.first_extra_edge + offset
        edge = tree.edges[edge_index]
        visit_count = max(edge.visit_count, 1e-9)
        edge_score = edge.value_sums.seats[seat] / visit_count + exploration_bonus / math.sqrt(visit_count)
        if edge_score > best_score:
            best_edge, best_score = edge_index, edge_score
    return best_edge


@kernel
def select_greedy_edge(tree: Tree, node_index: int, seat: int) -> int:
    """Return the edge with the highest lower confidence bound for `seat`, which at first is the scripted one."""
    return _find_best_edge(tree, node_index, seat, -2 * EXPLORATION_CONSTANT)


@kernel
def select_ucb_edge(tree: Tree, node_index: int, seat: int) -> int:
    """Return the edge with the highest UCB1 score for `seat`."""
    exploration_bonus = EXPLORATION_CONSTANT * math.sqrt(math.log(tree.nodes[node_index].visit_count))
    return _find_best_edge(tree, node_index, seat, exploration_bonus)


@kernel
def back_up_values(tree: Tree, selected_edge: int, greedy_edge: int, seat_values: WinProbabilities) -> None:
    """Add `seat_values` to `selected_edge`. If that was exploratory, set them to the mean of `greedy_edge`."""
    selected_record, greedy_record = tree.edges[selected_edge], tree.edges[greedy_edge]
    selected_record.visit_count += 1
    for seat in range(MAX_PLAYERS):
        selected_record.value_sums.seats[seat] += seat_values.seats[seat]
        if selected_edge != greedy_edge:
            seat_values.seats[seat] = greedy_record.value_sums.seats[seat] / greedy_record.visit_count
