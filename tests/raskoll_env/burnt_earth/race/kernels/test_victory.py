"""Chained blasts, kills, and how each mode and scenario ends."""

from math import dist

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import (
    CHROME_FACTION,
    CREWLESS_FIELDS,
    FULL_CREW,
    GOBLINS_FACTION,
    SCORCHED_FACTION,
    WALL_CONTACT_X,
    get_damage_taken,
    get_event_details,
    get_legal_names,
    get_rig,
    get_tokens,
    make_action_game,
    make_crew,
    make_far_rig,
    make_flat_game,
    make_oval_game,
    make_rig,
    make_rig_ahead,
    make_token,
    pass_turn,
    play_action,
)

SHOOT_ACTION = "gunner shoots rival 0"
WRECK_FIELDS = {"fate": "destroyed", "crew": []}
ONE_THIRD = pytest.approx(1 / 3)
MINUS_ONE_THIRD = pytest.approx(-1 / 3)


def get_outcome(game):
    return game.position().get("ending"), game.returns


def make_rig_near_finish(x=15, y=4, **overrides):
    return make_rig(x=x, y=y, lap=0, **overrides)


def test_explosions_resolve_in_destruction_order():
    first_rig, weak_rig_fields = (
        make_rig_ahead(3, SCORCHED_FACTION, health=1),
        {"faction": SCORCHED_FACTION, "health": 1},
    )
    chained_rigs = (
        make_rig(x=24.5, y=28, **weak_rig_fields),
        first_rig,
        make_rig(x=24.5, y=24, **weak_rig_fields),
        make_rig(x=24.5, y=16, **weak_rig_fields),
    )
    game = play_action(make_action_game(make_rig(), *chained_rigs, make_far_rig()), SHOOT_ACTION, 6)
    assert [item["seat"] for item in get_event_details(game, "explosion")] == [2, 3, 4, 1]
    assert get_damage_taken(game)[0] == 1


def test_blast_ignores_walls():
    game = make_action_game(make_rig(x=32), make_rig(SCORCHED_FACTION, x=WALL_CONTACT_X, health=1), make_rig(x=42))
    assert get_damage_taken(play_action(game, SHOOT_ACTION, 6)) == [0, 1, 1]


def test_mutual_destruction_in_one_chain_is_a_draw():
    game = make_action_game(
        make_rig(health=1), make_rig_ahead(3, SCORCHED_FACTION, health=1), make_far_rig(**WRECK_FIELDS)
    )
    assert get_outcome(play_action(game, SHOOT_ACTION, 6)) == ("nobody_left", (0.5, 0.5, -1))


def test_kill_is_credited_to_last_damaging_enemy():
    game = make_action_game(make_rig(), make_rig_ahead(3, health=1, hurt_by=2), make_far_rig())
    play_action(game, SHOOT_ACTION, 6)
    assert [get_rig(game, seat_index)["kills"] for seat_index in range(3)] == [1, 0, 0]


@pytest.mark.parametrize(("rounds_later", "killer_seat"), [(0, 0), (1, 0), (2, None)])
def test_kill_credit_expires_after_two_rounds(rounds_later, killer_seat):
    victim_rig = make_rig(x=WALL_CONTACT_X - 2, health=2)
    game = play_action(make_action_game(make_rig(x=32), victim_rig, make_far_rig()), SHOOT_ACTION, 6, 6)
    while (game.position()["round"], game.player) != (4 + rounds_later, 1):
        pass_turn(game)
    crash_position = game.position() | {"turn": {"speed": 6}}
    crash_position["rigs"][1]["heading"] = "E"
    game = play_action(rk.Game("race", game.rules, position=crash_position), "straight")
    assert get_event_details(game, "destroyed")[0]["killer"] == killer_seat


def test_explosion_credits_kill_to_wreck_owner():
    game = make_action_game(
        make_rig(health=1), make_rig_ahead(3, SCORCHED_FACTION, health=1), make_far_rig(), make_rig(x=5)
    )
    assert [item["killer"] for item in get_event_details(play_action(game, SHOOT_ACTION, 6), "destroyed")] == [0, 1]


def test_damage_dealt_counts_only_enemy_health_lost():
    game = make_action_game(
        make_rig(mounts=["molotovs"], upgrades=["fuel_sacrifice_tanks"]), make_rig_ahead(1, health=1)
    )
    play_action(game, "fire mount 0 at rival 0", 4, 1)
    assert (get_damage_taken(game), get_rig(game)["damage_dealt"]) == ([2, 1], 1)


def test_first_finisher_wins_and_others_rank_by_progress():
    rigs = make_rig_near_finish(), make_rig(x=30, y=4), make_rig_near_finish(17.9, 6), make_rig(x=20, y=20)
    game = play_action(make_oval_game(*rigs, speed=4), "straight")
    assert get_outcome(game) == ("finish_line", (1, -1, ONE_THIRD, MINUS_ONE_THIRD))


