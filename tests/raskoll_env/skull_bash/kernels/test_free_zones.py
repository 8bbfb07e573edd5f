"""Free Zones. The targets are stunned, so that moving next to them starts no contest."""

import pytest

from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    get_basher,
    get_event_details,
    get_event_kinds,
    get_legal_names,
    get_phase,
    get_skull_square,
    make_basher,
    play_actions,
)

TARGET_BASHER = make_basher(5, 7, stunned=True)
MOVING_BASHER = make_basher(5, 5)  # one step north blocks the last Free Zone
ADJACENT_BASHERS = [make_basher(4, 7), make_basher(6, 7), make_basher(5, 8)]
LARGE_TEAM_RULES = {"team_size": 9}


def is_target_surrounded(edition, first_team, second_team, rules=None):
    return get_basher(
        play_actions(edition.create_activated_game(first_team, second_team, rules), "move N 1", "end"), 1
    )["scrapped"]


def test_four_adjacent_enemies_scrap_basher(edition):
    assert is_target_surrounded(edition, [MOVING_BASHER, *ADJACENT_BASHERS], [TARGET_BASHER])


def test_one_empty_neighbor_prevents_scrap(edition):
    assert not is_target_surrounded(edition, [MOVING_BASHER, *ADJACENT_BASHERS[:2], make_basher(4, 8)], [TARGET_BASHER])


def test_teammate_counts_as_free_zone(edition):
    assert not is_target_surrounded(edition, [MOVING_BASHER, *ADJACENT_BASHERS[:2]], [TARGET_BASHER, make_basher(5, 8)])


def test_stunned_enemy_blocks_free_zone(edition):
    assert is_target_surrounded(
        edition, [MOVING_BASHER, *ADJACENT_BASHERS[:2], make_basher(5, 8, stunned=True)], [TARGET_BASHER]
    )


def test_edge_blocks_free_zone(edition):
    assert is_target_surrounded(
        edition, [make_basher(0, 5), make_basher(1, 7), make_basher(0, 8)], [make_basher(0, 7, stunned=True)]
    )
    assert is_target_surrounded(edition, [make_basher(0, 12), make_basher(1, 14)], [make_basher(0, 14, stunned=True)])


def test_rubble_counts_as_free_zone():
    assert not is_target_surrounded(
        LEAGUE, [MOVING_BASHER, *ADJACENT_BASHERS[:2]], [TARGET_BASHER], {"rubble": [[5, 8]]}
    )


@pytest.mark.parametrize("corner_count", [3, 4])
def test_eight_free_zones_include_diagonals(edition, corner_count):
    first_team = [
        MOVING_BASHER,
        *ADJACENT_BASHERS,
        *[make_basher(4, 6), make_basher(6, 6), make_basher(4, 8), make_basher(6, 8)][:corner_count],
    ]
    assert is_target_surrounded(edition, first_team, [TARGET_BASHER], LARGE_TEAM_RULES | {"free_zones": 8}) == (
        corner_count == 4
    )


def test_surround_check_runs_when_move_ends(edition):
    game = play_actions(
        edition.create_activated_game([MOVING_BASHER, *ADJACENT_BASHERS], [TARGET_BASHER]),
        "move N 1",
        "move S 1",
        "end",
    )
    assert not get_basher(game, 1)["scrapped"]


def test_surrounded_mover_is_scrapped_and_drops_skull(edition):
    second_team = [make_basher(10, 1, stunned=True), make_basher(9, 0, stunned=True)]
    game = play_actions(
        edition.create_activated_game([make_basher(9, 1, carrying=True)], second_team), "move SE 1", "end"
    )
    assert (get_basher(game, 0)["scrapped"], get_skull_square(game)) == (True, [10, 0])


def test_stunned_mover_still_blocks_free_zone(edition):
    game = play_actions(
        edition.create_activated_game([MOVING_BASHER, *ADJACENT_BASHERS], [make_basher(5, 7)]), ("move N 1", [1, 6])
    )
    assert get_basher(game, 1)["scrapped"]


def test_push_into_surrounded_square_scraps(edition):
    game = edition.create_activated_game(
        [make_basher(8, 2), make_basher(10, 1), make_basher(9, 0)], [make_basher(9, 1)]
    )
    assert get_event_kinds(play_actions(game, ("brawl SE", edition.win_dice), "push SE")) == ["push", "surrounded"]


@pytest.mark.parametrize("side", [0, 1])
def test_inactive_side_is_scrapped_first(edition, side):
    acting_team = [make_basher(1, 7), make_basher(0, 6), make_basher(0, 10), make_basher(1, 9)]
    opposing_team = [make_basher(0, 9, stunned=True), make_basher(1, 8, stunned=True), make_basher(0, 7, stunned=True)]
    game = edition.create_activated_game(*(acting_team, opposing_team)[:: 1 - 2 * side], to_move=side)
    play_actions(game, "move SE 1" if side else "move NW 1", "end")
    assert get_event_details(game, "surrounded") == [{"basher": [1 - side, 0], "square": [0, 9]}]


def test_action_is_canceled_when_actor_is_scrapped(edition):
    second_team = [make_basher(10, 1, stunned=True), make_basher(9, 0, stunned=True)]
    game = play_actions(edition.create_activated_game([make_basher(9, 1)], second_team), "move SE 1", "brawl N")
    assert (get_event_kinds(game), get_phase(game)) == (["surrounded"], "activate")


def test_brawl_on_scrapped_target_leaves_action_unspent(edition):
    game = edition.create_activated_game([MOVING_BASHER, *ADJACENT_BASHERS], [TARGET_BASHER], skull=[5, 6])
    play_actions(game, "move N 1", "brawl N")
    assert (get_event_kinds(game), get_legal_names(game)) == (["surrounded"], {"pick up", "end"})
