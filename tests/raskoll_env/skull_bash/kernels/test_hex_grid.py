"""Row 7 is a full row; rows 6 and 8 are one short and lie half a cell to the east."""

import random

import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    get_basher,
    get_event_details,
    get_event_kinds,
    get_legal_names,
    get_skull_square,
    get_square,
    make_basher,
    play_actions,
)
from tests.raskoll_env.skull_bash.reference_geometry import ReferenceBoard

HEX_RULES = {"grid": "hex"}
NEIGHBOR_SQUARES = {"NE": [5, 8], "E": [6, 7], "SE": [5, 6], "SW": [4, 6], "W": [4, 7], "NW": [4, 8]}


def test_hex_cell_has_six_neighbors_without_north_or_south():
    game = LEAGUE.create_activated_game([make_basher(5, 7)], [], HEX_RULES)
    moves_by_direction = {name.split()[1]: name for name in get_legal_names(game, "move") if name.endswith(" 1")}
    assert {
        direction: get_square(play_actions(game.copy(), name), 0) for direction, name in moves_by_direction.items()
    } == NEIGHBOR_SQUARES


def test_alternate_rows_have_one_fewer_cell():
    game = rk.Game("league", HEX_RULES | {"roster": "random"}, 0)
    assert {name for name in get_legal_names(game) if name.startswith("place 10")} == {"place 10 1"}


def test_only_six_neighbors_can_be_attacked():
    second_team = [make_basher(*cell) for cell in [*NEIGHBOR_SQUARES.values(), [6, 8], [6, 6]]]
    game = LEAGUE.create_activated_game([make_basher(5, 7)], second_team, HEX_RULES | {"team_size": 9})
    assert get_legal_names(game, "brawl") == {f"brawl {direction}" for direction in NEIGHBOR_SQUARES}


@pytest.mark.parametrize(("enemy_cell", "is_contested"), [((5, 8), True), ((6, 8), False)])
def test_only_six_neighbors_contest(enemy_cell, is_contested):
    game = play_actions(
        LEAGUE.create_activated_game([make_basher(5, 7)], [make_basher(*enemy_cell)], HEX_RULES), "move SW 1"
    )
    assert ("contest" in get_event_kinds(game)) == is_contested


def test_hex_push_has_three_directions():
    game = play_actions(
        LEAGUE.create_activated_game([make_basher(5, 7)], [make_basher(5, 8)], HEX_RULES), ("brawl NE", LEAGUE.win_dice)
    )
    assert get_legal_names(game, "push") == {"push NW", "push NE", "push E"}


@pytest.mark.parametrize("free_zones", [4, 8])
@pytest.mark.parametrize("enemy_count", [5, 6])
def test_all_six_neighbors_are_free_zones(free_zones, enemy_count):
    first_team = [make_basher(*cell) for cell in NEIGHBOR_SQUARES.values()][:enemy_count]
    game = play_actions(
        LEAGUE.create_activated_game(first_team, [make_basher(5, 7)], HEX_RULES | {"free_zones": free_zones}), "end"
    )
    assert get_basher(game, 1)["scrapped"] == (enemy_count == 6)


@pytest.mark.parametrize("scatter_die", ["d6", "d8"])
def test_scatter_die_runs_clockwise_from_north_east(scatter_die):
    game = LEAGUE.create_activated_game(
        [make_basher(5, 3, carrying=True), make_basher(5, 7)], [], HEX_RULES | {"scatter": scatter_die}
    )
    landing_squares = [
        get_skull_square(play_actions(game.copy(), ("pass 1", [6, 6, die_face, 1]))) for die_face in range(1, 7)
    ]
    assert landing_squares == list(NEIGHBOR_SQUARES.values())
    with pytest.raises(ValueError, match="d6"):
        game.step("pass 1", [6, 6, 7, 1])


def test_scatter_stops_at_end_of_short_row():
    game = LEAGUE.create_activated_game([make_basher(5, 3, carrying=True), make_basher(8, 6)], [], HEX_RULES)
    assert get_skull_square(play_actions(game, ("pass 1", [6, 6, 2, 6]))) == [9, 6]


def test_pass_range_equals_shortest_path_length():
    board, rng = ReferenceBoard(11, 15, "hex"), random.Random(0)
    for _ in range(40):
        passer_cell, catcher_cell, enemy_cell = rng.sample(board.cells, 3)
        game = LEAGUE.create_activated_game(
            [make_basher(*passer_cell, carrying=True), make_basher(*catcher_cell)],
            [make_basher(*enemy_cell)],
            HEX_RULES,
            False,
        )
        pass_distance = board.compute_distance(passer_cell, catcher_cell)
        assert ("pass 1" in get_legal_names(game)) == (pass_distance <= 8)
        if pass_distance <= 8:
            assert get_event_details(play_actions(game, "pass 1"), "pass")[0]["range"] == pass_distance


def test_hex_far_row_is_goal():
    assert play_actions(
        LEAGUE.create_activated_game([make_basher(4, 12, carrying=True)], [], HEX_RULES), "move NW 2"
    ).returns == (1, -1)
