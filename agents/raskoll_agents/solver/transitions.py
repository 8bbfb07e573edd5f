"""The transitions between positions in compressed sparse row form, and traversals of them."""

from typing import Any, NamedTuple

from raskoll_env.core.jit.records import Row, kernel

ROOT_ID = 0  # the id of the state before the game starts, whose only move rolls the opening dice
UNVISITED, FINISHED = 0, -1


class Transitions(NamedTuple):
    """Positions have moves, and moves have outcomes. A terminal position has no moves."""

    player: Any  # by position: the deciding seat
    value: Any  # by position: the first seat's expected return under perfect play
    first_move: Any  # by position, with one extra entry
    action: Any  # by move
    first_outcome: Any  # by move, with one extra entry
    target: Any  # by outcome: the resulting position's id
    probability: Any  # by outcome


@kernel
def _get_first_outcome(transitions: Transitions, position_id: int) -> int:
    return transitions.first_outcome[transitions.first_move[position_id]]  # type: ignore[no-any-return]


def sort_postorder(
    transitions: Transitions, first_id: int, postorder: Row[int], dfs_stack: Row[int], outcome_cursors: Row[int]
) -> bool:
    """Write the ids from `first_id` to `postorder` in depth-first postorder, and return whether there is a cycle.

    `outcome_cursors` must start as `UNVISITED`. For a position on `dfs_stack`, it is the next outcome's index plus 1.
    """
    sorted_count, is_cyclic = 0, False
    for start_node in range(len(postorder)):
        stack_depth = 0
        if outcome_cursors[start_node] == UNVISITED:
            dfs_stack[0], outcome_cursors[start_node], stack_depth = (
                start_node,
                _get_first_outcome(transitions, first_id + start_node) + 1,
                1,
            )
        while stack_depth:
            top_node = dfs_stack[stack_depth - 1]
            if outcome_cursors[top_node] > _get_first_outcome(transitions, first_id + top_node + 1):
                postorder[sorted_count], outcome_cursors[top_node] = first_id + top_node, FINISHED
                sorted_count, stack_depth = sorted_count + 1, stack_depth - 1
                continue
            target_node = transitions.target[outcome_cursors[top_node] - 1] - first_id
            outcome_cursors[top_node] += 1
            if target_node >= 0 and outcome_cursors[target_node] == UNVISITED:
                dfs_stack[stack_depth], outcome_cursors[target_node] = (
                    target_node,
                    _get_first_outcome(transitions, first_id + target_node) + 1,
                )
                stack_depth += 1
            elif target_node >= 0 and outcome_cursors[target_node] != FINISHED:
                is_cyclic = True
    return is_cyclic


def advance_frontier(
    transitions: Transitions,
    frontier: Row[int],
    move_weights: Row[float],
    is_reached: Row[bool],
    next_frontier: Row[int],
) -> int:
    """Mark the new positions that `frontier` reaches by moves of nonzero weight. List them, and return their count."""
    frontier_size = 0
    for row in range(len(frontier)):
        for move_index in range(transitions.first_move[frontier[row]], transitions.first_move[frontier[row] + 1]):
            for outcome_index in range(
                transitions.first_outcome[move_index], transitions.first_outcome[move_index + 1]
            ):
                target_id = transitions.target[outcome_index]
                if move_weights[move_index] and not is_reached[target_id]:
                    is_reached[target_id], next_frontier[frontier_size] = True, target_id
                    frontier_size += 1
    return frontier_size
