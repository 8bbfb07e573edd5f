from fractions import Fraction

import pytest

from tests.raskoll_env.burnt_earth.race.helpers import (
    WALL_CONTACT_X,
    compute_distribution,
    find_target_number,
    get_damage_taken,
    get_event_details,
    get_event_kinds,
    get_legal_names,
    get_phase,
    get_pose,
    get_rig,
    make_action_game,
    make_far_rig,
    make_flat_game,
    make_rig,
    make_rig_ahead,
    pass_turn,
    play_action,
)

DIAGONAL_COMPONENT = 0.5**0.5


def has_spun_out(game):
    return "spin_out" in get_event_kinds(game)


def approximate_pose(x, y, heading):
    return pytest.approx(x, abs=0.015), pytest.approx(y, abs=0.015), heading


@pytest.mark.parametrize("die_face", range(1, 7))
def test_straight_move_covers_full_roll(die_face):
    game = play_action(make_flat_game(make_rig()), "roll", die_face)
    assert not get_legal_names(game) & {"stay", "ease off", "reroll"}
    assert get_pose(play_action(game, "straight")) == (20 + die_face, 20, "E")


def test_diagonal_move_has_euclidean_length():
    game = play_action(make_flat_game(make_rig(heading="SW"), speed=6), "straight")
    assert get_pose(game) == approximate_pose(20 - 6 * DIAGONAL_COMPONENT, 20 - 6 * DIAGONAL_COMPONENT, "SW")


@pytest.mark.parametrize(("bend", "first_leg"), [("1/4", 1), ("1/2", 2), ("3/4", 3)])
@pytest.mark.parametrize(("turn_side", "direction"), [("left", 1), ("right", -1)])
def test_skid_bends_at_chosen_fraction(turn_side, direction, bend, first_leg):
    short_turn_game = play_action(make_flat_game(make_rig(), speed=4), f"short {turn_side} {bend}")
    diagonal_offset = (4 - first_leg) * DIAGONAL_COMPONENT
    assert get_pose(short_turn_game) == approximate_pose(
        20 + first_leg + diagonal_offset, 20 + direction * diagonal_offset, "NE" if direction > 0 else "SE"
    )
    hard_turn_game = play_action(make_flat_game(make_rig(), speed=4), f"hard {turn_side} {bend}")
    assert get_pose(hard_turn_game) == (20 + first_leg, 20 + direction * (4 - first_leg), "N" if direction > 0 else "S")


@pytest.mark.parametrize(
    ("action", "speed", "probability"),
    [
        ("straight", 12, 0),
        ("short left 1/2", 8, 0),
        ("short left 1/2", 9, Fraction(1, 6)),
        ("hard left 1/2", 4, 0),
        ("hard left 1/2", 5, Fraction(1, 6)),
        ("pivot left", 1, Fraction(1, 3)),
        ("drift left", 3, Fraction(11, 36)),
    ],
)
def test_spin_out_probability(action, speed, probability):
    outcomes = make_flat_game(make_rig(), speed=speed).outcomes(action)
    successful_game = play_action(make_flat_game(make_rig(), speed=speed), action, 6, 6)
    success_probability = sum(
        probability
        for probability, game in outcomes
        if get_pose(game) == get_pose(successful_game) and not has_spun_out(game)
    )
    assert 1 - success_probability == pytest.approx(probability)


def test_failed_skid_stops_at_bend():
    game = play_action(make_flat_game(make_rig(), speed=6), "hard left 1/2", 1, 4)
    assert get_pose(game) == (23, 20, "NW")
    assert get_damage_taken(game) == [0, 0]


@pytest.mark.parametrize(("die_face", "heading"), [*enumerate(["S", "SE", "E", "N", "NW", "W"], 1)])
def test_spin_out_heading_follows_die(die_face, heading):
    game = play_action(make_flat_game(make_rig(), speed=3), "pivot left", 2, die_face)
    assert get_pose(game) == (20, 20, heading)


@pytest.mark.parametrize(("die_face", "player"), [(2, 1), (3, 0)])
def test_spin_out_uses_action(die_face, player):
    assert play_action(make_flat_game(make_rig(), make_rig_ahead(2), speed=3), "pivot right", die_face).player == player


def test_pivot_replaces_move():
    assert get_pose(play_action(make_flat_game(make_rig(), speed=6), "pivot right", 3)) == (20, 20, "SE")


def test_zero_speed_allows_pivot_and_action():
    game = make_flat_game(make_rig(), make_rig_ahead(2), speed=0)
    assert get_legal_names(game) == {"stay", "pivot left", "pivot right"}
    assert "gunner shoots rival 0" in get_legal_names(play_action(game, "stay"))


def test_ease_off_reduces_speed_with_throttle_up_to():
    game = make_flat_game(make_rig(), speed=5, rules={"throttle": "up_to"})
    play_action(play_action(game, "ease off"), "hard left 1/2", 1)
    assert get_pose(game) == (22, 22, "N")
    assert "ease off" not in get_legal_names(make_flat_game(make_rig(), speed=0, rules={"throttle": "up_to"}))


