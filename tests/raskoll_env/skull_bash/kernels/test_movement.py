import random

import pytest

from tests.raskoll_env.skull_bash.helpers import (
    DIRECTION_OFFSETS,
    LEAGUE,
    PIT_BRAWL,
    get_basher,
    get_legal_names,
    get_phase,
    get_skull_square,
    get_square,
    make_basher,
    play_actions,
)
from tests.raskoll_env.skull_bash.reference_geometry import ReferenceBoard, get_opposite_direction


@pytest.mark.parametrize("direction", DIRECTION_OFFSETS)
@pytest.mark.parametrize("side", [0, 1])
def test_directions_are_named_from_movers_own_side(edition, side, direction):
    teams = ([make_basher(5, 7)], [])[:: 1 - 2 * side]
    game = play_actions(edition.create_activated_game(*teams, to_move=side), f"move {direction} 2")
    dx, dy = DIRECTION_OFFSETS[get_opposite_direction(direction) if side else direction]
    assert get_square(game, side) == [5 + 2 * dx, 7 + 2 * dy]


@pytest.mark.parametrize(("rules", "move_allowance"), [({}, 6), ({"move": 2}, 2)])
def test_pit_brawl_basher_moves_up_to_six(rules, move_allowance):
    game = PIT_BRAWL.create_activated_game([make_basher(5, 3)], [], rules)
    assert get_legal_names(game, "move N ") == {f"move N {index + 1}" for index in range(move_allowance)}


@pytest.mark.parametrize(
    ("archetype", "move_allowance"),
    [
        ("skull_runner", 6),
        ("brawler", 4),
        ("blocker", 3),
        ("all_rounder", 5),
        ("slicer", 5),
        ("overwatcher", 4),
        ("harrier", 5),
    ],
)
def test_league_basher_moves_up_to_its_mv(archetype, move_allowance):
    assert (
        len(get_legal_names(LEAGUE.create_activated_game([make_basher(5, 3, archetype)], []), "move N "))
        == move_allowance
    )


def test_legs_share_one_allowance_and_diagonal_costs_one(edition):
    game = play_actions(edition.create_activated_game([make_basher(5, 3)], []), "move NE 3", "move W 2")
    assert get_legal_names(game, "move N ") == {"move N 1"}


def test_move_longer_than_eight_takes_more_than_one_leg():
    game = PIT_BRAWL.create_activated_game([make_basher(5, 1)], [], {"move": 10})
    assert len(get_legal_names(game, "move N ")) == 8
    assert get_square(play_actions(game, "move N 8", "move N 2"), 0) == [5, 11]


def test_leg_stops_before_basher_or_edge(edition):
    game = edition.create_activated_game([make_basher(8, 5), make_basher(8, 8)], [make_basher(6, 5, stunned=True)])
    assert get_legal_names(game, "move N ") == {"move N 1", "move N 2"}
    assert get_legal_names(game, "move W ") == {"move W 1"}
    assert get_legal_names(game, "move E ") == {"move E 1", "move E 2"}


def test_loose_skull_neither_blocks_nor_is_picked_up_by_move(edition):
    game = play_actions(edition.create_activated_game([make_basher(5, 5)], [], skull=[5, 7]), "move N 4")
    assert (get_square(game, 0), get_skull_square(game)) == ([5, 9], [5, 7])


def test_skull_moves_with_carrier(edition):
    assert get_skull_square(
        play_actions(edition.create_activated_game([make_basher(5, 5, carrying=True)], []), "move E 2")
    ) == [7, 5]


def test_basher_can_stand_still_and_take_no_action(edition):
    game = play_actions(edition.create_activated_game([make_basher(5, 5)], []), "end")
    assert (get_square(game, 0), get_basher(game, 0)["activated"]) == ([5, 5], True)
    assert get_phase(game) == "activate"


def test_activation_without_options_ends_automatically(edition):
    assert get_phase(play_actions(edition.create_activated_game([make_basher(5, 3)], []), "move N 6")) == "activate"


def test_action_remains_after_full_move(edition):
    game = play_actions(edition.create_activated_game([make_basher(5, 1)], [], skull=[5, 7]), "move N 6")
    assert get_legal_names(game) == {"pick up", "end"}


def test_straight_movement_allows_one_leg_only(edition):
    game = edition.create_activated_game([make_basher(5, 5, carrying=True)], [], {"movement": "straight"})
    assert not get_legal_names(play_actions(game, "move N 1"), "move")


@pytest.mark.parametrize(("rules", "moves_left"), [({}, 2), ({"rubble_cost": 3}, 1)])
def test_rubble_costs_movement_only_on_entry(rules, moves_left):
    game = LEAGUE.create_activated_game([make_basher(5, 3)], [], rules, rubble=[[5, 3], [5, 5]])
    assert play_actions(game, "move N 3").position()["activation"]["moves_left"] == moves_left


def test_rubble_cannot_be_entered_with_last_square_of_move():
    assert len(get_legal_names(LEAGUE.create_activated_game([make_basher(5, 3)], [], rubble=[[5, 9]]), "move N ")) == 5


def compute_reference_legs(board, start_cell, occupied_cells, rubble_cells, rubble_cost, move_allowance, side):
    legs = {}
    for direction in board.directions:
        moves_left = move_allowance
        for leg_length, cell in enumerate(board.list_ray_cells(start_cell, direction)[:8], 1):
            moves_left -= rubble_cost if cell in rubble_cells else 1
            if cell in occupied_cells or moves_left < 0:
                break
            legs[f"move {get_opposite_direction(direction) if side else direction} {leg_length}"] = list(cell)
    return legs


@pytest.mark.parametrize(("edition", "grid"), [(PIT_BRAWL, "square"), (LEAGUE, "square"), (LEAGUE, "hex")])
@pytest.mark.parametrize(("width", "pit_length"), [(5, 7), (11, 15), (25, 31)])
def test_legal_legs_match_reference_implementation(edition, grid, width, pit_length):
    board, rng = ReferenceBoard(width, pit_length, grid), random.Random(width)
    for _ in range(60):
        move_allowance, rubble_cost, side = (rng.choice([2, 6, 16]), rng.choice([2, 3]), rng.randrange(2))
        teams = board.sample_teams(rng, 5)
        for enemy in teams[1 - side]:
            enemy["stunned"] = True  # so that no contest cuts a leg short
        rubble_cells, rules = [], {"move": move_allowance}
        if edition is LEAGUE:
            rubble_cells = rng.sample(board.cells, rng.randint(0, 24))
            card = {"move": move_allowance, "brawl": 0, "resilience": 2}
            rules = {"archetypes.plain": card, "rubble_cost": rubble_cost, "rubble": 0}
        game = edition.create_activated_game(*teams, board.rules | rules, False, to_move=side, rubble=rubble_cells)
        occupied_cells = {tuple(basher["square"]) for team in teams for basher in team}
        legs = compute_reference_legs(
            board, get_square(game, side), occupied_cells, rubble_cells, rubble_cost, move_allowance, side
        )
        assert get_legal_names(game, "move") == set(legs)
        if legs:
            leg = rng.choice(sorted(legs))
            assert play_actions(game, leg).events[0].details["square"] == legs[leg]
