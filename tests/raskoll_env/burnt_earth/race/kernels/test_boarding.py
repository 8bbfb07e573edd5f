"""Losing crew, boarding, hijacking, and rigs that are Out of Control."""

from collections import Counter
from fractions import Fraction
from itertools import product

import pytest

from tests.raskoll_env.burnt_earth.race.helpers import (
    CREWLESS_FIELDS,
    FULL_CREW,
    GOBLINS_FACTION,
    ROGUES_FACTION,
    WALL_CONTACT_X,
    compute_distribution,
    find_target_number,
    get_damage_taken,
    get_event_details,
    get_event_kinds,
    get_legal_names,
    get_member,
    get_phase,
    get_pose,
    get_rig,
    make_action_game,
    make_crew,
    make_far_rig,
    make_flat_game,
    make_rig,
    make_rig_ahead,
    make_token,
    pass_turn,
    play_action,
)

BOARD_ACTION = "board rival 0"
OUT_OF_ACTION = {"status": "out_of_action"}
LONE_DRIVER = make_crew("driver")


def get_status(game, seat_index, role):
    return get_member(game, seat_index, role)["status"]


def make_boarding_game(defending_crew=LONE_DRIVER, **passenger_fields):
    boarder_rig = make_rig(crew=make_crew("driver", "gunner", passenger=passenger_fields))
    return make_action_game(boarder_rig, make_rig_ahead(1, crew=defending_crew), make_far_rig())


def make_rig_with_boarder(host_seat=1, **overrides):
    members = make_crew("driver", "gunner", passenger={"status": "boarding"})
    return make_rig(crew=members, boarded=host_seat, **overrides)


def test_aimed_crew_shot_has_minus_one_modifier():
    game = make_action_game(make_rig(mounts=["nail_spitter"]), make_rig_ahead(3))
    assert get_legal_names(game, "gunner shoots") == {
        f"gunner shoots {target_prefix}rival 0" for target_prefix in ("", "driver of ", "gunner of ")
    }
    assert (
        find_target_number(game, "gunner shoots driver of rival 0")
        == find_target_number(game, "gunner shoots rival 0") + 1
    )
    play_action(game, "gunner shoots driver of rival 0", 5)
    assert (get_member(game, 1, "driver")["health"], get_damage_taken(game)) == (1, [0, 0])


def test_eliminated_gunner_cannot_shoot():
    game = play_action(make_action_game(make_rig(), make_rig_ahead(3)), "gunner shoots gunner of rival 0", 5)
    assert get_status(game, 1, "gunner") == "out_of_action"
    assert not get_legal_names(play_action(game, "pivot left", 6), "gunner")


@pytest.mark.parametrize(("die_face", "at_wheel", "expected_phase"), [(3, None, "act"), (4, "gunner", "move")])
def test_replacement_driver_takes_wheel_on_four(die_face, at_wheel, expected_phase):
    game = make_action_game(make_rig(), make_rig_ahead(3, crew=make_crew("gunner", driver={"health": 1})))
    play_action(game, "gunner shoots driver of rival 0", 5, die_face)
    assert (get_rig(game, 1)["at_wheel"], get_phase(game), game.player) == (at_wheel, expected_phase, 1)
    assert get_rig(game, 1)["fate"] == "running"


def test_driverless_rig_stalls_and_retries_each_turn():
    driverless_rig = make_far_rig(crew=make_crew("gunner", driver=OUT_OF_ACTION), health=1)
    game = pass_turn(make_flat_game(make_rig(), driverless_rig), 3, 3)
    assert [item["success"] for item in get_event_details(game, "wheel")] == [False, False]
    assert (get_pose(game, 1), game.done) == ((55, 37, "W"), False)


