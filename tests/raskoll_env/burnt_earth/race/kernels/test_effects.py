"""The four factions, their upgrades and their Star Drivers."""

from fractions import Fraction

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import (
    CHROME_FACTION,
    CREWLESS_FIELDS,
    FULL_CREW,
    GOBLINS_FACTION,
    ROGUES_FACTION,
    SCORCHED_FACTION,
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
    get_rig_health_values,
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

FIRE_ACTION = "fire mount 0 at rival 0"
NAIL_SPITTER_MOUNT = {"mounts": ["nail_spitter"]}


def get_speed(game):
    return game.position()["turn"]["speed"]


def make_hazard_row(*names):
    return [make_token(name, 22 + 2 * index) for index, name in enumerate(names)]


@pytest.mark.parametrize(
    ("faction", "full_health", "min_speed", "max_speed", "to_hit"),
    [
        (CHROME_FACTION, 3, 2, 7, 4),
        (GOBLINS_FACTION, 2, 3, 8, 4),
        (ROGUES_FACTION, 3, 1, 6, 3),
        (SCORCHED_FACTION, 4, 0, 5, 4),
        ("veyra", 3, 3, 8, 3),
        ("grin", 4, 1, 6, 4),
        ("ashara", 2, 2, 12, 3),
        ("kragg", 5, 0, 5, 4),
    ],
)
def test_rig_stats_match_rulebook(faction, full_health, min_speed, max_speed, to_hit):
    game = make_flat_game(make_rig(faction))
    assert get_rig_health_values(game)[0] == full_health
    assert set(compute_distribution(game, "roll", get_speed)) == set(range(min_speed, max_speed + 1))
    assert (
        find_target_number(make_action_game(make_rig(faction, **NAIL_SPITTER_MOUNT), make_rig_ahead(2)), FIRE_ACTION)
        == to_hit
    )


def test_chrome_lords_reroll_once_per_turn():
    game = play_action(play_action(make_flat_game(make_rig(CHROME_FACTION)), "roll", 5), "reroll", 1)
    assert get_speed(game) == 2
    assert not get_legal_names(game, "reroll")


@pytest.mark.parametrize(("action", "die_face", "expected_speed"), [("reroll", 6, 5), ("reroll 1", 1, 2)])
def test_chrome_lords_reroll_before_oil_drops_highest_die(action, die_face, expected_speed):
    game = play_action(make_flat_game(make_rig(CHROME_FACTION, oiled=True)), "roll", 4, 2)
    assert get_speed(game) == 3
    assert get_speed(play_action(game, action, die_face)) == expected_speed


@pytest.mark.parametrize(
    ("neighbor_rig", "expected_health"),
    [(make_rig_ahead(1), 2), (make_rig_ahead(1.01), 1), (make_rig_ahead(1, **CREWLESS_FIELDS), 1)],
    ids=["adjacent", "too far", "crewless"],
)
def test_goblins_heal_next_to_crewed_enemy_without_using_action(neighbor_rig, expected_health):
    game = play_action(
        make_flat_game(make_rig(GOBLINS_FACTION, health=1), neighbor_rig, make_far_rig(), speed=3), "pivot left", 6
    )
    assert (get_rig_health_values(game)[0], game.player, get_phase(game)) == (expected_health, 0, "act")


def test_goblins_heal_once_per_turn():
    moving_rig = make_rig("grin", health=1, hand=["nitro"])
    game = make_flat_game(moving_rig, make_rig(x=20, y=22), make_rig(x=20, y=18), make_rig(x=23, y=22), speed=0)
    assert get_rig_health_values(play_action(play_action(game, "stay"), "play nitro"))[0] == 2


def test_goblins_do_not_overheal_or_revive():
    assert (
        get_rig_health_values(
            play_action(make_flat_game(make_rig(GOBLINS_FACTION), make_rig_ahead(1), speed=0), "stay")
        )[0]
        == 2
    )
    game = make_flat_game(
        make_rig(GOBLINS_FACTION, health=1),
        make_rig_ahead(4),
        make_far_rig(),
        speed=3,
        tokens=make_hazard_row("spike_strip"),
    )
    assert get_rig(play_action(game, "straight"))["fate"] == "destroyed"


def test_goblin_heal_action_rule_requires_tinker():
    game = make_flat_game(
        make_rig(GOBLINS_FACTION, health=1), make_rig_ahead(1), speed=0, rules={"goblin_heal": "action"}
    )
    assert get_rig_health_values(play_action(game, "stay"))[0] == 1
    assert (get_rig_health_values(play_action(game, "tinker"))[0], game.player) == (2, 1)


@pytest.mark.parametrize("first_hazard", ["spike_strip", "oil_slick", "boom_barrel"])
def test_rogues_ignore_first_hazard_per_turn(first_hazard):
    game = play_action(
        make_flat_game(make_rig(ROGUES_FACTION), speed=6, tokens=make_hazard_row(first_hazard, "spike_strip")),
        "straight",
    )
    assert [item["ignored"] for item in get_event_details(game, "hazard")] == [True, False]
    assert (get_damage_taken(game), get_rig(game)["oiled"]) == ([1, 0], False)


def test_rogues_do_not_count_ramp_as_hazard():
    game = make_flat_game(make_rig(ROGUES_FACTION), speed=4, tokens=make_hazard_row("jump_ramp", "spike_strip"))
    play_action(play_action(game, "straight"), "drive on")
    assert (get_pose(game), get_rig_health_values(game)[0]) == ((26, 20, "E"), 3)


def test_rogues_take_crash_damage():
    game = play_action(make_flat_game(make_rig(ROGUES_FACTION, x=WALL_CONTACT_X - 2), speed=6), "straight")
    assert (get_pose(game)[0], get_damage_taken(game)) == (WALL_CONTACT_X, [1, 0])


def get_explosion_damage(victim_rig, gap, *dice):
    """Destroy `victim_rig`, and return the damage to rigs at distances `gap` and `gap + 0.01`."""
    rifle_rig = make_rig(x=10, crew=make_crew("driver", gunner={"gun": "rifle"}))
    near_rig, out_of_range_rig = make_rig(x=20, y=21.5 + gap), make_rig(x=20, y=18.49 - gap)
    game = make_action_game(rifle_rig, victim_rig | {"health": 1}, near_rig, out_of_range_rig)
    return get_damage_taken(play_action(game, "gunner shoots rival 0", 6, *dice))[2:]


@pytest.mark.parametrize(
    ("victim_rig", "radius", "expected_damage"),
    [
        (make_rig(SCORCHED_FACTION), 3, 1),
        (make_rig(GOBLINS_FACTION, upgrades=["explosive_salvage"]), 4, 1),
        (make_rig("grin"), 4, 2),
        (make_rig("kragg"), 6, 2),
        (make_rig(CHROME_FACTION), 0, 0),
    ],
    ids=["Scorched Earth Clan", "Explosive Salvage", "Grin", "Kragg", "no blast"],
)
def test_explosion_damages_rigs_within_radius(victim_rig, radius, expected_damage):
    assert get_explosion_damage(victim_rig, radius) == [expected_damage, 0]


@pytest.mark.parametrize(("die_face", "expected_damage"), [(3, 0), (4, 2)])
def test_death_oath_explodes_on_four(die_face, expected_damage):
    assert get_explosion_damage(make_rig(SCORCHED_FACTION, upgrades=["death_oath"]), 6, die_face) == [
        expected_damage,
        0,
    ]


@pytest.mark.parametrize(
    ("victim_rig", "expected_damage"),
    [
        (make_rig(SCORCHED_FACTION, upgrades=["death_oath"]), 3),
        (make_rig("kragg"), 2),
        (make_rig("kragg", upgrades=["death_oath"]), 4),
        (make_rig("grin", upgrades=["explosive_salvage"]), 3),
    ],
)
def test_star_blast_replaces_faction_blast_and_upgrades_stack(victim_rig, expected_damage):
    assert get_explosion_damage(victim_rig, 1, 4)[0] == expected_damage


@pytest.mark.parametrize(
    ("action", "probability"), [("hard left 1/2", Fraction(1, 36)), ("pivot left", Fraction(1, 9))]
)
def test_neural_link_rigging_rerolls_failed_skid_once(action, probability):
    game = make_flat_game(make_rig(upgrades=["neural_link_rigging"]), speed=6)
    assert (
        compute_distribution(game, action, lambda next_game: "spin_out" in get_event_kinds(next_game))[True]
        == probability
    )


@pytest.mark.parametrize(("gap", "target_number"), [(3, 4), (3.01, 3)])
def test_optics_suite_adds_one_beyond_half_range(gap, target_number):
    assert (
        find_target_number(
            make_action_game(make_rig(upgrades=["optics_suite"], **NAIL_SPITTER_MOUNT), make_rig_ahead(gap)),
            FIRE_ACTION,
        )
        == target_number
    )


@pytest.mark.parametrize("dust_overrides", [{"dust_storm": True}, {"tokens": [make_token("dust", 22)]}])
def test_optics_suite_ignores_dust(dust_overrides):
    assert (
        find_target_number(
            make_action_game(
                make_rig(upgrades=["optics_suite"], **NAIL_SPITTER_MOUNT), make_rig_ahead(3), **dust_overrides
            ),
            FIRE_ACTION,
        )
        == 4
    )


@pytest.mark.parametrize(("die_face", "expected_damage"), [(5, 2), (6, 1)])
def test_patchwork_armour_blocks_one_damage_on_six(die_face, expected_damage):
    game = make_action_game(make_rig(mounts=["rust_cannon"]), make_rig_ahead(3, upgrades=["patchwork_armour"]))
    assert get_damage_taken(play_action(game, FIRE_ACTION, 4, die_face)) == [0, expected_damage]


def test_patchwork_armour_applies_to_blasts():
    rigs = (
        make_rig(**NAIL_SPITTER_MOUNT),
        make_rig_ahead(4, SCORCHED_FACTION, health=1),
        make_rig_ahead(7, upgrades=["patchwork_armour"]),
    )
    assert get_damage_taken(play_action(make_action_game(*rigs), FIRE_ACTION, 4, 6)) == [0, 1, 0]


def test_patchwork_armour_does_not_apply_to_hazards_or_self_damage():
    moving_rig = make_rig(x=WALL_CONTACT_X - 5, upgrades=["patchwork_armour", "jury_rigged_booster"])
    game = play_action(
        make_flat_game(moving_rig, tokens=[make_token("spike_strip", WALL_CONTACT_X - 2)]), "boost", 6, 6, 6
    )
    assert get_damage_taken(play_action(game, "straight", 6, 6, 6)) == [3, 0]


def test_patchwork_armour_does_not_apply_to_own_molotovs():
    game = make_action_game(make_rig(mounts=["molotovs"], upgrades=["patchwork_armour"]), make_rig_ahead(1))
    assert get_damage_taken(play_action(game, FIRE_ACTION, 4, 1, 6, 1)) == [1, 1]


def test_booster_is_declared_before_roll_and_damages_after_move():
    game = make_flat_game(make_rig(upgrades=["jury_rigged_booster"]), make_rig_ahead(10, left_offset=3))
    assert get_legal_names(game) == {"roll", "boost"}
    play_action(game, "boost", 2, 3, 4)
    assert (get_speed(game), get_rig_health_values(game)[0]) == (9, 9)
    play_action(game, "straight")
    assert (get_pose(game), get_rig_health_values(game)[0], get_phase(game)) == ((29, 20, "E"), 8, "act")
    assert "boost" not in get_legal_names(make_flat_game(get_rig(game)))


def test_unused_booster_remains_available():
    game = make_flat_game(make_far_rig(), make_rig(upgrades=["jury_rigged_booster"]))
    assert get_legal_names(pass_turn(game)) == {"roll", "boost"}
    assert not get_rig(play_action(game, "roll"), 1)["booster_used"]


def test_sand_skimmer_rigging_ignores_rough_ground():
    game = make_flat_game(make_rig(upgrades=["sand_skimmer_rigging"]), speed=6, tokens=make_hazard_row("rough_ground"))
    assert get_pose(play_action(game, "straight")) == (26, 20, "E")


def test_smoke_chutes_penalize_shots_for_one_round_once():
    game = make_action_game(
        make_rig(upgrades=["smoke_chutes"], health=8), make_rig_ahead(3, ROGUES_FACTION, **NAIL_SPITTER_MOUNT)
    )
    play_action(play_action(game, "smoke"), "pivot left", 6)
    assert find_target_number(game, FIRE_ACTION) == 5
    pass_turn(play_action(game, "end"))
    assert (game.player, get_rig(game)["smoking"]) == (0, False)
    assert "smoke" not in get_legal_names(play_action(game, "pivot left", 6))


def test_head_start_offsets_grid_position():
    rules = {"players": 2, "loadout": [{"faction": ROGUES_FACTION}, {"faction": CHROME_FACTION}]}
    edited_rules = rules | {"factions": {ROGUES_FACTION: {"effects": {"head_start": 1}}}}
    game = rk.Game("race", edited_rules, seed=0)
    assert (get_pose(game, 0)[0], get_pose(game, 1)[0]) == (18, 17)
    assert rk.load_rules("race").upgrades["shortcut_map"].effects == {"head_start": 1}


@pytest.mark.parametrize(
    ("weapon", "action", "expected_damage"),
    [
        ("flame_belcher", "fire mount 0", 2),
        ("dragon_belcher", "fire mount 0", 3),
        ("molotovs", FIRE_ACTION, 2),
        ("nail_spitter", FIRE_ACTION, 1),
    ],
)
def test_fuel_sacrifice_tanks_boost_only_flame_weapons(weapon, action, expected_damage):
    game = make_action_game(make_rig(mounts=[weapon], upgrades=["fuel_sacrifice_tanks"]), make_rig_ahead(3))
    assert get_damage_taken(play_action(game, action, 5, 1)) == [0, expected_damage]


def test_burnproof_overalls_protect_only_crew():
    game = make_action_game(make_rig(mounts=["flame_belcher"]), make_rig_ahead(3, upgrades=["burnproof_overalls"]))
    play_action(game, "fire mount 0", 6, 1)
    assert (get_damage_taken(game), get_event_details(game, "wound")) == ([0, 1], [])


def test_veyra_has_permanent_non_stacking_cover():
    assert (
        find_target_number(make_action_game(make_rig(**NAIL_SPITTER_MOUNT), make_rig_ahead(3, "veyra")), FIRE_ACTION)
        == 5
    )
    assert (
        find_target_number(
            make_action_game(make_rig(**NAIL_SPITTER_MOUNT), make_rig_ahead(3, "veyra", evading=True)), FIRE_ACTION
        )
        == 5
    )


def test_veyra_has_built_in_optics_suite():
    assert (
        find_target_number(
            make_action_game(make_rig("veyra", **NAIL_SPITTER_MOUNT), make_rig_ahead(5), dust_storm=True), FIRE_ACTION
        )
        == 2
    )


@pytest.mark.parametrize(("dice", "expects_spin_out"), [((1, 2), False), ((2, 1), False), ((1, 1), True)])
def test_veyra_cancels_first_failed_skid_per_round(dice, expects_spin_out):
    game = play_action(make_flat_game(make_rig("veyra"), speed=6), "drift left", *dice)
    assert ("spin_out" in get_event_kinds(game)) == expects_spin_out


@pytest.mark.parametrize(("die_face", "expected_health"), [(3, 1), (4, 2)])
def test_grin_field_repair_succeeds_on_four_and_uses_action(die_face, expected_health):
    game = play_action(make_action_game(make_rig("grin", health=1)), "field repair", die_face)
    assert (get_rig_health_values(game)[0], game.player) == (expected_health, 1)
    assert "field repair" not in get_legal_names(make_action_game(make_rig("grin"))) | get_legal_names(
        make_action_game(make_rig(GOBLINS_FACTION, health=1))
    )


def test_ashara_ignores_two_extra_hazards_per_race():
    game = play_action(
        make_flat_game(make_rig("ashara"), speed=9, tokens=make_hazard_row(*["spike_strip"] * 4)), "straight"
    )
    assert [item["ignored"] for item in get_event_details(game, "hazard")] == [True, True, True, False]
    later_game = make_flat_game(
        make_rig("ashara", hazards_ignored=2), speed=9, tokens=make_hazard_row(*["spike_strip"] * 2)
    )
    assert get_damage_taken(play_action(later_game, "straight")) == [1, 0]


@pytest.mark.parametrize(("die_face", "heading"), [(3, "N"), (4, "E")])
def test_ashara_overtake_causes_spin_out_on_three_or_less(die_face, heading):
    game = play_action(
        make_oval_game(make_rig("ashara", 19, 2), make_rig(x=22, y=5.5), speed=6), "straight", die_face, 5
    )
    assert get_pose(game, 1) == (22, 5.5, heading)


@pytest.mark.parametrize(
    ("moving_rig", "other_rig"),
    [
        (make_rig("ashara", 19, 2), make_rig(x=22, y=5.51)),
        (make_rig("ashara", 19, 2), make_rig(x=25.5, y=4)),
        (make_rig("ashara", 26, 2, "W"), make_rig(x=22, y=4)),
        (make_rig(ROGUES_FACTION, 19, 2), make_rig(x=22, y=4)),
    ],
    ids=["too wide", "still behind", "the wrong way", "no star"],
)
def test_overtake_requires_star_proximity_and_passing(moving_rig, other_rig):
    assert "overtake" not in get_event_kinds(play_action(make_oval_game(moving_rig, other_rig, speed=6), "straight"))


@pytest.mark.parametrize(("heading", "is_overtaken"), [("E", True), ("W", False)])
def test_arena_overtake_uses_target_heading(heading, is_overtaken):
    game = play_action(
        make_flat_game(make_rig("ashara"), make_rig_ahead(1, left_offset=2, heading=heading), speed=6), "straight"
    )
    assert ("overtake" in get_event_kinds(game)) == is_overtaken


@pytest.mark.parametrize(
    ("moving_rig", "target_faction", "die_face", "expected_damage"),
    [
        ("kragg", "plain", 4, [0, 2]),
        ("kragg", "plain", 3, [0, 1]),
        ("plain", "kragg", 4, [1, 1]),
        ("plain", "kragg", 3, [1, 0]),
    ],
)
def test_kragg_burns_other_rig_in_any_ram(moving_rig, target_faction, die_face, expected_damage):
    moving_rig = make_rig(moving_rig, upgrades=["fuel_sacrifice_tanks"])
    game = play_action(make_flat_game(moving_rig, make_rig_ahead(2, target_faction), speed=3), "straight")
    assert get_damage_taken(play_action(game, "ram", die_face, 1)) == expected_damage


def test_kragg_burns_melee_attacker():
    game = make_action_game(make_rig(crew=make_crew(driver={"blade": "laser_cutter"})), make_rig_ahead(1, "kragg"))
    assert get_damage_taken(play_action(game, "driver strikes rival 0", 1, 1)) == [1, 0]


@pytest.mark.parametrize(("upgrades", "expected_health"), [([], 1), (["burnproof_overalls"], 2)])
def test_kragg_burns_boarder(upgrades, expected_health):
    game = make_action_game(make_rig(crew=FULL_CREW, upgrades=upgrades), make_rig_ahead(1, "kragg"))
    assert get_member(play_action(game, "board rival 0", 4, 2, 2), 0, "passenger")["health"] == expected_health


@pytest.mark.parametrize("is_inherited", [True, False])
def test_stars_inherit_controls_faction_effect(is_inherited):
    game = play_action(make_flat_game(make_rig("veyra"), rules={"stars_inherit": is_inherited}), "roll")
    assert ("reroll" in get_legal_names(game)) == is_inherited


def test_eliminated_star_removes_effects_but_not_stats():
    veyra_rig = make_rig_ahead(2, "veyra", crew=make_crew("gunner", driver={"health": 1}))
    game = play_action(
        make_action_game(make_rig(**NAIL_SPITTER_MOUNT), veyra_rig), "gunner shoots driver of rival 0", 6, 4, 1
    )
    assert get_event_details(game, "roll")[0]["speed"] == 3
    assert find_target_number(make_action_game(get_rig(game, 0), get_rig(game, 1)), FIRE_ACTION) == 4
