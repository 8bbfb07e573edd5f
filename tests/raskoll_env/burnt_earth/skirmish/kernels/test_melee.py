import pytest

from tests.raskoll_env.burnt_earth.skirmish.helpers import (
    compute_probability,
    create_activated_game,
    get_character,
    get_health,
    get_legal_names,
    make_character,
    make_crew,
    play_actions,
)

MELEE_ACTION = "melee 1 driver"
HIGH_HEALTH = {"stats": {"health": 5}}
KRAGG_BUILD = {"faction": "scorched_earth_clan", "star": "kragg_the_cinderking"}
OVERALLS_BUILD = {"faction": "scorched_earth_clan", "upgrades": ["burnproof_overalls"]}


def create_melee(attacker_blade=None, defender_blade=None, distance=1, rules=None):
    attacker = make_character("driver", 4, 2, blade=attacker_blade, **HIGH_HEALTH)
    return create_activated_game(
        attacker, make_character("driver", 4, 3 + distance, blade=defender_blade, **HIGH_HEALTH), rules=rules
    )


def measure_damage(game, *actions, dice):
    next_game = play_actions(game.copy(), *actions, MELEE_ACTION, dice=dice)
    return 5 - get_health(next_game, 0, "driver"), 5 - get_health(next_game, 1, "driver")


@pytest.mark.parametrize(
    ("dice", "expected_damage"),
    [([4, 3], (0, 1)), ([3, 4], (1, 0)), ([6, 5], (0, 1)), ([5, 5], (0, 0)), ([3, 2], (0, 0))],
)
def test_melee_is_won_by_only_success_or_higher_face(dice, expected_damage):
    assert measure_damage(create_melee(), dice=dice) == expected_damage


@pytest.mark.parametrize(("role", "win_count", "loss_count"), [("driver", 12, 12), ("gunner", 13, 9)])
def test_melee_probabilities_depend_on_both_stats(role, win_count, loss_count):
    game = create_activated_game(make_character("driver", 4, 2), make_character(role, 4, 4, **HIGH_HEALTH))
    action = f"melee 1 {role}"
    assert compute_probability(game, action, lambda next_game: get_health(next_game, 1, role) < 5) == pytest.approx(
        win_count / 36
    )
    loss_probability = compute_probability(game, action, lambda next_game: get_health(next_game, 0, "driver") < 2)
    assert loss_probability == pytest.approx(loss_count / 36)


def test_melee_requires_one_inch_range_and_line_of_sight():
    assert get_legal_names(create_melee(), "melee") == [MELEE_ACTION]
    assert get_legal_names(create_melee(distance=1.01), "melee") == []
    assert get_legal_names(create_melee(rules={"field_walls": [[0, 2.5, 8, 3.5]]}), "melee") == []


def test_laser_cutter_hits_on_three_for_one_damage():
    assert measure_damage(create_melee("laser_cutter"), dice=[3, 3]) == (0, 1)


def test_boom_wrench_deals_two_damage_in_attack_and_defense():
    assert measure_damage(create_melee("boom_wrench"), dice=[4, 2]) == (0, 2)
    assert measure_damage(create_melee(defender_blade="boom_wrench"), dice=[2, 4]) == (2, 0)


def test_boom_wrench_backfire_adds_to_melee_damage():
    assert measure_damage(create_melee("boom_wrench"), dice=[1, 2]) == (1, 0)
    assert measure_damage(create_melee("boom_wrench"), dice=[1, 4]) == (2, 0)
    assert measure_damage(create_melee(defender_blade="boom_wrench"), dice=[2, 1]) == (0, 1)


def test_whip_has_two_inch_range_and_drags_one_inch():
    assert get_legal_names(create_melee("whip_chain", distance=2.01), "melee") == []
    game = create_melee("whip_chain", distance=2)
    assert get_character(play_actions(game.copy(), MELEE_ACTION, dice=[2, 2]), 1, "driver")["at"] == [4, 5]
    assert get_character(play_actions(game, MELEE_ACTION, dice=[4, 2]), 1, "driver")["at"] == [4, 4]
    assert get_legal_names(game, "shoot") == []


def test_drag_stops_at_contact():
    game = play_actions(create_melee("whip_chain", distance=0.25), MELEE_ACTION, dice=[4, 2])
    assert get_character(game, 1, "driver")["at"] == [4, 3]


@pytest.mark.parametrize(("dice", "expected_damage"), [([3, 2], (0, 3)), ([2, 2], (0, 0))])
def test_pike_charge_deals_three_damage_and_breaks_weapon(dice, expected_damage):
    game = create_melee("molten_pike", distance=3)
    assert measure_damage(game, "move N half", dice=dice) == expected_damage
    assert get_character(play_actions(game, "move N half", MELEE_ACTION, dice=dice), 0, "driver")["blade"] is None


def test_pike_is_unused_after_move_under_three_inches():
    game = play_actions(create_melee("molten_pike", distance=2.99), "move N half", MELEE_ACTION, dice=[4, 2])
    assert (get_health(game, 1, "driver"), get_character(game, 0, "driver")["blade"]) == (4, "molten_pike")


def test_charge_must_begin_out_of_reach():
    game = create_melee("molten_pike", rules={"foot_actions": 3})
    assert measure_damage(game, "move E half", "move W half", dice=[4, 2]) == (0, 1)


def test_defender_never_uses_its_pike():
    game = play_actions(create_melee(defender_blade="molten_pike"), MELEE_ACTION, dice=[2, 4])
    assert (get_health(game, 0, "driver"), get_character(game, 1, "driver")["blade"]) == (4, "molten_pike")


def create_melee_with_builds(attacker, defender):
    drivers = make_character("driver", 4, 2, **HIGH_HEALTH), make_character("driver", 4, 4, **HIGH_HEALTH)
    return create_activated_game(make_crew(drivers[0], build=attacker), make_crew(drivers[1], build=defender))


def test_burning_touch_damages_opponent_regardless_of_result():
    assert measure_damage(create_melee_with_builds(KRAGG_BUILD, None), dice=[2, 2]) == (0, 1)
    assert measure_damage(create_melee_with_builds(KRAGG_BUILD, None), dice=[4, 2]) == (0, 2)
    assert measure_damage(create_melee_with_builds(None, KRAGG_BUILD), dice=[4, 2]) == (1, 1)


def test_burning_touch_is_blocked_by_overalls_and_ignores_flame_bonus():
    assert measure_damage(create_melee_with_builds(KRAGG_BUILD, OVERALLS_BUILD), dice=[2, 2]) == (0, 0)
    fueled_build = {**KRAGG_BUILD, "upgrades": ["fuel_sacrifice_tanks"]}
    assert measure_damage(create_melee_with_builds(fueled_build, None), dice=[2, 2]) == (0, 1)


def test_burning_touch_applies_only_to_driver():
    game = create_activated_game(
        make_character("driver", 4, 4),
        make_crew(make_character("driver", 9, 9), make_character("gunner", 4, 2), build=KRAGG_BUILD),
    )
    assert get_health(play_actions(game, "melee 1 gunner", dice=[2, 2]), 0, "driver") == 2


def test_burning_touch_applies_when_driver_goes_down():
    game = create_activated_game(
        make_character("gunner", 4, 2), make_crew(make_character("driver", 4, 4, health=1), build=KRAGG_BUILD)
    )
    assert play_actions(game, MELEE_ACTION, dice=[6, 1]).done
    assert game.returns == (0, 0)