def test_tokyo_drift_requires_speed_three():
    assert not get_legal_names(make_flat_game(make_rig(), speed=2), "drift")
    assert get_legal_names(make_flat_game(make_rig(), speed=3), "drift") == {"drift left", "drift right"}


def test_tokyo_drift_bends_twice():
    game = play_action(make_flat_game(make_rig(), speed=6), "drift right", 2, 2)
    assert get_pose(game) == approximate_pose(22 + 2 * DIAGONAL_COMPONENT, 18 - 2 * DIAGONAL_COMPONENT, "S")


@pytest.mark.parametrize("dice", [(1, 1), (2, 1, 1)])
def test_failed_tokyo_drift_gives_no_bonus(dice):
    game = play_action(make_flat_game(make_rig(), speed=6), "drift left", *dice)
    assert has_spun_out(game)
    assert get_rig(game)["drift_turns"] == 0


def test_tokyo_drift_bonus_lasts_one_shot_within_two_turns():
    shot_action = "fire mount 0 at rival 0"
    game = play_action(
        make_flat_game(make_rig(mounts=["nail_spitter"]), make_rig_ahead(5, health=8), speed=3), "drift left", 2, 2
    )

    def advance_to_next_action(game, action):
        """With less Health, the rival opens the next round."""
        play_action(game, action, 1)
        while game.player:
            pass_turn(game)
        return play_action(game, "pivot left", 6)

    assert find_target_number(game, shot_action) == 3
    assert find_target_number(advance_to_next_action(game.copy(), shot_action), shot_action) == 4
    assert find_target_number(advance_to_next_action(game, "end"), shot_action) == 3
    assert find_target_number(advance_to_next_action(game, "end"), shot_action) == 4


def test_tokyo_drift_bonus_does_not_stack():
    game = make_flat_game(make_rig(mounts=["nail_spitter"], drift_turns=1), make_rig_ahead(5), speed=3)
    assert find_target_number(play_action(game, "drift left", 2, 2), "fire mount 0 at rival 0") == 3


@pytest.mark.parametrize(
    ("speed", "approach_distance", "expected_damage"), [(5, 1, 1), (5, 4.5, 1), (4, 3, 0), (6, 0.99, 0), (6, 0, 0)]
)
def test_crash_requires_minimum_speed_and_distance(speed, approach_distance, expected_damage):
    game = play_action(make_flat_game(make_rig(x=WALL_CONTACT_X - approach_distance), speed=speed), "straight")
    assert get_pose(game) == (WALL_CONTACT_X, 20, "E")
    assert get_damage_taken(game) == [expected_damage, 0]


def test_table_edge_acts_as_wall():
    game = play_action(make_flat_game(make_rig(y=3, heading="S"), speed=5), "straight")
    assert (get_pose(game), get_damage_taken(game)) == ((20, 0.75, "S"), [1, 0])


def test_blocked_first_leg_cancels_bend():
    assert get_pose(play_action(make_flat_game(make_rig(x=WALL_CONTACT_X), speed=4), "hard left 1/4")) == (
        WALL_CONTACT_X,
        20,
        "E",
    )


@pytest.mark.parametrize(
    ("heading", "expected_location"), [("N", (WALL_CONTACT_X, 26)), ("W", (WALL_CONTACT_X - 6, 20))]
)
def test_moving_along_or_away_from_wall_is_unobstructed(heading, expected_location):
    game = play_action(make_flat_game(make_rig(x=WALL_CONTACT_X, heading=heading), speed=6), "straight")
    assert (get_pose(game), get_damage_taken(game)) == ((*expected_location, heading), [0, 0])


def test_rig_contact_ends_move_without_damage():
    game = play_action(make_flat_game(make_rig(), make_rig_ahead(3), speed=6), "straight")
    assert get_event_details(game, "contact")[0]["met"] == 1
    assert (get_pose(game), get_damage_taken(game)) == ((23, 20, "E"), [0, 0])


def test_tangent_rig_does_not_block_move():
    assert get_pose(
        play_action(make_flat_game(make_rig(), make_rig_ahead(1, left_offset=1.5), speed=6), "straight")
    ) == (
        26,
        20,
        "E",
    )


@pytest.mark.parametrize(("turn_side", "direction", "heading"), [("left", 1, "NE"), ("right", -1, "SE")])
def test_slingshot_adds_one_inch_and_damages_both_rigs(turn_side, direction, heading):
    game = play_action(make_flat_game(make_rig(), make_rig_ahead(2), speed=5), "straight")
    assert get_legal_names(game) == {"stop", "slingshot left", "slingshot right"}
    play_action(game, f"slingshot {turn_side}", 1)
    assert get_pose(game) == approximate_pose(
        22 + 4 * DIAGONAL_COMPONENT, 20 + direction * 4 * DIAGONAL_COMPONENT, heading
    )
    assert get_damage_taken(game) == [1, 1]
    assert not has_spun_out(game)
    assert game.player == 1, "it takes the Action"


