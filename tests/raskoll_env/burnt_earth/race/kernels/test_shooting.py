from fractions import Fraction

import pytest

from tests.raskoll_env.burnt_earth.race.helpers import (
    FULL_CREW,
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
    get_tokens,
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

FIRE_ACTION, UNTARGETED_FIRE_ACTION = "fire mount 0 at rival 0", "fire mount 0"
SHOOT_ACTION, STRIKE_ACTION = "driver shoots rival 0", "driver strikes rival 0"
CHARGE_POSITION = {"turn": {"travelled": 3, "start": [17, 20]}}


def make_rig_with_mount(weapon, **overrides):
    return make_rig(mounts=[weapon], **overrides)


def make_rig_with_crew_weapon(**equipment):
    """Return a rig whose Driver has `equipment`. Its Aim and Melee of 4+ do not modify the target number."""
    return make_rig(crew=make_crew("gunner", driver=equipment))


@pytest.mark.parametrize(
    ("attacker_rig", "action", "weapon_range", "target_number", "expected_damage"),
    [
        pytest.param(attacker_rig, action, *expected_values, id=weapon)
        for weapon, action, *expected_values in [
            ("nail_spitter", FIRE_ACTION, 6, 4, 1),
            ("molotovs", FIRE_ACTION, 4, 4, 1),
            ("harpoon_gun", FIRE_ACTION, 8, 4, 1),
            ("rust_cannon", FIRE_ACTION, 6, 4, 2),
            ("scrap_mortar", FIRE_ACTION, 10, 5, 2),
            ("pulse_lance", FIRE_ACTION, 8, 3, 1),
            ("scrapshot_cannon", FIRE_ACTION, 6, 5, 1),
            ("javelin_launcher", FIRE_ACTION, 6, 4, 2),
            ("pistol", SHOOT_ACTION, 6, 5, 1),
            ("rifle", SHOOT_ACTION, 12, 4, 1),
            ("shotgun", SHOOT_ACTION, 4, 3, 1),
            ("thrown_junk", SHOOT_ACTION, 3, 4, 1),
            ("laser_cutter", STRIKE_ACTION, 1, 3, 2),
            ("boom_wrench", STRIKE_ACTION, 1, 4, 2),
            ("whip_chain", STRIKE_ACTION, 2, 4, 1),
            ("molten_pike", STRIKE_ACTION, 1, 3, 3),
        ]
        for attacker_rig in [
            {
                FIRE_ACTION: make_rig_with_mount(weapon),
                SHOOT_ACTION: make_rig_with_crew_weapon(gun=weapon),
                STRIKE_ACTION: make_rig_with_crew_weapon(blade=weapon),
            }[action]
        ]
    ],
)
def test_weapon_range_target_number_and_damage(attacker_rig, action, weapon_range, target_number, expected_damage):
    assert action not in get_legal_names(
        make_action_game(attacker_rig, make_rig_ahead(weapon_range + 0.01), **CHARGE_POSITION)
    )
    game = make_action_game(attacker_rig, make_rig_ahead(weapon_range), **CHARGE_POSITION)
    assert find_target_number(game, action) == target_number
    assert get_damage_taken(play_action(game, action, target_number, 1)) == [0, expected_damage]
    assert game.player == 1, "a rig makes one attack in a turn"


@pytest.mark.parametrize(
    ("weapon", "is_one_use"),
    [
        ("molotovs", True),
        ("javelin_launcher", True),
        ("dragon_belcher", True),
        ("boom_barrels", True),
        ("nail_spitter", False),
        ("flame_belcher", False),
        ("oil_spewer", False),
    ],
)
def test_one_use_weapon_is_spent_on_miss(weapon, is_one_use):
    game = make_action_game(make_rig_with_mount(weapon), make_rig_ahead(3))
    (action,) = get_legal_names(game, "fire")
    play_action(game, action, 1)
    assert (action not in get_legal_names(make_action_game(get_rig(game), make_rig_ahead(3)))) == is_one_use


@pytest.mark.parametrize(("rule", "target_numbers"), [("combined", [4, 5, 4, 6]), ("weapon", [5] * 4)])
def test_attacker_stat_modifies_target_number(rule, target_numbers):
    shooter_rig = make_rig(ROGUES_FACTION, mounts=["scrap_mortar"], crew=FULL_CREW)
    game = make_action_game(shooter_rig, make_rig_ahead(3), rules={"to_hit": rule})
    shot_actions = [FIRE_ACTION, SHOOT_ACTION, "gunner shoots rival 0", "passenger shoots rival 0"]
    assert [find_target_number(game, shot_action) for shot_action in shot_actions] == target_numbers


def test_melee_weapon_uses_melee_stat():
    game = make_action_game(make_rig(crew=make_crew("driver", gunner={"blade": "laser_cutter"})), make_rig_ahead(1))
    assert find_target_number(game, "gunner strikes rival 0") == 4


def test_natural_one_misses_and_natural_six_hits():
    assert (
        find_target_number(
            make_action_game(make_rig("veyra", mounts=["pulse_lance"], drift_turns=1), make_rig_ahead(7)), FIRE_ACTION
        )
        == 2
    )
    obscured_rig = make_rig_ahead(3, upgrades=["smoke_chutes"], smoking=True, evading=True)
    assert find_target_number(make_action_game(make_rig(), obscured_rig, dust_storm=True), SHOOT_ACTION) == 6


def test_mount_without_gunner_has_minus_one_modifier():
    assert (
        find_target_number(
            make_action_game(make_rig_with_mount("nail_spitter", crew=make_crew("driver")), make_rig_ahead(3)),
            FIRE_ACTION,
        )
        == 5
    )


@pytest.mark.parametrize(
    ("third_rig", "placed_tokens", "target_number"),
    [
        (make_rig_ahead(1, left_offset=0.74), [], 4),
        (make_rig_ahead(1, left_offset=0.76), [], 3),
        (make_rig_ahead(1, left_offset=3), [make_token("scrap_pile", 24, 20.9)], 4),
        (make_rig_ahead(1, left_offset=3), [make_token("dust", 24, 20.9)], 4),
        (make_rig_ahead(1, left_offset=3), [make_token("dust", 24, 21.1), make_token("pit_zone", 24)], 3),
        (make_rig_ahead(1), [make_token("scrap_pile", 24), make_token("dust", 24), make_token("dust", 25)], 5),
    ],
    ids=["a rig", "a rig aside", "a Scrap Pile", "dust", "dust aside", "each counts once"],
)
def test_cover_and_dust_each_give_minus_one(third_rig, placed_tokens, target_number):
    game = make_action_game(make_rig_with_mount("pulse_lance"), make_rig_ahead(6), third_rig, tokens=placed_tokens)
    assert find_target_number(game, "fire mount 0 at rival 1") == target_number


def test_wall_blocks_all_weapons_except_mortar():
    shooter_rig = make_rig(x=WALL_CONTACT_X, mounts=["scrap_mortar", "nail_spitter"], crew=FULL_CREW)
    assert get_legal_names(make_action_game(shooter_rig, make_rig(x=41.75))) == {"end", FIRE_ACTION}


def test_mortar_ignores_cover_but_not_dust():
    assert (
        find_target_number(
            make_action_game(make_rig_with_mount("scrap_mortar"), make_rig_ahead(5, "veyra")), FIRE_ACTION
        )
        == 5
    )
    assert (
        find_target_number(
            make_action_game(make_rig_with_mount("scrap_mortar"), make_rig_ahead(5), dust_storm=True), FIRE_ACTION
        )
        == 6
    )


@pytest.mark.parametrize(("x", "y", "in_arc"), [(23, 23, True), (23, 16.9, False), (16, 20, False)])
def test_front_arc_restricts_only_rust_cannon(x, y, in_arc):
    game = make_action_game(make_rig(mounts=["rust_cannon", "nail_spitter"]), make_rig(x=x, y=y))
    assert (FIRE_ACTION in get_legal_names(game)) == in_arc
    assert "fire mount 1 at rival 0" in get_legal_names(game)


def test_molotov_blast_includes_attacker():
    rigs = (
        make_rig_with_mount("molotovs"),
        make_rig_ahead(1.5),
        make_rig_ahead(1.5, left_offset=3),
        make_rig_ahead(1.5, left_offset=-3.01),
    )
    game = make_action_game(*rigs)
    assert get_damage_taken(play_action(game.copy(), FIRE_ACTION, 4, 1, 1, 1)) == [1, 1, 1, 0]
    assert get_damage_taken(play_action(game, FIRE_ACTION, 3)) == [0, 0, 0, 0]


def test_harpoon_six_cancels_one_move_but_not_action():
    game = make_action_game(
        make_rig_with_mount("harpoon_gun"), make_rig_ahead(3, health=5, hand=["nitro", "handbrake"])
    )
    assert get_phase(play_action(game.copy(), FIRE_ACTION, 5)) == "move"
    play_action(game, FIRE_ACTION, 6)
    assert (game.player, get_phase(game)) == (1, "act")
    assert SHOOT_ACTION in get_legal_names(game)
    assert not get_legal_names(game, "play"), "movement cards must be illegal"
    assert (play_action(game, "end").player, get_phase(game)) == (1, "move")


@pytest.mark.parametrize(("die_face", "is_held"), [(3, True), (4, False)])
def test_harpoon_until_4plus_holds_until_roll_succeeds(die_face, is_held):
    game = make_action_game(make_rig_with_mount("harpoon_gun"), make_rig_ahead(3), rules={"harpoon": "until_4plus"})
    play_action(game, FIRE_ACTION, 6, die_face)
    assert (get_phase(game), get_rig(game, 1)["harpooned"]) == ("act", is_held)


def test_harpoon_outcome_distribution():
    game = make_action_game(make_rig_with_mount("harpoon_gun"), make_rig_ahead(3))
    probabilities = compute_distribution(
        game, FIRE_ACTION, lambda next_game: (get_damage_taken(next_game)[1], get_phase(next_game))
    )
    assert probabilities == {(0, "move"): 0.5, (1, "move"): Fraction(1, 3), (1, "act"): Fraction(1, 6)}


@pytest.mark.parametrize(("die_face", "expected_damage"), [(5, 0), (6, 1)])
def test_pulse_lance_six_ignores_armour(die_face, expected_damage):
    game = make_action_game(make_rig_with_mount("pulse_lance"), make_rig_ahead(3, upgrades=["patchwork_armour"]))
    assert get_damage_taken(play_action(game, FIRE_ACTION, die_face, 6)) == [0, expected_damage]


def test_piercing_adds_one_in_thirty_six_damage_probability():
    game = make_action_game(make_rig_with_mount("pulse_lance"), make_rig_ahead(3, upgrades=["patchwork_armour"]))
    damage_probability = compute_distribution(game, FIRE_ACTION, lambda next_game: get_damage_taken(next_game)[1])[1]
    assert damage_probability - Fraction(4, 6) * Fraction(5, 6) == Fraction(1, 36)


@pytest.mark.parametrize(("weapon", "expected_damage"), [("flame_belcher", 1), ("dragon_belcher", 2)])
def test_belcher_hits_every_rig_in_cone_without_roll(weapon, expected_damage):
    obscured_rig = make_rig_ahead(5, upgrades=["smoke_chutes"], smoking=True, evading=True)
    game = make_action_game(
        make_rig_with_mount(weapon), make_rig_ahead(1), obscured_rig, make_rig(x=18), dust_storm=True
    )
    assert get_damage_taken(play_action(game, UNTARGETED_FIRE_ACTION, 1, 1)) == [0, expected_damage, expected_damage, 0]


@pytest.mark.parametrize(
    ("gap", "left_offset", "is_hit"),
    [
        (5.98, 0, True),
        (6.02, 0, False),
        (5.25, 2.7, True),
        (5.25, -2.8, False),
        (0, 1.6, True),
        (0, -1.75, False),
    ],
)
def test_cone_is_six_inches_long_and_four_wide(gap, left_offset, is_hit):
    game = make_action_game(make_rig_with_mount("flame_belcher"), make_rig_ahead(gap, left_offset=left_offset))
    assert (UNTARGETED_FIRE_ACTION in get_legal_names(game)) == is_hit


def test_cone_follows_diagonal_heading_and_is_blocked_by_walls():
    assert UNTARGETED_FIRE_ACTION in get_legal_names(
        make_action_game(make_rig_with_mount("flame_belcher", heading="SW"), make_rig(x=15, y=15))
    )
    assert UNTARGETED_FIRE_ACTION not in get_legal_names(
        make_action_game(make_rig_with_mount("flame_belcher", x=WALL_CONTACT_X), make_rig(x=43))
    )


def test_flame_damages_crew_member_on_six():
    game = make_action_game(make_rig_with_mount("flame_belcher"), make_rig_ahead(3))
    probabilities = compute_distribution(
        game,
        UNTARGETED_FIRE_ACTION,
        lambda next_game: tuple(item["role"] for item in get_event_details(next_game, "wound")),
    )
    one_twelfth = Fraction(1, 12)
    assert probabilities == {(): 10 * one_twelfth, ("driver",): one_twelfth, ("gunner",): one_twelfth}


def test_scrapshot_rolls_for_each_rig_in_aimed_cone():
    rigs = make_rig(x=19, y=23), make_rig(x=21.5, y=25), make_rig(x=20.2, y=27), make_rig_ahead(3)
    game = make_action_game(make_rig_with_mount("scrapshot_cannon"), *rigs)
    assert get_damage_taken(play_action(game, "fire mount 0 at rival 3", 5, 4, 5)) == [0, 1, 0, 1, 0]


def test_oil_spewer_keeps_two_newest_slicks():
    placed_tokens = [make_token("oil_slick", x, 5, owner=owner_seat) for x, owner_seat in [(3, 1), (6, 0), (9, 0)]]
    game = play_action(
        make_action_game(make_rig_with_mount("oil_spewer"), tokens=[make_token("oil_slick", 1, 5), *placed_tokens]),
        UNTARGETED_FIRE_ACTION,
    )
    assert [x for _, x, _ in get_tokens(game)] == [1, 3, 9, 18.24]
    assert not get_rig(game)["oiled"]


def test_boom_barrel_detonates_on_first_entry():
    game = play_action(
        make_action_game(make_rig_with_mount("boom_barrels"), make_rig(x=14, health=1), make_far_rig()),
        UNTARGETED_FIRE_ACTION,
        3,
    )
    assert get_tokens(game) == [("boom_barrel", 18.24, 20)]
    play_action(game, "straight")
    assert (get_damage_taken(game), get_tokens(game), get_rig(game)["kills"]) == ([1, 1, 0], [], 1)


@pytest.mark.parametrize(("gap", "expected_damage"), [(2, 2), (2.01, 1)])
def test_shotgun_deals_two_damage_within_two_inches(gap, expected_damage):
    assert get_damage_taken(
        play_action(make_action_game(make_rig_with_crew_weapon(gun="shotgun"), make_rig_ahead(gap)), SHOOT_ACTION, 3)
    ) == [0, expected_damage]


@pytest.mark.parametrize(("die_face", "left_offset"), [(1, 1), (2, 2)])
@pytest.mark.parametrize(
    ("equipment", "action"), [({"gun": "thrown_junk"}, SHOOT_ACTION), ({"blade": "boom_wrench"}, STRIKE_ACTION)]
)
def test_backfiring_weapons_damage_user_on_one(equipment, action, die_face, left_offset):
    game = play_action(make_action_game(make_rig_with_crew_weapon(**equipment), make_rig_ahead(1)), action, die_face)
    assert (get_member(game, 0, "driver")["health"], get_damage_taken(game)) == (left_offset, [0, 0])


@pytest.mark.parametrize(("gap", "die_face", "x"), [(2, 4, 22.5), (0.5, 4, 21.5), (2, 3, 23.5)])
def test_whip_chain_drags_target_one_inch(gap, die_face, x):
    game = play_action(
        make_action_game(make_rig_with_crew_weapon(blade="whip_chain"), make_rig_ahead(gap, heading="N")),
        STRIKE_ACTION,
        die_face,
    )
    assert get_pose(game, 1) == (x, 20, "N")


@pytest.mark.parametrize(
    ("target_rig", "speed", "expects_charge"),
    [(make_rig_ahead(4), 3, True), (make_rig_ahead(3), 2, False), (make_rig(x=21.5, y=21.6), 3, False)],
    ids=["a charge", "too short", "began in reach"],
)
def test_molten_pike_requires_charge(target_rig, speed, expects_charge):
    game = play_action(
        make_flat_game(make_rig_with_crew_weapon(blade="molten_pike"), target_rig, speed=speed), "straight"
    )
    assert (STRIKE_ACTION in get_legal_names(game)) == expects_charge


@pytest.mark.parametrize("die_face", [2, 3])
def test_molten_pike_breaks_after_use(die_face):
    game = play_action(
        make_action_game(make_rig_with_crew_weapon(blade="molten_pike"), make_rig_ahead(1), **CHARGE_POSITION),
        STRIKE_ACTION,
        die_face,
    )
    assert get_member(game, 0, "driver")["blade"] is None


def test_ceasefire_masks_all_attacks():
    members = make_crew("gunner", "passenger", driver={"blade": "laser_cutter"})
    attacker_rig = make_rig(mounts=["nail_spitter", "oil_spewer"], crew=members, hand=["dead_eye"])
    overrides = {"turn": {"met": 1, "travelled": 3}, "rules": {"ceasefire_rounds": 3}}
    assert get_legal_names(make_action_game(attacker_rig, make_rig_ahead(0), round=3, **overrides)) == {"end"}
    legal_names = get_legal_names(make_action_game(attacker_rig, make_rig_ahead(0), round=4, **overrides))
    assert legal_names >= {
        FIRE_ACTION,
        SHOOT_ACTION,
        STRIKE_ACTION,
        "fire mount 1",
        "ram",
        "board rival 0",
        "play dead eye",
    }


def test_rivals_are_ranked_by_distance():
    game = make_action_game(make_rig_with_mount("nail_spitter"), make_rig_ahead(5), make_rig(x=17))
    assert get_damage_taken(play_action(game.copy(), FIRE_ACTION, 6)) == [0, 0, 1]
    assert get_damage_taken(play_action(game, "fire mount 0 at rival 1", 6)) == [0, 1, 0]


def test_action_phase_is_skipped_without_legal_actions():
    game = pass_turn(make_flat_game(make_rig()))
    assert (game.player, get_event_kinds(game)[0]) == (1, "pivot")
