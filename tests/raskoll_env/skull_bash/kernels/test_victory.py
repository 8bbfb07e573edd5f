import random

import pytest

from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    begin_round,
    finish_round,
    get_event_details,
    get_legal_names,
    get_phase,
    make_basher,
    play_actions,
)
from tests.raskoll_env.skull_bash.reference_geometry import ReferenceBoard

SCRAPPED_FIELDS = {"scrapped": True}
CORNER_WALL = [make_basher(0, 2), make_basher(1, 1), make_basher(2, 0)]  # encloses three squares


def get_result(game):
    return game.returns, game.position().get("ending")


def play_last_round(first_team, second_team, rules=None, round_number=8):
    return finish_round(LEAGUE.create_game(first_team, second_team, rules, add_reserves=False, round=round_number))


def get_points(game):
    (event_details,) = get_event_details(game, "points")
    return event_details["first"], event_details["second"]


@pytest.mark.parametrize("side", [0, 1])
def test_carrying_skull_into_far_row_wins_immediately(edition, side):
    teams = ([make_basher(5, 3 if side else 11, carrying=True)], [])[:: 1 - 2 * side]
    game = play_actions(edition.create_activated_game(*teams, to_move=side), "move NW 3")
    assert get_result(game) == ((1 - 2 * side, 2 * side - 1), "goal")
    assert not get_legal_names(game)


def test_own_goal_row_or_missing_skull_does_not_score(edition):
    assert not play_actions(edition.create_activated_game([make_basher(5, 3, carrying=True)], []), "move S 3").done
    assert not play_actions(edition.create_activated_game([make_basher(5, 11)], []), "move N 3").done


@pytest.mark.parametrize(("dice", "scores"), [([6, 1], True), ([3, 3], False), ([1, 6], False)])
def test_carrier_must_survive_last_steps_contests(edition, dice, scores):
    game = edition.create_activated_game([make_basher(4, 13, carrying=True)], [make_basher(6, 14)])
    assert play_actions(game, ("move NE 1", dice)).done == scores


@pytest.mark.parametrize("is_enabled", [False, True])
def test_catch_or_pick_up_in_goal_row_scores_only_with_catch_scores(edition, is_enabled):
    rules = {"catch_scores": is_enabled}
    game = edition.create_activated_game([make_basher(5, 10, carrying=True), make_basher(5, 14)], [], rules)
    assert play_actions(game, ("pass 1", edition.catch_dice)).done == is_enabled
    assert (
        play_actions(edition.create_activated_game([make_basher(5, 14)], [], rules, skull=[5, 14]), "pick up").done
        == is_enabled
    )


@pytest.mark.parametrize(("is_enabled", "expected_returns"), [(False, (0, 0)), (True, (-1, 1))])
def test_interception_in_goal_row_scores_only_with_catch_scores(is_enabled, expected_returns):
    game = LEAGUE.create_activated_game(
        [make_basher(2, 2, carrying=True), make_basher(5, 2)], [make_basher(5, 0)], {"catch_scores": is_enabled}
    )
    assert play_actions(game, ("pass 1", [6, 6, 5, 2])).returns == expected_returns


def test_sideways_step_in_goal_row_scores_and_step_back_does_not(edition):
    game = play_actions(edition.create_activated_game([make_basher(5, 14)], [], skull=[5, 14]), "pick up")
    assert play_actions(game.copy(), "move W 1").done
    assert not play_actions(game, "move S 1").done


def test_push_never_scores(edition):
    game = edition.create_activated_game(
        [make_basher(5, 13, carrying=True)], [make_basher(5, 12)], {"catch_scores": True}
    )
    assert not play_actions(game, ("brawl S", edition.loss_dice), "push S").done


def test_surrounding_last_enemy_wins_immediately(edition):
    game = edition.create_activated_game(
        [make_basher(0, 12), make_basher(1, 14)],
        [make_basher(0, 14, stunned=True), SCRAPPED_FIELDS],
        add_reserves=False,
    )
    assert get_result(play_actions(game, "move N 1", "end")) == ((1, -1), "wipe_out")


@pytest.mark.parametrize(("dice", "expected_returns"), [([6, 1], (1, -1)), ([1, 6], (-1, 1)), ([3, 3], (0, 0))])
def test_tokens_can_wipe_out_either_side_and_both_immediately_is_draw(dice, expected_returns):
    game = LEAGUE.create_activated_game(
        [make_basher(5, 5, "slicer")], [make_basher(5, 7, "slicer")], add_reserves=False
    )
    assert get_result(play_actions(game, ("move N 1", dice))) == (expected_returns, "wipe_out")


def test_brawl_can_wipe_out_either_side_or_both():
    game = LEAGUE.create_activated_game(
        [make_basher(5, 6, "slicer")], [make_basher(5, 7, "slicer")], add_reserves=False
    )
    assert get_result(play_actions(game.copy(), ("brawl N", LEAGUE.loss_dice), "stun")) == ((-1, 1), "wipe_out")
    assert get_result(play_actions(game, ("brawl N", LEAGUE.tie_dice))) == ((0, 0), "wipe_out")


@pytest.mark.parametrize(("rules", "last_round"), [({}, 20), ({"max_rounds": 3}, 3)])
def test_pit_brawl_is_drawn_after_max_rounds(rules, last_round):
    game = finish_round(
        PIT_BRAWL.create_game([make_basher(5, 13, carrying=True)], [SCRAPPED_FIELDS], rules, round=last_round - 1)
    )
    assert get_result(finish_round(begin_round(game, 0))) == ((0, 0), "round_cap")