def test_passenger_takes_wheel_before_gunner():
    members = make_crew("gunner", "passenger", driver=OUT_OF_ACTION)
    game = play_action(make_action_game(make_rig(), make_rig_ahead(3, crew=members, mounts=["nail_spitter"])), "end", 4)
    assert get_rig(game, 1)["at_wheel"] == "passenger"
    assert find_target_number(play_action(game, "pivot left", 6), "fire mount 0 at rival 0") == 4


def test_gunner_at_wheel_has_mount_penalty():
    shooter_rig = make_rig(crew=make_crew("gunner"), at_wheel="gunner", mounts=["nail_spitter"])
    assert find_target_number(make_action_game(shooter_rig, make_rig_ahead(3)), "fire mount 0 at rival 0") == 5


@pytest.mark.parametrize(
    ("boarder_rig", "gap", "rules", "is_legal"),
    [
        (make_rig(crew=FULL_CREW), 1, {}, True),
        (make_rig(crew=FULL_CREW), 1.01, {}, False),
        (make_rig(), 1, {}, False),
        (make_rig(crew=make_crew("gunner", "passenger"), at_wheel="passenger"), 1, {}, False),
        (make_rig(crew=FULL_CREW), 1, {"boarding": False}, False),
    ],
    ids=["adjacent", "too far", "no Passenger", "at the wheel", "switched off"],
)
def test_boarding_requires_spare_passenger_and_adjacent_target(boarder_rig, gap, rules, is_legal):
    assert (
        BOARD_ACTION in get_legal_names(make_action_game(boarder_rig, make_rig_ahead(gap), rules=rules))
    ) == is_legal


@pytest.mark.parametrize(
    ("die_face", "expected_status"), [(1, "out_of_action"), (2, "fit"), (3, "fit"), (4, "boarding")]
)
def test_boarding_succeeds_on_four_and_eliminates_on_one(die_face, expected_status):
    game = play_action(make_boarding_game(), BOARD_ACTION, die_face, 2, 2)
    assert (get_status(game, 0, "passenger"), game.player) == (expected_status, 1)
    assert ("melee" in get_event_kinds(game)) == (die_face == 4)


@pytest.mark.parametrize(
    ("defending_crew", "expected_role"),
    [(FULL_CREW, "passenger"), (make_crew("driver", "gunner"), "gunner"), (LONE_DRIVER, "driver")],
)
def test_defender_priority_is_passenger_gunner_driver(defending_crew, expected_role):
    assert (
        get_event_details(play_action(make_boarding_game(defending_crew), BOARD_ACTION, 4, 2, 2), "melee")[0]["role"]
        == expected_role
    )


@pytest.mark.parametrize(
    ("boarder_face", "defender_face", "margin"), [(4, 3, 1), (6, 5, 1), (5, 5, 0), (3, 2, 0), (4, 5, -1)]
)
def test_melee_is_won_by_sole_or_higher_success(boarder_face, defender_face, margin):
    assert (
        get_event_details(play_action(make_boarding_game(), BOARD_ACTION, 4, boarder_face, defender_face), "melee")[0][
            "margin"
        ]
        == margin
    )


@pytest.mark.parametrize(
    ("defending_crew", "expected_counts"),
    [(LONE_DRIVER, {1: 12, -1: 12, 0: 12}), (make_crew("driver", "gunner"), {1: 13, -1: 9, 0: 14})],
)
def test_melee_outcome_distribution(defending_crew, expected_counts):
    game = make_boarding_game(defending_crew)
    outcome_games = (play_action(game.copy(), BOARD_ACTION, 4, *dice) for dice in product(range(1, 7), repeat=2))
    assert (
        Counter(get_event_details(outcome_game, "melee")[0]["margin"] for outcome_game in outcome_games)
        == expected_counts
    )


def test_boarding_reaches_melee_choice_with_probability_one_sixth():
    probabilities = compute_distribution(
        make_boarding_game(), BOARD_ACTION, lambda game: (get_phase(game), game.player)
    )
    assert probabilities["melee", 0] == Fraction(1, 6)


