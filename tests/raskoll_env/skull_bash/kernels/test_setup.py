from collections import Counter

import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    get_basher,
    get_event_details,
    get_legal_names,
    get_phase,
    get_skull_square,
    get_square,
    play_actions,
)
from tests.raskoll_env.skull_bash.reference_geometry import ReferenceBoard

ARCHETYPE_NAMES = ["skull_runner", "brawler", "blocker", "all_rounder", "slicer", "overwatcher", "harrier"]


def create_undeployed_game(edition, rules=None, seed=0):
    roster_rules = {"roster": "random"} if edition is LEAGUE else {}
    return rk.Game(edition.name, roster_rules | (rules or {}), seed)


def collect_deciding_sides(game, phase):
    sides = []
    while get_phase(game) == phase:
        sides.append(game.player)
        game.step(game.legal_actions()[0])
    return sides


def get_team_squares(game, side):
    return [basher["square"] for basher in game.position()["bashers"][side]]


def get_team_archetypes(game, side):
    return [basher["archetype"] for basher in game.position()["bashers"][side]]


@pytest.mark.parametrize(("rules", "center_square"), [({}, [5, 7]), ({"width": 7, "length": 21}, [3, 10])])
def test_skull_starts_loose_in_center(edition, rules, center_square):
    assert get_skull_square(rk.Game(edition.name, rules, 0)) == center_square


def test_coin_toss_decides_setup_order(edition):
    games = [rk.Game(edition.name, seed=seed) for seed in range(40)]
    assert {game.player for game in games} == {0, 1}
    assert all(
        game.player == get_event_details(game, "toss")[0]["side"] == (game.events[0].dice[0] < 4) for game in games
    )


def test_players_alternate_placing_five_bashers_or_seven_in_league(edition):
    game = create_undeployed_game(edition)
    first_side = game.player
    assert collect_deciding_sides(game, "deploy") == [first_side, 1 - first_side] * (7 if edition is LEAGUE else 5)


@pytest.mark.parametrize(("rules", "rows"), [({}, 3), ({"start_rows": 1}, 1), ({"start_rows": 4, "length": 7}, 3)])
def test_start_zone_spans_start_rows_and_excludes_center_row(edition, rules, rows):
    assert get_legal_names(create_undeployed_game(edition, rules)) == {
        f"place {x} {y}" for x in range(11) for y in range(rows)
    }


def test_placement_uses_team_order_and_relative_squares(edition):
    game = play_actions(create_undeployed_game(edition), "place 1 2", "place 1 2")
    assert (get_square(game, 0), get_square(game, 1), get_square(game, 0, 1)) == ([1, 2], [9, 12], None)
    assert "place 1 2" not in get_legal_names(game)


@pytest.mark.parametrize(("dice", "last_placer_wins"), [([6, 1], True), ([1, 6], False)])
def test_setup_roll_is_first_round_initiative(edition, dice, last_placer_wins):
    game = play_actions(create_undeployed_game(edition, {"team_size": 1}), "place 0 0")
    last_side = game.player
    play_actions(game, ("place 0 0", dice))
    assert ((game.player == last_side), game.position()["round"]) == (last_placer_wins, 1)
    assert get_phase(game) == ("initiative" if edition is LEAGUE else "activate")


@pytest.mark.parametrize("deploy_mode", ["fixed", "random"])
@pytest.mark.parametrize("rules", [{}, {"width": 3, "team_size": 9}])
def test_automatic_deployment_fills_distinct_start_squares(edition, deploy_mode, rules):
    game = create_undeployed_game(edition, rules | {"deploy": deploy_mode})
    assert game.position()["round"] == 1
    for side, rows in enumerate([{0, 1, 2}, {12, 13, 14}]):
        assert len(set(map(tuple, get_team_squares(game, side)))) == game.rules.team_size
        assert {y for _, y in get_team_squares(game, side)} <= rows


