from fractions import Fraction

import pytest

from tests.raskoll_env.burnt_earth.race.helpers import (
    FULL_CREW,
    WALL_CONTACT_X,
    compute_distribution,
    get_damage_taken,
    get_event_details,
    get_event_kinds,
    get_legal_names,
    get_member,
    get_phase,
    get_pose,
    get_rig,
    get_rig_health_values,
    get_tokens,
    make_action_game,
    make_crew,
    make_far_rig,
    make_flat_game,
    make_rig,
    make_rig_ahead,
    make_token,
    play_action,
)

STOP_TOKEN_KINDS = ["pit_zone", "repair_bay", "scrap_pile"]
OUT_OF_ACTION = {"status": "out_of_action"}


def drive_straight(*placed_tokens, moving_rig=None, speed=6):
    return play_action(make_flat_game(moving_rig or make_rig(), speed=speed, tokens=placed_tokens), "straight")


def test_spike_strip_deals_one_damage_and_persists():
    game = drive_straight(make_token("spike_strip", 23))
    assert (get_damage_taken(game), get_pose(game)) == ([1, 0], (26, 20, "E"))
    assert get_tokens(game) == [("spike_strip", 23, 20)]


@pytest.mark.parametrize(("left_offset", "expected_damage"), [(1.74, 1), (1.75, 0)])
def test_token_triggers_when_discs_overlap(left_offset, expected_damage):
    assert get_damage_taken(drive_straight(make_token("spike_strip", 23, 20 + left_offset))) == [expected_damage, 0]


def test_hazard_triggers_only_on_entry():
    assert get_damage_taken(drive_straight(make_token("spike_strip", 20.5))) == [0, 0]


def test_hazard_triggers_once_per_turn():
    inside_the_bend = make_token("spike_strip", 22.4, 21.6)
    game = make_flat_game(make_rig(), speed=8, tokens=[inside_the_bend])
    assert get_damage_taken(play_action(game, "hard left 1/2", 6)) == [1, 0]


def test_hazards_resolve_after_move_in_crossing_order():
    game = drive_straight(make_token("spike_strip", 26), make_token("oil_slick", 23))
    assert get_event_kinds(game)[:3] == ["manoeuvre", "drive", "hazard"]
    assert [item["token"] for item in get_event_details(game, "hazard")] == ["oil_slick", "spike_strip"]


def test_oil_affects_only_next_roll_and_does_not_stack():
    game = drive_straight(make_token("oil_slick", 23), make_token("oil_slick", 26))
    game = play_action(make_flat_game(get_rig(game)), "roll", 5, 3, 1)
    assert get_event_details(game, "roll")[0]["speed"] == 3
    assert not get_rig(game)["oiled"]


@pytest.mark.parametrize(
    ("faction", "expected_mean"),
    [("plain", 2.53), ("gearhead_goblins", 4.53), ("ashara", 5.54)],
)
def test_oil_adds_die_and_drops_highest_before_modifiers(faction, expected_mean):
    speed_distribution = compute_distribution(
        make_flat_game(make_rig(faction, oiled=True)), "roll", lambda game: game.position()["turn"]["speed"]
    )
    assert (
        round(float(sum(speed * probability for speed, probability in speed_distribution.items())), 2) == expected_mean
    )


def test_spin_out_or_early_stop_cancels_jump():
    ramp_token, pit_token = make_token("jump_ramp", 22), make_token("pit_zone", 25)
    spun_out_game = play_action(make_flat_game(make_rig(), speed=8, tokens=[ramp_token]), "hard left 1/2", 1, 3)
    assert spun_out_game.position()["rigs"][0]["at"][0] == 24
    stopped_game = play_action(
        play_action(make_flat_game(make_rig(), speed=8, tokens=[ramp_token, pit_token]), "straight"), "stop"
    )
    assert stopped_game.position()["rigs"][0]["at"][0] < 24


def test_jump_ramp_adds_two_inches_over_hazards():
    game = drive_straight(make_token("jump_ramp", 23), make_token("spike_strip", 28.5))
    assert get_legal_names(game) == {"stunt", "drive on"}
    play_action(game, "drive on")
    assert (get_pose(game), get_rig_health_values(game)) == ((28, 20, "E"), [9, 9])


