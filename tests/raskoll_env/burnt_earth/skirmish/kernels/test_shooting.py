import pytest

from tests.raskoll_env.burnt_earth.skirmish.helpers import (
    compute_probability,
    create_activated_game,
    get_character,
    get_health,
    get_legal_names,
    get_target_number,
    make_character,
    make_crew,
    play_actions,
)

SHOOT_ACTION, FIRE_ACTION = "shoot 1 driver", "fire 1 driver"
WRECK_RULES = {"field_wreck": [12, 12]}
TORCH_WEAPON = {"delivery": "crew_gun", "range": 6, "hits_on": 1, "traits": ["flame"], "cost": 1}


def create_duel(distance, role="driver", gun="pistol", rules=None, **overrides):
    return create_activated_game(
        make_character(role, 4, 2, gun=gun, **overrides), make_character("driver", 4, 3 + distance), rules=rules
    )


@pytest.mark.parametrize(
    ("role", "gun", "target_number"),
    [
        ("driver", "pistol", 5),
        ("driver", "rifle", 4),
        ("gunner", "rifle", 3),
        ("gunner", "shotgun", 2),
        ("mechanic", "shotgun", 4),
        ("mechanic", "pistol", 6),
        ("driver", "thrown_junk", 4),
    ],
)
def test_aim_shifts_target_number(role, gun, target_number):
    game = create_duel(3, role, gun)
    assert get_health(play_actions(game.copy(), SHOOT_ACTION, dice=[target_number - 1]), 1, "driver") == 2
    assert get_health(play_actions(game, SHOOT_ACTION, dice=[target_number]), 1, "driver") == 1


def test_to_hit_weapon_ignores_aim():
    assert get_target_number(create_duel(3, "gunner", "rifle", {"to_hit": "weapon"}), SHOOT_ACTION) == 4


def test_target_number_is_clamped_from_two_to_six():
    assert get_target_number(create_duel(3, gun="shotgun", stats={"aim": 2}), SHOOT_ACTION) == 2
    assert get_target_number(create_duel(3, stats={"aim": 6}), SHOOT_ACTION) == 6


@pytest.mark.parametrize(("gun", "max_distance"), [("pistol", 6), ("rifle", 12), ("shotgun", 4), ("thrown_junk", 3)])
def test_range_is_measured_edge_to_edge(gun, max_distance):
    assert get_legal_names(create_duel(max_distance, gun=gun), "shoot") == [SHOOT_ACTION]
    assert get_legal_names(create_duel(max_distance + 0.01, gun=gun), "shoot") == []


def test_unarmed_character_cannot_shoot():
    assert get_legal_names(create_duel(3, gun=None), "shoot") == []


@pytest.mark.parametrize(("distance", "expected_health"), [(2, 0), (2.01, 1)])
def test_shotgun_does_two_damage_within_two_inches(distance, expected_health):
    assert (
        get_health(play_actions(create_duel(distance, gun="shotgun"), SHOOT_ACTION, dice=[6]), 1, "driver")
        == expected_health
    )


@pytest.mark.parametrize(("die_face", "expected_health"), [(1, 1), (2, 2)])
def test_thrown_junk_hurts_its_thrower_on_one(die_face, expected_health):
    assert (
        get_health(play_actions(create_duel(2, gun="thrown_junk"), SHOOT_ACTION, dice=[die_face]), 0, "driver")
        == expected_health
    )


def test_two_rifle_shots_down_gunner_with_probability_eight_ninths():
    game = create_activated_game(make_character("gunner", 4, 2), make_character("gunner", 4, 12))
    downed_probability = 0
    for outcome_probability, next_game in game.outcomes("shoot 1 gunner"):
        downed_probability += outcome_probability * (
            next_game.done or compute_probability(next_game, "shoot 1 gunner", lambda next_game: next_game.done)
        )
    assert downed_probability == pytest.approx(8 / 9)


def test_wall_blocks_sight():
    assert get_legal_names(create_duel(5, rules={"field_walls": [[3, 5, 5, 6]]}), "shoot") == []
    assert get_legal_names(create_duel(5, rules={"field_walls": [[4.1, 5, 6, 6]]}), "shoot") == [SHOOT_ACTION]


def test_adjacent_enemy_prevents_shooting():
    def list_shots_at_distance(distance):
        enemies = make_crew(make_character("driver", 4, 7), make_character("gunner", 5 + distance, 2))
        return get_legal_names(create_activated_game(make_character("driver", 4, 2), enemies), "shoot")

    assert list_shots_at_distance(1) == []
    assert list_shots_at_distance(1.01) == [SHOOT_ACTION, "shoot 1 gunner"]


