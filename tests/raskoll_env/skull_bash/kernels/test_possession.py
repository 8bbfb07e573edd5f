"""Picking up, dropping and losing the Skull."""

import pytest

from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    compute_distribution,
    get_basher,
    get_legal_names,
    get_phase,
    get_skull_square,
    make_basher,
    play_actions,
)

BOUNCE_RULES = {"fumble": "bounce"}


def get_skull_tuple(game):
    return tuple(get_skull_square(game))


def test_pick_up_requires_same_square(edition):
    game = edition.create_activated_game([make_basher(5, 6)], [], skull=[5, 7])
    assert "pick up" not in get_legal_names(game)
    assert get_basher(play_actions(game, "move N 1", "pick up"), 0)["carrying"]


def test_picking_up_after_moving_ends_move(edition):
    game = play_actions(edition.create_activated_game([make_basher(5, 6)], [], skull=[5, 7]), "move N 1", "pick up")
    assert get_phase(game) == "activate"


def test_picking_up_before_moving_spends_action_and_leaves_whole_move(edition):
    game = play_actions(
        edition.create_activated_game([make_basher(5, 7), make_basher(2, 7)], [make_basher(6, 6)], skull=[5, 7]),
        "pick up",
    )
    assert get_legal_names(game) - get_legal_names(game, "move") == {"end"}
    assert "move N 6" in get_legal_names(game)


def test_dropping_before_moving_spends_action_and_leaves_whole_move(edition):
    game = play_actions(edition.create_activated_game([make_basher(5, 5, carrying=True)], []), "drop")
    assert get_legal_names(game) - get_legal_names(game, "move") == {"end"}
    assert get_skull_square(play_actions(game, "move N 6")) == [5, 5]


def test_dropping_after_moving_ends_move(edition):
    game = play_actions(edition.create_activated_game([make_basher(5, 5, carrying=True)], []), "move N 1", "drop")
    assert (get_phase(game), get_skull_square(game), get_basher(game, 0)["carrying"]) == ("activate", [5, 6], False)


def test_only_carrier_can_drop_or_pass(edition):
    game = edition.create_activated_game([make_basher(5, 5), make_basher(5, 7, carrying=True)], [])
    assert not get_legal_names(game, "drop") | get_legal_names(game, "pass")


def test_stunned_basher_blocks_skull_square(edition):
    game = edition.create_activated_game([make_basher(5, 6)], [make_basher(5, 7, stunned=True)], skull=[5, 7])
    assert not get_legal_names(game, "move N ") | get_legal_names(game, "pick up")


def test_bounce_is_uniform_over_empty_neighbors(edition):
    game = edition.create_activated_game(
        [make_basher(9, 6)], [make_basher(10, 6, carrying=True), make_basher(10, 7)], BOUNCE_RULES
    )
    play_actions(game, ("brawl E", edition.win_dice))
    assert compute_distribution(game, "stun", get_skull_tuple) == pytest.approx(
        dict.fromkeys([(9, 7), (9, 5), (10, 5)], 1 / 3)
    )


def test_bounce_without_empty_neighbor_keeps_square(edition):
    game = edition.create_activated_game(
        [make_basher(9, 0)], [make_basher(10, 0, carrying=True), make_basher(10, 1), make_basher(9, 1)], BOUNCE_RULES
    )
    assert compute_distribution(play_actions(game, ("brawl E", edition.win_dice)), "stun", get_skull_tuple) == {
        (10, 0): 1
    }


def test_push_bounces_skull_from_square_vacated(edition):
    game = play_actions(
        edition.create_activated_game([make_basher(5, 6)], [make_basher(5, 7, carrying=True)], BOUNCE_RULES),
        ("brawl N", edition.win_dice),
    )
    assert set(compute_distribution(game, "push N", get_skull_tuple)) == {(x, y) for x in (4, 6) for y in (6, 7, 8)}


def test_missed_pit_brawl_pass_bounces():
    game = PIT_BRAWL.create_activated_game([make_basher(5, 5, carrying=True), make_basher(5, 8)], [], BOUNCE_RULES)
    assert get_skull_square(play_actions(game, ("pass 1", [1, 3]))) == [6, 5]


def test_skull_of_scrapped_carrier_bounces():
    game = LEAGUE.create_activated_game([make_basher(5, 6)], [make_basher(5, 7, "slicer", carrying=True)], BOUNCE_RULES)
    assert len(compute_distribution(play_actions(game, ("brawl N", LEAGUE.win_dice)), "stun", get_skull_tuple)) == 7


def test_drop_action_never_bounces(edition):
    assert compute_distribution(
        edition.create_activated_game([make_basher(5, 5, carrying=True)], [], BOUNCE_RULES), "drop", get_skull_tuple
    ) == {(5, 5): 1}