def test_jump_stops_at_wall_and_adds_to_crash_speed():
    game = drive_straight(
        make_token("jump_ramp", WALL_CONTACT_X - 2), moving_rig=make_rig(x=WALL_CONTACT_X - 4), speed=3
    )
    assert (get_pose(game), get_damage_taken(game)) == ((WALL_CONTACT_X, 20, "E"), [1, 0])


def test_jump_stops_at_rig_and_allows_ram():
    game = play_action(
        make_flat_game(make_rig(), make_rig_ahead(4), speed=3, tokens=[make_token("jump_ramp", 22)]), "straight"
    )
    assert get_pose(game) == (24, 20, "E")
    assert "ram" in get_legal_names(play_action(game, "drive on"))


def test_contact_cancels_jump():
    game = drive_straight(
        make_token("jump_ramp", WALL_CONTACT_X - 2), moving_rig=make_rig(x=WALL_CONTACT_X - 4), speed=5
    )
    assert (get_pose(game), get_damage_taken(game)) == ((WALL_CONTACT_X, 20, "E"), [1, 0])


@pytest.mark.parametrize(
    ("die_face", "scrap", "expected_damage"), [(1, 0, 1), (2, 0, 0), (3, 0, 0), (4, 1, 0), (6, 1, 0)]
)
def test_stunt_earns_scrap_on_four_and_fails_on_one(die_face, scrap, expected_damage):
    game = play_action(drive_straight(make_token("jump_ramp", 23)), "stunt", die_face)
    assert (get_rig(game)["scrap"], get_damage_taken(game)) == (scrap, [expected_damage, 0])
    assert ("spin_out" in get_event_kinds(game)) == (die_face == 1)


def test_rough_ground_doubles_movement_cost():
    assert get_pose(drive_straight(make_token("rough_ground", 23.25, radius=1.5), speed=5)) == (23, 20, "E")
    assert get_pose(drive_straight(make_token("rough_ground", 21.75), speed=9)) == (25.5, 20, "E")


def test_overlapping_rough_ground_does_not_stack():
    terrain_tokens = make_token("rough_ground", 20, radius=3), make_token("rough_ground", 21, radius=3)
    assert get_pose(drive_straight(*terrain_tokens, speed=4)) == (22, 20, "E")


@pytest.mark.parametrize("token_kind", STOP_TOKEN_KINDS)
def test_entering_stop_token_allows_early_stop(token_kind):
    game = drive_straight(make_token(token_kind, 23))
    assert get_legal_names(game) == {"stop", "drive on"}
    assert get_pose(play_action(game.copy(), "stop")) == (21.26, 20, "E")
    assert get_pose(play_action(game, "drive on")) == (26, 20, "E")


def test_skid_continues_after_declined_stop():
    game = play_action(make_flat_game(make_rig(), speed=4, tokens=[make_token("pit_zone", 22)]), "hard left 1/2")
    assert get_pose(play_action(game, "drive on")) == (22, 22, "N")


@pytest.mark.parametrize("token_kind", [*STOP_TOKEN_KINDS, "dust", "oil_slick"])
def test_stay_is_legal_only_in_stop_tokens(token_kind):
    game = make_flat_game(make_rig(), speed=4, tokens=[make_token(token_kind, 21)])
    assert ("stay" in get_legal_names(game)) == (token_kind in STOP_TOKEN_KINDS)


@pytest.mark.parametrize(
    ("choice", "initial_health", "expected_health"), [("stop", 5, 6), ("stop", 9, 9), ("drive on", 5, 5)]
)
def test_repair_bay_heals_rig_that_stops_in_it(choice, initial_health, expected_health):
    game = drive_straight(make_token("repair_bay", 23), moving_rig=make_rig(health=initial_health))
    assert get_rig_health_values(play_action(game, choice))[0] == expected_health