def test_fixed_deployment_is_symmetric_front_row(edition):
    game = create_undeployed_game(edition, {"deploy": "fixed", "team_size": 5})
    assert get_team_squares(game, 0) == [[x, 2] for x in (1, 3, 5, 7, 9)]
    assert get_team_squares(game, 1) == [[x, 12] for x in (9, 7, 5, 3, 1)]


def test_random_deployment_reaches_every_start_square(edition):
    games = (create_undeployed_game(edition, {"deploy": "random"}, seed) for seed in range(60))
    assert len({tuple(cell) for game in games for side in (0, 1) for cell in get_team_squares(game, side)}) == 66


def test_draft_alternates_and_first_picker_places_first():
    game = rk.Game("league", seed=0)
    first_side = game.player
    assert collect_deciding_sides(game, "draft") == [first_side, 1 - first_side] * 7
    assert (get_phase(game), game.player) == ("deploy", first_side)


def test_draft_allows_duplicate_archetypes():
    game = play_actions(rk.Game("league", seed=0), *["draft harrier"] * 4)
    assert get_legal_names(game) == {f"draft {name}" for name in ARCHETYPE_NAMES}
    assert get_team_archetypes(game, 0) == get_team_archetypes(game, 1) == ["harrier"] * 2


def test_rules_add_and_disable_draft_archetypes():
    ogre_archetype = {"move": 2, "brawl": 3, "resilience": 4}
    game = rk.Game("league", {"archetypes": {"ogre": ogre_archetype, "slicer": {"enabled": False}}}, 0)
    assert get_legal_names(game) == {f"draft {name}" for name in [*ARCHETYPE_NAMES, "ogre"] if name != "slicer"}
    side = game.player
    assert get_basher(play_actions(game, "draft ogre"), side)["archetype"] == "ogre"


def test_draft_can_be_followed_by_fixed_deployment():
    game = rk.Game("league", {"deploy": "fixed"}, 0)
    collect_deciding_sides(game, "draft")
    assert get_phase(game) == "initiative"


def test_random_roster_samples_every_enabled_archetype():
    games = [create_undeployed_game(LEAGUE, {"archetypes.slicer.enabled": False}, seed) for seed in range(10)]
    assert {name for game in games for name in get_team_archetypes(game, 1)} == set(ARCHETYPE_NAMES) - {"slicer"}


def test_listed_roster_is_fielded_in_order():
    game = rk.Game("league", {"roster": [ARCHETYPE_NAMES, ["Skull-Runner"] * 7]}, 0)
    assert (get_team_archetypes(game, 0), get_team_archetypes(game, 1)) == (ARCHETYPE_NAMES, ["skull_runner"] * 7)


@pytest.mark.parametrize("grid", ["square", "hex"])
@pytest.mark.parametrize(("rules", "rubble_count"), [({}, 6), ({"rubble": 24}, 24)])
def test_random_rubble_is_symmetric_and_covers_midfield(grid, rules, rubble_count):
    board, rubble_counts = ReferenceBoard(5, 13, grid), Counter()
    for seed in range(60):
        rubble_squares = rk.Game("league", board.rules | rules, seed).position()["rubble"]
        assert len(set(map(tuple, rubble_squares))) == len(rubble_squares) == rubble_count
        assert sorted(map(board.rotate_cell, rubble_squares)) == sorted(rubble_squares)
        rubble_counts.update(map(tuple, rubble_squares))
    assert set(rubble_counts) == {cell for cell in board.cells if 3 <= cell[1] <= 9} - {(2, 6)}


@pytest.mark.parametrize(("rubble", "rubble_squares"), [(0, []), ([[4, 4], [0, 0]], [[0, 0], [4, 4]])])
def test_rubble_accepts_zero_or_square_list(rubble, rubble_squares):
    assert rk.Game("league", {"rubble": rubble}, 0).position()["rubble"] == rubble_squares