def test_melee_winner_chooses_wound_or_eject():
    game = play_action(make_boarding_game(), BOARD_ACTION, 4, 4, 1)
    assert get_legal_names(game) == {"wound", "eject"}
    assert get_member(play_action(game.copy(), "wound"), 1, "driver")["health"] == 1
    assert get_status(play_action(game, "eject"), 1, "driver") == "out_of_action"
    assert get_rig(game, 1)["fate"] == "out_of_control"


def test_winning_defender_becomes_deciding_player():
    game = play_action(make_boarding_game(), BOARD_ACTION, 4, 1, 4)
    assert (game.player, get_legal_names(game)) == (1, {"wound", "eject"})
    play_action(game, "eject")
    assert (get_status(game, 0, "passenger"), get_rig(game)["boarded"]) == ("out_of_action", None)


@pytest.mark.parametrize(
    ("blade", "die_face", "expects_decision"), [("boom_wrench", 4, False), ("laser_cutter", 3, True)]
)
def test_melee_weapon_sets_target_number_and_crew_damage(blade, die_face, expects_decision):
    game = play_action(make_boarding_game(blade=blade), BOARD_ACTION, 4, die_face, 1)
    assert (get_phase(game) == "melee") == expects_decision, "lethal damage must skip the choice"
    assert (
        get_member(play_action(game, "wound") if expects_decision else game, 1, "driver")["health"] == expects_decision
    )


@pytest.mark.parametrize(("travelled_distance", "blade"), [(3, None), (2, "molten_pike")])
def test_boarder_uses_molten_pike_only_when_charging(travelled_distance, blade):
    boarder_rig = make_rig(crew=make_crew("driver", passenger={"blade": "molten_pike"}))
    turn_state = {"travelled": travelled_distance, "start": [17, 20]}
    game = play_action(
        make_action_game(boarder_rig, make_rig_ahead(1, crew=LONE_DRIVER), make_far_rig(), turn=turn_state),
        BOARD_ACTION,
        4,
        3,
        1,
    )
    assert get_member(game, 0, "passenger")["blade"] == blade
    assert (get_status(game, 1, "driver") == "fit") == bool(blade)


def test_boom_wrench_backfires_in_melee():
    game = play_action(make_boarding_game(blade="boom_wrench"), BOARD_ACTION, 4, 1, 2)
    assert get_member(game, 0, "passenger")["health"] == 1


def test_boarder_fights_each_turn_without_using_action():
    game = play_action(
        make_action_game(make_far_rig(), make_rig_with_boarder(host_seat=2), make_rig_ahead(3)), "end", 4, 1
    )
    assert get_status(game, 2, "gunner") == "out_of_action"
    assert (game.player, get_phase(game)) == (1, "move")
    shot_actions = get_legal_names(play_action(game, "pivot left", 6))
    assert "gunner shoots rival 0" in shot_actions
    assert "passenger shoots rival 0" not in shot_actions


def make_hijack_game(die_face):
    crewless_rig = make_rig(GOBLINS_FACTION, 30, 30, "N", mounts=["nail_spitter"], **CREWLESS_FIELDS)
    return play_action(
        make_action_game(
            make_far_rig(), make_rig_with_boarder(host_seat=2, faction=ROGUES_FACTION, scrap=2), crewless_rig
        ),
        "end",
        die_face,
        1,
    )


def test_crewless_rig_is_hijacked_on_four():
    assert get_phase(make_hijack_game(3)) == "move"
    assert get_legal_names(make_hijack_game(4)) == {"switch", "keep"}


def test_switching_rigs_leaves_old_rig_out_of_control():
    game = play_action(make_hijack_game(4), "switch", 1)
    new_rig, old_rig = get_rig(game, 1), get_rig(game, 2)
    assert (new_rig["faction"], new_rig["at"], new_rig["at_wheel"]) == (GOBLINS_FACTION, [30, 30], "passenger")
    assert (new_rig["fate"], new_rig["scrap"], get_event_details(game, "roll")[0]["speed"]) == ("running", 2, 3)
    assert (old_rig["faction"], old_rig["at"], old_rig["fate"]) == (ROGUES_FACTION, [20, 20], "out_of_control")
    assert get_status(game, 1, "driver") == get_status(game, 1, "gunner") == "adrift"