def test_repair_bay_heals_staying_rig_without_using_action():
    game = play_action(
        make_flat_game(make_rig(health=5), make_rig_ahead(3), speed=3, tokens=[make_token("repair_bay", 20)]), "stay"
    )
    assert (get_rig_health_values(game)[0], game.player, get_phase(game)) == (6, 0, "act")


@pytest.mark.parametrize(
    ("members", "target_number"), [(make_crew("gunner"), 6), (make_crew("driver", "gunner"), 5), (FULL_CREW, 3)]
)
def test_salvage_uses_best_stat_and_removes_pile(members, target_number):
    game = make_action_game(make_rig(crew=members), tokens=[make_token("scrap_pile", 21)])
    assert get_rig(play_action(game.copy(), "salvage", target_number - 1))["scrap"] == 1
    assert get_rig(play_action(game, "salvage", target_number))["scrap"] == 2
    assert get_tokens(game) == []


def test_salvage_and_pit_actions_require_their_token():
    damaged_rig = make_rig(
        health=1, mounts=["molotovs"], spent=[0], scrap=3, crew=make_crew("driver", gunner=OUT_OF_ACTION)
    )
    assert get_legal_names(make_action_game(damaged_rig)) == {"end"}
    pit_game = make_action_game(damaged_rig, tokens=[make_token("pit_zone", 21)])
    assert get_legal_names(pit_game) == {"end", "repair", "reload mount 0", "recruit gunner"}
    assert all(play_action(pit_game.copy(), action).player == 1 for action in get_legal_names(pit_game)), (
        "each must end the turn"
    )


def make_pit_game(**overrides):
    return make_action_game(make_rig(**overrides), tokens=[make_token("pit_zone", 20)])


def test_pit_repair_heals_one_on_four():
    assert get_rig_health_values(play_action(make_pit_game(health=5), "repair", 4))[0] == 6
    assert compute_distribution(make_pit_game(health=5), "repair", lambda game: get_rig_health_values(game)[0])[
        5
    ] == Fraction(1, 2)


def test_undamaged_rig_has_no_pit_actions():
    assert get_legal_names(make_pit_game(scrap=3, mounts=["molotovs"])) == {"end"}


def test_reload_restores_one_weapon():
    game = play_action(make_pit_game(mounts=["molotovs", "boom_barrels"], spent=[0, 1]), "reload mount 1")
    assert get_rig(game)["spent"] == [0]


def test_booster_and_smoke_cannot_be_reloaded():
    upgrades = ["jury_rigged_booster", "smoke_chutes"]
    assert get_legal_names(make_pit_game(upgrades=upgrades, booster_used=True, smoke_used=True)) == {"end"}


def test_recruit_costs_one_scrap_and_has_pistol():
    members = make_crew("driver", gunner=OUT_OF_ACTION | {"gun": "rifle"})
    assert not get_legal_names(make_pit_game(crew=members), "recruit")
    game = play_action(make_pit_game(crew=members, scrap=2), "recruit gunner")
    gunner = get_member(game, 0, "gunner")
    assert (get_rig(game)["scrap"], gunner["status"], gunner["gun"]) == (1, "fit", "pistol")


def test_recruited_driver_takes_wheel():
    game = make_pit_game(crew=make_crew("gunner", driver=OUT_OF_ACTION), at_wheel="gunner", scrap=1)
    assert get_rig(play_action(game, "recruit driver"))["at_wheel"] == "driver"


def test_barrel_always_damages_triggering_rig():
    barrel_token = make_token("boom_barrel", 22)
    rigs = make_rig(), make_rig(x=22, y=23.75), make_rig(x=22, y=16.24), make_far_rig()
    game = play_action(make_flat_game(*rigs, speed=9, tokens=[barrel_token]), "straight")
    assert (get_damage_taken(game), get_tokens(game)) == ([1, 1, 0, 0], [])


def test_failed_stunt_clears_drift_bonus():
    game = play_action(make_flat_game(make_rig(), speed=6, tokens=[make_token("jump_ramp", 22)]), "drift left", 2, 2)
    assert get_rig(play_action(game.copy(), "stunt", 2))["drift_turns"] == 1
    assert get_rig(play_action(game, "stunt", 1))["drift_turns"] == 0
