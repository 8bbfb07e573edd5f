"""The grid, the order of play and the phases of a turn."""

from fractions import Fraction

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import (
    GOBLINS_FACTION,
    compute_distribution,
    get_event_kinds,
    get_phase,
    make_action_game,
    make_far_rig,
    make_flat_game,
    make_oval_game,
    make_rig,
    make_rig_ahead,
    make_token,
    pass_turn,
    play_action,
)


def get_turn_order(game):
    return tuple(game.position()["order"])


def test_grid_slots_are_assigned_randomly():
    games = [rk.Game("race", {"players": 8}, seed) for seed in range(8)]
    grids = [tuple(tuple(rig["at"]) for rig in game.position()["rigs"]) for game in games]
    assert len(set(grids)) == len(grids)
    assert {frozenset(grid) for grid in grids} == {frozenset((x, y) for x in (17, 15) for y in (1, 3, 5, 7))}


def test_arena_grid_slots_are_corners():
    rigs = rk.Game("race", {"mode": "last_rig"}, seed=0).position()["rigs"]
    assert {tuple(rig["at"]) for rig in rigs} == {(2, 2), (2, 22), (22, 2), (22, 22)}


def test_turn_order_ascends_by_progress():
    rigs = make_rig(x=25, y=4), make_rig(x=20, y=4, lap=1), make_rig(x=20, y=20), make_rig(x=12, y=4)
    game = make_oval_game(*rigs, phase="act", order=[1, 2, 3, 0], rules={"mode": "laps"})
    assert get_turn_order(play_action(game, "end")) == (3, 0, 2, 1)
    assert (game.player, game.position()["round"]) == (3, 5)


def test_turn_order_is_fixed_within_round():
    rigs = make_rig(x=19, y=2), make_rig(x=20, y=4), make_rig(x=21, y=6)
    game = play_action(make_oval_game(*rigs, speed=6, round=1), "straight")
    assert [game.player, pass_turn(game).player] == [1, 2]
    assert get_turn_order(pass_turn(game)) == (1, 2, 0)


def test_arena_turn_order_ascends_by_health():
    game = make_action_game(make_rig(health=5), make_rig_ahead(9, health=7), make_far_rig(health=2), order=[1, 2, 0])
    assert get_turn_order(play_action(game, "end")) == (2, 0, 1)


def test_turn_order_ties_are_uniform():
    game = make_oval_game(*(make_rig(x=20, y=y) for y in (2, 4, 6)), phase="act", order=[1, 2, 0])
    assert list(compute_distribution(game, "end", get_turn_order).values()) == [Fraction(1, 6)] * 6


def test_turn_phases_run_movement_hazards_healing_action():
    game = make_flat_game(make_rig(GOBLINS_FACTION), make_rig_ahead(4), tokens=[make_token("spike_strip", 22)])
    assert get_phase(play_action(game, "roll", 1)) == "move"
    assert get_event_kinds(play_action(game, "straight")) == ["manoeuvre", "drive", "hazard", "damage", "heal"]
    assert get_phase(game) == "act"


def test_destroyed_rig_is_skipped():
    game = play_action(
        make_action_game(make_rig(), make_rig_ahead(3, health=1), make_far_rig()), "gunner shoots rival 0", 6
    )
    assert (game.player, game.done) == (2, False)
    assert 1 not in get_turn_order(pass_turn(game))


def test_rig_destroyed_during_move_takes_no_action():
    game = make_flat_game(
        make_rig(health=1), make_rig_ahead(6), make_far_rig(), speed=4, tokens=[make_token("spike_strip", 22)]
    )
    assert play_action(game, "straight").player == 1


@pytest.mark.parametrize(
    ("mode", "lap_count", "round_count", "ceasefire_round_count", "track"),
    [("race", 1, 40, 3, "oval"), ("laps", 3, 110, 3, "oval"), ("last_rig", 1, 40, 0, "arena")],
)
def test_mode_sets_auto_defaults(mode, lap_count, round_count, ceasefire_round_count, track):
    rules = rk.load_rules("race", {"mode": mode})
    overrides = ("laps", "max_rounds", "ceasefire_rounds", "track")
    assert [rules.resolve_auto(key) for key in overrides] == [lap_count, round_count, ceasefire_round_count, track]