def test_keeping_own_rig_leaves_passenger_adrift():
    game = play_action(make_hijack_game(4), "keep")
    assert (get_rig(game, 1)["faction"], get_rig(game, 2)["fate"]) == (ROGUES_FACTION, "out_of_control")
    assert get_status(game, 1, "passenger") == "adrift"


@pytest.mark.parametrize("wrecked_case", ["its own", "the boarded one"])
def test_boarder_is_eliminated_when_either_rig_is_destroyed(wrecked_case):
    victim_rig, other_rig = {"at": [23, 20], "health": 1}, {"at": [5, 5]}
    own_rig, host_rig = (victim_rig, other_rig) if wrecked_case == "its own" else (other_rig, victim_rig)
    game = play_action(
        make_action_game(make_rig(), make_rig_with_boarder(host_seat=2) | own_rig, make_rig() | host_rig),
        "gunner shoots rival 0",
        6,
    )
    assert (get_status(game, 1, "passenger"), get_rig(game, 1)["boarded"]) == ("out_of_action", None)


def test_destroyed_rig_eliminates_its_crew():
    game = play_action(
        make_action_game(make_rig(), make_rig_ahead(3, health=1, crew=FULL_CREW)), "gunner shoots rival 0", 6
    )
    assert {item["status"] for item in get_rig(game, 1)["crew"]} == {"out_of_action"}


def move_crewless_rig(*dice, empty_rig=None, other_rig=None, **overrides):
    """End the turn of seat 0, so that the crewless rig in seat 1 moves."""
    game = make_action_game(
        make_far_rig(),
        (empty_rig or make_rig(GOBLINS_FACTION)) | CREWLESS_FIELDS,
        other_rig or make_rig(x=5, y=5),
        **overrides,
    )
    return play_action(game, "end", *dice)


def test_crewless_rig_moves_one_die_without_decisions():
    game = move_crewless_rig(4, tokens=[make_token("pit_zone", 22)])
    assert (get_pose(game, 1), game.player) == ((24, 20, "E"), 2)


def test_crewless_rig_takes_hazard_and_crash_damage():
    empty_rig = make_rig(ROGUES_FACTION, x=WALL_CONTACT_X - 4)
    assert get_damage_taken(
        move_crewless_rig(5, empty_rig=empty_rig, tokens=[make_token("spike_strip", WALL_CONTACT_X - 2)])
    ) == [0, 2, 0]


def test_crewless_rig_rams_without_kill_credit():
    game = move_crewless_rig(5, 4, other_rig=make_rig_ahead(3, health=1))
    assert (get_damage_taken(game), get_event_details(game, "destroyed")[0]["killer"]) == ([0, 0, 1], None)


def test_crewless_rig_moves_last():
    game = make_flat_game(
        make_rig(health=1, **CREWLESS_FIELDS), make_rig(x=5, health=5), make_far_rig(), to_move=1, order=[0, 2, 1]
    )
    assert pass_turn(game).position()["order"] == [1, 2, 0]


def test_newly_crewless_rig_keeps_its_order_index_for_the_round():
    target_rig = make_rig_ahead(3, crew=make_crew(driver={"health": 1}))
    game = make_action_game(make_rig(), target_rig, make_far_rig(), order=[0, 1, 2])
    (shot_action,) = (name for name in get_legal_names(game, "gunner") if "driver" in name)
    play_action(game, shot_action, 6, 4)
    assert (get_rig(game, 1)["fate"], get_pose(game, 1)[0], game.player) == ("out_of_control", 28.5, 2)
