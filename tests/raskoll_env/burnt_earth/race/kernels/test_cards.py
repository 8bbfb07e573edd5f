"""Event cards and Tactical Cards."""

from collections import Counter
from fractions import Fraction
from math import dist

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import (
    SCORCHED_FACTION,
    compute_distribution,
    find_target_number,
    get_damage_taken,
    get_event_details,
    get_event_kinds,
    get_legal_names,
    get_phase,
    get_pose,
    get_rig,
    get_rig_health_values,
    get_tokens,
    make_action_game,
    make_flat_game,
    make_oval_game,
    make_rig,
    make_rig_ahead,
    make_token,
    pass_turn,
    play_action,
)

EVENT_CARDS = ["dust_storm", "oil_leak", "falling_junk", "overheat", "a_god_notices", "windfall"]
FIRE_ACTION = "fire mount 0 at rival 0"


def make_round_end_game(scrap=(0, 0, 0), **last_rig_overrides):
    """Return a game in the round's last Action Phase, with seat 0 leading and seat 2 last."""
    rigs = [make_rig(x=27, y=4), make_rig(x=24, y=4), make_rig(x=21, y=4, mounts=["nail_spitter"]) | last_rig_overrides]
    rigs = [item | {"scrap": scrap_count} for item, scrap_count in zip(rigs, scrap, strict=True)]
    return make_oval_game(*rigs, phase="act", order=[2, 1, 0], rules={"events": True})


def draw_event_card(event_card, *dice, **overrides):
    game = play_action(make_round_end_game(**overrides), "end", 6, 1 + EVENT_CARDS.index(event_card), *dice)
    assert get_event_details(game, "event_card")[0]["omen"] == event_card
    return game


def test_event_roll_of_six_draws_uniform_card():
    game = make_round_end_game()
    assert get_event_details(play_action(game.copy(), "end", 5), "event_card")[0]["omen"] is None
    games = [play_action(game.copy(), "end", 6, die_face) for die_face in range(1, 7)]
    assert [get_event_details(item, "event_card")[0]["omen"] for item in games] == EVENT_CARDS
    assert compute_distribution(game, "end", lambda next_game: next_game.position()["overheat"])[True] == Fraction(
        1, 36
    )


def test_event_roll_occurs_once_at_round_start():
    game = play_action(make_round_end_game(), "end", 1)
    assert get_event_kinds(game) == ["round", "event_card", "roll"]
    assert "event_card" not in get_event_kinds(pass_turn(game))


def test_events_false_skips_event_phase():
    game = make_oval_game(make_rig(x=27, y=4), make_rig(x=24, y=4), phase="act", order=[1, 0])
    assert get_event_kinds(play_action(game, "end", 6)) == ["round", "roll"]


@pytest.mark.parametrize(("scrap_counts", "expected_scrap"), [((0, 1, 1), [1, 1, 1]), ((1, 1, 2), [1, 2, 2])])
def test_windfall_goes_to_earliest_seat_with_least_scrap(scrap_counts, expected_scrap):
    game = draw_event_card("windfall", scrap=scrap_counts)
    assert [get_rig(game, seat_index)["scrap"] for seat_index in range(3)] == expected_scrap


def test_dust_storm_penalizes_shots_for_one_round():
    game = play_action(draw_event_card("dust_storm"), "pivot left", 6)
    assert find_target_number(game, FIRE_ACTION) == 5
    pass_turn(pass_turn(play_action(game, "end")), 1)
    assert find_target_number(play_action(game, "pivot left", 6), FIRE_ACTION) == 4


def test_oil_leak_spawns_four_inches_ahead_of_leader():
    assert get_tokens(draw_event_card("oil_leak")) == [("oil_slick", 31, 4)]


def test_falling_junk_spawns_on_track_clear_of_rigs():
    tokens = {token for _, game in make_round_end_game().outcomes("end") for token in get_tokens(game)}
    spike_locations = [location for token_kind, *location in tokens if token_kind == "spike_strip"]
    assert len(spike_locations) > 20
    for x, y in spike_locations:
        assert not (7 < x < 29 and 7 < y < 17)
        assert min(dist((x, y), (location, 4)) for location in (21, 24, 27)) >= 3 + 1 + 0.75


def test_overheat_reduces_speed_for_one_round():
    game = draw_event_card("overheat", 4)
    assert get_event_details(game, "roll")[0]["speed"] == 3
    assert get_event_details(pass_turn(game, 4), "roll")[0]["speed"] == 3
    assert get_event_details(pass_turn(pass_turn(game), 1, 4), "roll")[0]["speed"] == 4


def test_speed_is_clamped_at_zero():
    assert get_event_details(draw_event_card("overheat", 1, faction=SCORCHED_FACTION), "roll")[0]["speed"] == 0


@pytest.mark.parametrize(("die_face", "expected_damage"), [(3, 0), (4, 1)])
def test_god_card_damages_leader_on_four(die_face, expected_damage):
    assert get_damage_taken(draw_event_card("a_god_notices", die_face)) == [expected_damage, 0, 0]


def test_arena_leader_has_highest_health():
    game = make_action_game(make_rig(health=2), make_rig_ahead(9, health=5), order=[1, 0], rules={"events": True})
    assert get_damage_taken(play_action(game, "end", 6, 5, 4)) == [0, 1]


