"""The moving Basher's safest path to each square, and the preview of a path.

An enemy contests a move only once, so the path that meets the fewest enemies counts as the safest.
"""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from raskoll_env.core.presentation.controls import Preview
from raskoll_env.core.presentation.text_format import JsonObject
from raskoll_env.rendering.palette import OUTLINE_COLOR, PRIMARY_TEXT
from raskoll_env.rendering.svg import draw_line
from raskoll_env.skull_bash.kernels.adjacency import find_adjacent_bashers, load_bashers
from raskoll_env.skull_bash.kernels.grid import (
    DIRECTION_NAMES,
    MAX_LEG_LENGTH,
    count_rows_to_goal,
    find_basher_at,
    get_distance,
    orient_direction,
)
from raskoll_env.skull_bash.kernels.movement import find_contesting_bashers, find_contesting_enemies, get_entry_cost
from raskoll_env.skull_bash.rendering.board import PitViewport
from raskoll_env.skull_bash.rendering.frame import compute_layout
from raskoll_env.skull_bash.rendering.kernel_records import load_records
from raskoll_env.skull_bash.rendering.scene import ScenePitRules
from raskoll_env.skull_bash.rule_packing import get_direction_offsets, pack_square, unpack_square
from raskoll_env.skull_bash.schema import SkullBashRules
from raskoll_env.skull_bash.state import NO_BASHER, PitState, Rules, get_team_bits


class MovePath(NamedTuple):
    """The `actions` of a move's legs, the `squares` at which they start and end, and its number of contests."""

    actions: tuple[str, ...]
    squares: list[list[int]]
    contest_count: int


class _EmptySquare(NamedTuple):
    entry_cost: int
    enemy_mask: int  # the enemies that contest it
    ends_game: bool  # the carrier scores on entering it


class _SearchNode(NamedTuple):
    """A partial path. The order of the fields is the search's priority."""

    cost: int
    leg_count: int
    enemy_mask: int
    squares: tuple[int, ...]
    actions: tuple[str, ...]


def _map_empty_squares(rules: SkullBashRules, state: PitState, record: Rules) -> dict[int, _EmptySquare]:
    """Return the empty squares that are no further from the mover than its remaining movement."""
    bashers, start_square = load_bashers(state), state.bashers[state.mover].square
    enemy_mask = find_contesting_bashers(record, bashers) & get_team_bits(record, 1 - state.player)
    squares = (pack_square(rules, (x, y)) for y in range(rules.length) for x in range(rules.get_row_width(y)))
    return {
        square: _EmptySquare(
            get_entry_cost(state, record, square),
            int(find_adjacent_bashers(record, bashers, square) & enemy_mask),
            state.carrier == state.mover and count_rows_to_goal(record, state.player, square) == 0,
        )
        for square in squares
        if get_distance(record, start_square, square) <= state.moves_left
        and find_basher_at(state, record, square) == NO_BASHER
    }


def _iterate_legs(
    node: _SearchNode, empty_squares: dict[int, _EmptySquare], offsets_by_name: dict[str, int], max_cost: int
) -> Iterator[_SearchNode]:
    """Yield `node` extended by each leg that keeps its cost within `max_cost`."""
    for direction_name, square_offset in offsets_by_name.items():
        square, cost, enemy_mask = node.squares[-1], node.cost, node.enemy_mask
        for leg_length in range(1, MAX_LEG_LENGTH + 1):
            square += square_offset
            if square not in empty_squares or (cost := cost + empty_squares[square].entry_cost) > max_cost:
                break
            enemy_mask |= empty_squares[square].enemy_mask
            actions = (*node.actions, f"move {direction_name} {leg_length}")
            yield _SearchNode(cost, node.leg_count + 1, enemy_mask, (*node.squares, square), actions)
            if empty_squares[square].ends_game:
                break


def find_safest_paths(rules: SkullBashRules, position: JsonObject) -> list[MovePath]:
    """Return a path to each square that the moving Basher can reach.

    Each has the fewest contests, then the lowest movement cost, then the fewest legs.
    """
    state, record = load_records(rules, position)
    if state.mover == NO_BASHER:
        return []
    start_square, empty_squares = state.bashers[state.mover].square, _map_empty_squares(rules, state, record)
    offsets_by_name = {
        DIRECTION_NAMES[orient_direction(state.player, direction)]: square_offset
        for direction, square_offset in get_direction_offsets(rules).items()
    }
    start_mask = int(find_contesting_enemies(state, record, state.player, start_square)) | state.contested
    # Dijkstra's algorithm over (square, enemies met), since a longer path can meet fewer enemies.
    queue, visited_states = [_SearchNode(0, 0, start_mask, (start_square,), ())], set()
    best_nodes: dict[int, _SearchNode] = {}
    while queue:
        node = heappop(queue)
        if ((square := node.squares[-1]), node.enemy_mask) in visited_states:
            continue
        visited_states.add((square, node.enemy_mask))
        if node.leg_count:
            if square not in best_nodes or node.enemy_mask.bit_count() < best_nodes[square].enemy_mask.bit_count():
                best_nodes[square] = node
            if record.single_leg or empty_squares[square].ends_game:
                continue
        for next_node in _iterate_legs(node, empty_squares, offsets_by_name, state.moves_left):
            if (next_node.squares[-1], next_node.enemy_mask) not in visited_states:
                heappush(queue, next_node)
    return [
        MovePath(
            node.actions,
            [unpack_square(rules, square) for square in node.squares],
            (node.enemy_mask & ~state.contested).bit_count(),
        )
        for node in best_nodes.values()
    ]


def get_viewport(rules: SkullBashRules) -> PitViewport:
    """Return the viewport of the picture under `rules`."""
    return compute_layout(ScenePitRules.model_validate(rules.model_dump()))[0]


def draw_route(viewport: PitViewport, squares: Sequence[Sequence[int]]) -> Preview:
    """Return a preview with a line through the centers of `squares`."""
    path_data = "M" + " ".join("{} {}".format(*viewport.get_center((x, y))) for x, y in squares)
    return Preview(draw_line(path_data, OUTLINE_COLOR, 8) + draw_line(path_data, PRIMARY_TEXT, 4))