def test_slingshot_distance_includes_remaining_legs():
    game = play_action(
        play_action(make_flat_game(make_rig(), make_rig_ahead(0.5), speed=4), "hard left 1/2"), "slingshot right"
    )
    assert get_pose(game) == approximate_pose(20.5 + 4.5 * DIAGONAL_COMPONENT, 20 - 4.5 * DIAGONAL_COMPONENT, "SE")


def test_slingshot_is_limited_to_once_per_turn():
    game = play_action(make_flat_game(make_rig(), make_rig_ahead(0), make_rig(x=24, y=24), speed=8), "straight")
    play_action(game, "slingshot left")
    assert get_event_details(game, "contact")[0]["met"] == 2
    assert game.player == 1


@pytest.mark.parametrize(
    ("moving_rig", "speed", "rules"),
    [(make_rig(health=1), 5, {}), (make_rig(), 3, {}), (make_rig(), 5, {"ceasefire_rounds": 4})],
    ids=["at 1 Health", "if it would end on the other rig", "in the ceasefire"],
)
def test_slingshot_is_illegal_when_preconditions_fail(moving_rig, speed, rules):
    game = play_action(make_flat_game(moving_rig, make_rig_ahead(2), speed=speed, rules=rules), "straight")
    assert get_phase(game) != "contact"


def test_slingshot_cannot_end_overlapping_target():
    game = play_action(make_flat_game(make_rig(), make_rig_ahead(0), make_rig(x=21.5, y=22), speed=5), "straight")
    assert get_legal_names(game, "slingshot") == {"slingshot right"}


def make_ram_game(*rigs, approach_distance=2, **overrides):
    moving_rig, target_rig = rigs or (make_rig(), {})
    game = make_flat_game(
        moving_rig, make_rig_ahead(approach_distance, **target_rig), make_far_rig(), speed=6, **overrides
    )
    play_action(game, "straight")
    return play_action(game, "stop") if get_phase(game) == "contact" else game


def test_ram_requires_two_inches_of_travel():
    assert get_legal_names(make_ram_game(), "ram") == {"ram", "ram boost"}
    assert not get_legal_names(make_ram_game(approach_distance=1.99), "ram")
    assert not get_legal_names(make_action_game(make_rig(), make_rig_ahead(0)), "ram")


def test_ram_deals_one_damage_on_four():
    assert get_damage_taken(play_action(make_ram_game(), "ram", 4)) == [0, 1, 0]
    assert compute_distribution(make_ram_game(), "ram", lambda game: get_damage_taken(game)[1]) == {0: 0.5, 1: 0.5}


def test_ram_ignores_to_hit_stat():
    assert get_damage_taken(play_action(make_ram_game(make_rig("desert_rogues"), {}), "ram", 3)) == [0, 0, 0]


@pytest.mark.parametrize(("heading", "self_damage"), [("W", 1), ("NW", 1), ("SW", 1), ("N", 0), ("NE", 0)])
def test_head_on_ram_damages_attacker(heading, self_damage):
    game = make_ram_game(make_rig(), {"heading": heading})
    assert get_damage_taken(play_action(game.copy(), "ram", 4)) == [self_damage, 1, 0]
    assert get_damage_taken(play_action(game, "ram", 3)) == [0, 0, 0]


@pytest.mark.parametrize(("die_face", "expected_damage"), [(4, [1, 2, 0]), (3, [1, 0, 0])])
def test_ram_boost_cost_applies_before_roll(die_face, expected_damage):
    assert get_damage_taken(play_action(make_ram_game(), "ram boost", die_face)) == expected_damage


def test_ram_boost_is_illegal_when_lethal_to_attacker():
    assert get_legal_names(make_ram_game(make_rig(health=1), {}), "ram") == {"ram"}


def test_buzzsaw_blades_add_damage_and_spin_target():
    game = make_ram_game(make_rig(mounts=["buzzsaw_blades"]), {})
    assert not get_legal_names(game, "fire")
    assert not has_spun_out(play_action(game.copy(), "ram", 3))
    play_action(game, "ram", 4, 5)
    assert (get_damage_taken(game), get_pose(game, 1)[2]) == ([0, 2, 0], "N")


def test_out_of_turn_spin_out_does_not_use_action():
    game = play_action(make_ram_game(make_rig(mounts=["buzzsaw_blades"]), {}), "ram", 4, 5)
    assert "gunner shoots rival 0" in get_legal_names(play_action(game, "pivot left", 6))
    assert game.player == 1


def test_ramspike_adds_damage_and_prevents_head_on_damage():
    game = make_ram_game(make_rig(mounts=["ramspike"]), {"heading": "W"})
    assert get_damage_taken(play_action(game.copy(), "ram", 4)) == [0, 2, 0]
    assert get_damage_taken(play_action(game, "ram boost", 4)) == [1, 3, 0]