@pytest.mark.parametrize(("card_visibility", "card_count"), [("hidden", 2), ("open", 2), ("off", 0)])
def test_initial_hand_size_follows_cards_rule(card_visibility, card_count):
    game = rk.Game("race", {"cards": card_visibility}, seed=0)
    assert [len(get_rig(game, seat_index)["hand"]) for seat_index in range(4)] == [card_count] * 4


def test_card_deal_is_uniform():
    batch = rk.Batch("race", 60, {"players": 8, "hand_size": 6}, seed=0)
    hands = (item["hand"] for slot_index in range(60) for item in batch.game(slot_index).position()["rigs"])
    card_counts = Counter(card for hand in hands for card in hand)
    assert len(card_counts) == 6
    assert all(abs(count - 480) < 80 for count in card_counts.values())


def test_playing_card_uses_action_without_redraw():
    game = play_action(make_action_game(make_rig(hand=["evasive", "caltrops"])), "play evasive")
    assert (get_rig(game)["hand"], game.player) == (["caltrops"], 1)


def test_nitro_moves_three_inches_and_triggers_hazards():
    game = make_action_game(make_rig(hand=["nitro"]), tokens=[make_token("spike_strip", 23)])
    play_action(game, "play nitro")
    assert (get_pose(game), get_damage_taken(game), game.player) == ((23, 20, "E"), [1, 0], 1)


def test_nitro_stops_at_rig_without_ram():
    game = play_action(make_action_game(make_rig(hand=["nitro"]), make_rig_ahead(2)), "play nitro")
    assert (get_pose(game), game.player) == ((22, 20, "E"), 1)


def test_nitro_can_cross_finish_line():
    game = make_oval_game(make_rig(x=16, y=4, lap=0, hand=["nitro"]), make_rig(x=25, y=4), phase="act")
    assert play_action(game, "play nitro").returns == (1, -1)


def test_field_patch_heals_one():
    assert (
        get_rig_health_values(
            play_action(make_action_game(make_rig(health=5, hand=["field_patch"])), "play field patch")
        )[0]
        == 6
    )
    assert get_legal_names(make_action_game(make_rig(hand=["field_patch"]))) == {"end"}


def test_dead_eye_adds_one_to_immediate_shot():
    shooter_rig = make_rig(mounts=["nail_spitter", "flame_belcher"], hand=["dead_eye"])
    assert not get_legal_names(make_action_game(shooter_rig, make_rig_ahead(7)), "play")
    game = play_action(make_action_game(shooter_rig, make_rig_ahead(3)), "play dead eye")
    assert not get_legal_names(game) & {"end", "fire mount 1"}
    assert (find_target_number(game, FIRE_ACTION), find_target_number(game, "driver shoots rival 0")) == (3, 4)
    assert play_action(game, FIRE_ACTION).player == 1


def test_caltrops_spawn_spike_strip_behind_rig():
    game = play_action(make_action_game(make_rig(heading="N", hand=["caltrops"])), "play caltrops")
    assert (get_tokens(game), get_damage_taken(game)) == ([("spike_strip", 20, 18.24)], [0, 0])


def test_evasive_gives_cover_until_next_turn():
    game = make_action_game(make_rig(hand=["evasive"], health=5), make_rig_ahead(3, mounts=["nail_spitter"]))
    assert find_target_number(play_action(play_action(game, "play evasive"), "pivot left", 6), FIRE_ACTION) == 5
    assert find_target_number(play_action(pass_turn(play_action(game, "end")), "pivot left", 6), FIRE_ACTION) == 4


def test_handbrake_turns_without_roll():
    game = make_action_game(make_rig(hand=["handbrake"]))
    poses_by_action = {
        action: get_pose(play_action(game.copy(), action, 1))[2] for action in get_legal_names(game, "play")
    }
    assert poses_by_action == {
        "play handbrake left 45": "NE",
        "play handbrake left 90": "N",
        "play handbrake right 45": "SE",
        "play handbrake right 90": "S",
    }


@pytest.mark.parametrize(("card_visibility", "expects_decision"), [("hidden", True), ("open", False)])
def test_unplayable_hidden_card_still_requires_decision(card_visibility, expects_decision):
    game = make_flat_game(make_rig(hand=["field_patch"]), speed=1, rules={"cards": card_visibility})
    assert (get_phase(play_action(game, "straight")) == "act") == expects_decision


def test_ceasefire_allows_caltrops_but_not_oil():
    own_rig = make_rig(hand=["caltrops"], mounts=["oil_spewer"])
    assert get_legal_names(make_action_game(own_rig, rules={"ceasefire_rounds": 4})) == {"end", "play caltrops"}


@pytest.mark.parametrize(("heading", "y"), [("N", 10), ("S", 0)])
def test_oil_leak_is_clamped_to_table_but_ignores_walls(heading, y):
    leading_rig = make_rig(x=24, y=6 if heading == "N" else 2, heading=heading)
    game = make_oval_game(leading_rig, make_rig(x=19, y=4), phase="act", order=[1, 0], rules={"events": True})
    assert get_tokens(play_action(game, "end", 6, 1 + EVENT_CARDS.index("oil_leak"))) == [("oil_slick", 24, y)]