def test_first_line_crossing_is_not_a_lap():
    game = play_action(make_oval_game(make_rig(x=17, y=4), make_rig(x=17, y=6), speed=4), "straight")
    assert (game.done, get_rig(game)["lap"], get_rig(game)["progress"]) == (False, 0, 3)


def test_rig_destroyed_by_hazard_does_not_finish():
    rigs = make_rig_near_finish(health=1), make_rig(x=30, y=4), make_rig(x=25, y=4)
    game = play_action(make_oval_game(*rigs, speed=6, tokens=[make_token("spike_strip", 21, 4)]), "straight")
    assert (game.done, get_rig(game)["finished"]) == (False, False)


def test_crewless_rig_cannot_win():
    game = make_oval_game(
        make_rig(x=30, y=4), make_rig_near_finish(**CREWLESS_FIELDS), make_rig(x=25, y=20), phase="act"
    )
    play_action(game, "end", 6)
    assert (game.done, get_rig(game, 1)["at"]) == (False, [21, 4])


def test_finish_end_of_round_ranks_by_progress():
    rigs = make_rig_near_finish(), make_rig_near_finish(y=6), make_rig_near_finish(10)
    game = make_oval_game(*rigs, speed=4, rules={"finish": "end_of_round", "ceasefire_rounds": 9})
    play_action(play_action(game, "straight", 6), "straight")
    assert not game.done
    assert get_outcome(pass_turn(game)) == ("finish_line", (0, 1, -1))


def test_reversing_over_line_gains_no_progress():
    moving_rig, other_rig = make_rig(x=20, y=4, heading="W"), make_rig(x=20, y=20)
    for _ in range(3):
        moving_rig = get_rig(play_action(make_oval_game(moving_rig | {"heading": "W"}, other_rig, speed=4), "straight"))
        assert (moving_rig["lap"], moving_rig["progress"]) == (-1, -2)
        game = play_action(make_oval_game(moving_rig | {"heading": "E"}, other_rig, speed=4), "straight")
        moving_rig = get_rig(game)
        assert (moving_rig["lap"], moving_rig["progress"], game.done) == (0, 2, False)


def test_round_limit_ranks_running_rigs_by_progress_above_wrecks():
    ahead_but_wrecked = make_rig(x=10, y=20, last_progress=52, **WRECK_FIELDS)
    rigs = (
        make_rig(x=25, y=4),
        ahead_but_wrecked,
        make_rig(x=30, y=4),
        make_rig(x=20, y=4, last_progress=2, **WRECK_FIELDS),
    )
    game = make_oval_game(*rigs, phase="act", round=40, order=[2, 0])
    assert get_outcome(play_action(game, "end")) == ("round_cap", (ONE_THIRD, MINUS_ONE_THIRD, 1, -1))


def test_sole_surviving_rig_wins_race():
    game = make_oval_game(make_rig(x=20, y=4), make_rig(x=25, y=4, health=1), phase="act")
    assert get_outcome(play_action(game, SHOOT_ACTION, 6)) == ("last_standing", (1, -1))


def test_arena_ranks_by_elimination_order():
    rigs = (
        make_rig(),
        make_far_rig(out=2, **WRECK_FIELDS),
        make_rig_ahead(3, health=1),
        make_rig(x=5, out=1, **WRECK_FIELDS),
    )
    assert get_outcome(play_action(make_action_game(*rigs), SHOOT_ACTION, 6)) == (
        "last_standing",
        (1, MINUS_ONE_THIRD, ONE_THIRD, -1),
    )


def test_crewless_rig_is_eliminated_but_immobile_rig_is_not():
    game = make_action_game(make_rig(), make_rig_ahead(3, crew=make_crew("gunner"), harpooned=True))
    assert not play_action(game.copy(), "end", 1).done
    assert get_outcome(play_action(game, "gunner shoots gunner of rival 0", 6)) == ("last_standing", (1, -1))


@pytest.mark.parametrize(
    ("first_overrides", "second_overrides", "expected_returns"),
    [
        ({"kills": 1, "health": 1}, {"damage_dealt": 9}, (1, 0, -1)),
        ({"damage_dealt": 2}, {"damage_dealt": 3, "health": 1}, (0, 1, -1)),
        ({"health": 1}, {}, (0.5, 0.5, -1)),
    ],
    ids=["kills", "then damage", "and never Health"],
)
def test_arena_round_limit_ranks_by_kills_then_damage(first_overrides, second_overrides, expected_returns):
    game = make_action_game(
        make_rig(**first_overrides),
        make_far_rig(**second_overrides),
        make_rig_ahead(3, **WRECK_FIELDS),
        round=40,
        order=[1, 0],
    )
    assert get_outcome(play_action(game, "end")) == ("round_cap", expected_returns)