@pytest.mark.parametrize(
    ("rules", "teammates", "target_number"),
    [
        ({"field_piles": [[4, 8]]}, [], 5),
        ({"field_wreck": [4.7, 8]}, [], 5),
        ({"field_wreck": [4.75, 8]}, [], 4),
        ({}, [make_character("gunner", 4.4, 8)], 5),
        ({}, [make_character("gunner", 4.5, 8)], 4),
        ({"field_piles": [[4, 8]], "field_wreck": [4, 8]}, [make_character("gunner", 4, 4)], 5),
        ({"field_piles": [[4, 14]]}, [], 5),
        ({"field_piles": [[4, 3]]}, [], 4),
    ],
)
def test_cover_adds_one_except_from_shooters_pile(rules, teammates, target_number):
    attacker = make_crew(make_character("driver", 4, 2, gun="rifle"), *teammates)
    assert (
        get_target_number(create_activated_game(attacker, make_character("driver", 4, 14), rules=rules), SHOOT_ACTION)
        == target_number
    )


def test_emptied_pile_gives_no_cover():
    attacker, rules = make_character("driver", 4, 2, gun="rifle"), {"field_piles": [[4, 8]]}
    assert (
        get_target_number(
            create_activated_game(attacker, make_character("driver", 4, 14), rules=rules, piles=[]), SHOOT_ACTION
        )
        == 4
    )


def test_always_in_cover_applies_only_to_driver():
    build = {"faction": "chrome_lords", "star": "veyra_the_veil"}
    defender = make_crew(make_character("driver", 4, 10), make_character("gunner", 10, 2), build=build)
    game = create_activated_game(make_character("driver", 4, 2, gun="rifle"), defender)
    assert (get_target_number(game, SHOOT_ACTION), get_target_number(game, "shoot 1 gunner")) == (5, 4)


def test_reroll_is_spent_on_first_failure():
    game = play_actions(create_duel(3, rerolls=1), SHOOT_ACTION, dice=[1, 5])
    assert (get_health(game, 1, "driver"), get_character(game, 0, "driver")["rerolls"]) == (1, 0)


@pytest.mark.parametrize(
    ("attacker", "defender", "expected_health"),
    [([], [], 1), (["fuel_sacrifice_tanks"], [], 0), ([], ["burnproof_overalls"], 2)],
)
def test_flame_damage_uses_bonus_and_fireproof_effects(attacker, defender, expected_health):
    def make_clan_crew(character, upgrades):
        return make_crew(character, build={"faction": "scorched_earth_clan", "upgrades": upgrades})

    crews = (
        make_clan_crew(make_character("driver", 4, 2, gun="torch"), attacker),
        make_clan_crew(make_character("driver", 4, 6), defender),
    )
    game = play_actions(create_activated_game(*crews, rules={"weapons.torch": TORCH_WEAPON}), SHOOT_ACTION)
    assert get_health(game, 1, "driver") == expected_health


def test_gun_supports_drag_and_breaks():
    rule_overrides = {"weapons.pistol": {"drag": 2, "traits": ["breaks"]}}
    game = play_actions(create_duel(5, rules=rule_overrides), SHOOT_ACTION, dice=[6])
    assert get_character(game, 1, "driver")["at"] == [4, 6]
    assert get_character(game, 0, "driver")["gun"] is None


@pytest.mark.parametrize(("role", "target_number"), [("gunner", 3), ("driver", 4), ("mechanic", 5)])
def test_vehicle_action_fires_wrecks_nail_spitter_with_aim(role, target_number):
    game = create_activated_game(make_character(role, 12, 10), make_character("driver", 12, 17), rules=WRECK_RULES)
    assert get_health(play_actions(game.copy(), FIRE_ACTION, dice=[target_number - 1]), 1, "driver") == 2
    assert get_health(play_actions(game, FIRE_ACTION, dice=[target_number]), 1, "driver") == 1


@pytest.mark.parametrize(
    ("attacker", "defender", "expected_actions"),
    [(9.75, 19.25, [FIRE_ACTION]), (9.74, 19.25, []), (9.75, 19.26, []), (10, 8, [])],
)
def test_wreck_gun_requires_unengaged_adjacent_shooter_and_range(attacker, defender, expected_actions):
    game = create_activated_game(
        make_character("driver", 12, attacker), make_character("driver", 12, defender), rules=WRECK_RULES
    )
    assert get_legal_names(game, "fire") == expected_actions


def test_wrecks_gun_requires_sight_from_wreck():
    rules = {**WRECK_RULES, "field_walls": [[11.5, 14, 12.5, 15]]}
    game = create_activated_game(make_character("driver", 10, 12), make_character("driver", 12, 17), rules=rules)
    assert (get_legal_names(game, "fire"), get_legal_names(game, "shoot")) == ([], [SHOOT_ACTION])


def test_pile_under_wreck_gives_no_cover():
    rules = {**WRECK_RULES, "field_piles": [[12, 12]]}
    assert (
        get_target_number(
            create_activated_game(make_character("driver", 12, 10), make_character("driver", 12, 17), rules=rules),
            FIRE_ACTION,
        )
        == 4
    )


def test_vehicle_action_is_limited_to_once_per_activation():
    game = play_actions(
        create_activated_game(make_character("driver", 10, 12), make_character("driver", 12, 17), rules=WRECK_RULES),
        FIRE_ACTION,
        dice=[1],
    )
    assert (get_legal_names(game, "fire"), get_legal_names(game, "shoot")) == ([], [SHOOT_ACTION])