@pytest.mark.parametrize(("rules", "last_round"), [({}, 8), ({"max_rounds": 2}, 2)])
def test_league_points_take_precedence_over_skull(rules, last_round):
    game = play_last_round(
        [make_basher(5, 5, carrying=True), SCRAPPED_FIELDS], [make_basher(5, 9)], rules, last_round - 1
    )
    assert get_result(finish_round(begin_round(game, 0))) == ((-1, 1), "points")


@pytest.mark.parametrize(
    ("rules", "expected"), [({}, (9, 3)), ({"scrap_points": 5}, (13, 5)), ({"dominion_points": 4}, (18, 3))]
)
def test_points_sum_scrapped_enemies_and_dominion(rules, expected):
    game = play_last_round(
        [*CORNER_WALL, SCRAPPED_FIELDS], [make_basher(5, 9), SCRAPPED_FIELDS, SCRAPPED_FIELDS], rules
    )
    assert get_points(game) == expected


def test_region_adjacent_to_enemy_is_not_dominion():
    assert get_points(play_last_round(CORNER_WALL, [make_basher(0, 0), make_basher(5, 9)])) == (0, 0)


def test_rubble_counts_as_empty_and_stunned_bashers_as_walls():
    wall_bashers = [*CORNER_WALL[:2], make_basher(2, 0, stunned=True)]
    assert get_points(play_last_round(wall_bashers, [make_basher(5, 9)], {"rubble": [[0, 0], [1, 0]]})) == (3, 0)


def test_single_square_dominion_counts_only_isolated_squares():
    first_team = [*CORNER_WALL, make_basher(9, 0), make_basher(10, 1)]
    assert get_points(play_last_round(first_team, [make_basher(5, 9)], {"dominion": "single_square"})) == (1, 0)


def test_tied_points_go_to_skull_carrier():
    assert get_result(play_last_round([make_basher(5, 5)], [make_basher(5, 9, carrying=True)])) == (
        (-1, 1),
        "skull_holder",
    )


@pytest.mark.parametrize(
    ("rules", "extra_rounds"), [({}, 1), ({"tie_break_rounds": 0}, 0), ({"tie_break_rounds": 3}, 3)]
)
def test_tie_without_carrier_plays_tie_break_rounds(rules, extra_rounds):
    game = play_last_round([make_basher(5, 5)], [make_basher(5, 9)], rules)
    while get_phase(game) == "initiative":
        finish_round(begin_round(game, 0))
    assert (get_result(game), game.position()["round"]) == (((0, 0), "round_cap"), 8 + extra_rounds)


def test_tie_break_round_uses_points_then_skull():
    holder = make_basher(5, 9, carrying=True)
    assert get_result(play_last_round(CORNER_WALL, [holder], round_number=9)) == ((1, -1), "points")
    assert get_result(play_last_round([make_basher(5, 5)], [holder], round_number=9)) == ((-1, 1), "skull_holder")


def compute_reference_dominion(board, first_team, second_team, single_square):
    empty_cells, dominion_total = set(board.cells) - first_team - second_team, 0
    while empty_cells:
        region, border_cells = {empty_cells.pop()}, set()
        frontier = list(region)
        while frontier:
            adjacent_cells = board.get_edge_neighbors(frontier.pop())
            border_cells |= adjacent_cells & (first_team | second_team)
            frontier += adjacent_cells & empty_cells
            region |= adjacent_cells & empty_cells
            empty_cells -= adjacent_cells
        if border_cells & first_team and not border_cells & second_team and not (single_square and len(region) > 1):
            dominion_total += len(region)
    return dominion_total


@pytest.mark.parametrize("grid", ["square", "hex"])
@pytest.mark.parametrize("dominion_mode", ["region", "single_square"])
@pytest.mark.parametrize(("width", "pit_length"), [(5, 7), (3, 31), (25, 5), (7, 9)])
def test_dominion_matches_reference_flood_fill(grid, dominion_mode, width, pit_length):
    board, rng, nonzero_count = ReferenceBoard(width, pit_length, grid), random.Random(pit_length), 0
    max_team_size = min(12, 2 * width)
    rules = board.rules | {"dominion": dominion_mode, "team_size": max_team_size, "scrap_points": 0, "rubble": 0}
    for _ in range(80):
        # Crowding one end of the Pit makes walls likely.
        candidate_cells = sorted(board.cells, key=sum, reverse=rng.random() < 0.5)[: 3 * max_team_size]
        cells = rng.sample(candidate_cells, max_team_size + rng.randint(1, max_team_size))
        teams = [cells[:max_team_size], cells[max_team_size:]][:: rng.choice([1, -1])]
        first_team, second_team = ([make_basher(*cell, activated=True) for cell in team] for team in teams)
        first_team[0]["activated"] = False
        game = play_last_round(first_team, second_team, rules)
        if get_event_details(game, "points"):
            surviving_squares = [
                {tuple(basher["square"]) for basher in team if basher["square"]} for team in game.position()["bashers"]
            ]
            expected = tuple(
                compute_reference_dominion(board, *sides, dominion_mode != "region")
                for sides in (surviving_squares, surviving_squares[::-1])
            )
            assert get_points(game) == expected
            nonzero_count += any(expected)
    assert nonzero_count