def complete_lap(lap, *dice, mode="laps", **position):
    rigs = make_rig(x=15, y=4, lap=lap), make_rig(x=25, y=20)
    game = make_oval_game(*rigs, speed=4, rules={"mode": mode, "laps": 3}, **position)
    return play_action(game, "straight", *dice)


def test_laps_mode_ends_after_three_laps():
    assert not complete_lap(1).done
    assert get_outcome(complete_lap(2)) == ("finish_line", (1, -1))


@pytest.mark.parametrize(("die_face", "token_kind"), [*enumerate(["spike_strip", "oil_slick", "rough_ground"], 1)])
def test_leader_lap_spawns_two_tokens_clear_of_rigs(die_face, token_kind):
    placed_tokens = get_tokens(complete_lap(0, die_face, 1, die_face, 1))
    assert [item for item, *_ in placed_tokens] == [token_kind, token_kind]
    assert all(dist(location, item) >= 3 + 1.75 for _, *location in placed_tokens for item in [(19, 4), (25, 20)])


def test_lap_tokens_require_leader_and_laps_mode():
    assert get_tokens(complete_lap(0, laps_led=1)) == []
    assert get_tokens(complete_lap(0, mode="race")) == []


def test_full_token_buffer_evicts_oldest_added_token():
    track_tokens = [make_token("dust", 9 + index / 2, 12) for index in range(24)]
    added_tokens = [make_token("oil_slick", 9 + index, 13, added=True) for index in range(8)]
    placed_tokens = get_tokens(complete_lap(0, tokens=track_tokens + added_tokens))
    assert len(placed_tokens) == 32
    assert [x for _, x, y in placed_tokens if y == 13] == [11, 12, 13, 14, 15, 16]


@pytest.mark.parametrize(
    ("scenario", "star", "mode", "player_count", "round_count"),
    [
        ("ambush_kragg", "kragg_the_cinderking", "last_rig", 3, 12),
        ("race_ashara", "sister_ashara", "race", 2, 40),
        ("survive_kragg", "kragg_the_cinderking", "last_rig", 2, 12),
        ("survive_ashara", "sister_ashara", "last_rig", 2, 12),
    ],
)
def test_scenario_assigns_star_players_mode_and_rounds(scenario, star, mode, player_count, round_count):
    game = rk.Game("race", {"scenario": scenario, "loadout": "random"}, seed=0)
    assert [item["star"] for item in game.position()["rigs"]] == [star] + [None] * (player_count - 1)
    assert (game.rules.mode, game.rules.resolve_auto("max_rounds")) == (mode, round_count)


def test_ashara_starts_eighteen_inches_behind_line():
    assert get_rig(rk.Game("race", {"scenario": "race_ashara"}, seed=0))["progress"] == -18


def make_ambush_game(*rigs, **position):
    return make_action_game(*rigs, rules={"scenario": "ambush_kragg"}, to_move=1, **position)


def test_allies_share_victory_after_one_is_destroyed():
    game = make_ambush_game(make_rig_ahead(3, "kragg", health=1), make_rig(health=1), make_far_rig())
    assert get_outcome(play_action(game, SHOOT_ACTION, 6)) == ("last_standing", (-1, 0.5, 0.5))


def test_allies_are_not_targets_but_take_cone_damage():
    game = make_ambush_game(make_rig_ahead(4, "kragg"), make_rig(mounts=["flame_belcher"]), make_rig_ahead(1))
    assert not [action for action in get_legal_names(game) if action.endswith("rival 0")]
    assert get_damage_taken(play_action(game, "fire mount 0", 1, 1)) == [1, 0, 1]
    rigs = make_far_rig("kragg"), make_rig(GOBLINS_FACTION, health=1), make_rig_ahead(1, CHROME_FACTION)
    game = make_flat_game(*rigs, speed=0, to_move=1, rules={"scenario": "ambush_kragg"})
    assert get_rig(play_action(game, "stay"), 1)["health"] == 1


def test_kragg_wins_ambush_at_round_limit():
    game = make_ambush_game(
        make_far_rig("kragg"), make_rig(damage_dealt=4), make_rig_ahead(3), round=12, order=[0, 2, 1]
    )
    assert get_outcome(play_action(game, "end")) == ("round_cap", (1, -0.5, -0.5))


@pytest.mark.parametrize("star", ["kragg", "ashara"])
def test_survivor_wins_at_round_limit(star):
    rules = {"scenario": f"survive_{star}"}
    game = make_action_game(make_rig(star, damage_dealt=8), make_far_rig(health=1), rules=rules, round=12, order=[1, 0])
    assert get_outcome(play_action(game, "end")) == ("round_cap", (-1, 1))


def test_allied_crewless_rig_cannot_be_boarded():
    rigs = make_far_rig("kragg"), make_rig(crew=FULL_CREW), make_rig_ahead(0.5, **CREWLESS_FIELDS)
    assert get_legal_names(make_action_game(*rigs, to_move=1), "board")
    assert not get_legal_names(make_ambush_game(*rigs), "board")
