"""Loadouts, the shop, and what a rules file may add."""

import pytest
import tomlkit

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import (
    CHROME_FACTION,
    FLAT_TRACK,
    GOBLINS_FACTION,
    ROGUES_FACTION,
    SCORCHED_FACTION,
    find_target_number,
    get_damage_taken,
    get_legal_names,
    get_member,
    get_phase,
    get_pose,
    get_rig,
    make_action_game,
    make_flat_game,
    make_rig,
    make_rig_ahead,
    make_token,
    play_action,
)

ITEMS_BY_COST = {
    0: "thrown_junk pistol death_oath",
    1: "nail_spitter molotovs oil_spewer boom_barrels javelin_launcher whip_chain"
    " neural_link_rigging reflex_boosters patchwork_armour jury_rigged_booster explosive_salvage"
    " smoke_chutes shortcut_map burnproof_overalls",
    2: "buzzsaw_blades harpoon_gun ramspike rifle shotgun pulse_lance laser_cutter scrapshot_cannon"
    " boom_wrench molten_pike optics_suite sand_skimmer_rigging fuel_sacrifice_tanks",
    3: "scrap_mortar rust_cannon flame_belcher dragon_belcher grin_kettlepunk",
    4: "kragg_the_cinderking",
    5: "veyra_the_veil sister_ashara",
}
COMMON_WEAPONS = "rifle shotgun thrown_junk"
CHASSIS_WEAPONS = {
    "light_racer": "nail_spitter molotovs buzzsaw_blades",
    "truck": "harpoon_gun rust_cannon scrap_mortar",
    "heavy_rig": "ramspike oil_spewer boom_barrels flame_belcher",
}
FACTION_ARMORIES = {
    CHROME_FACTION: "neural_link_rigging optics_suite reflex_boosters pulse_lance laser_cutter veyra_the_veil",
    GOBLINS_FACTION: (
        "patchwork_armour jury_rigged_booster explosive_salvage scrapshot_cannon boom_wrench grin_kettlepunk"
    ),
    ROGUES_FACTION: "sand_skimmer_rigging smoke_chutes javelin_launcher whip_chain sister_ashara",
    SCORCHED_FACTION: (
        "fuel_sacrifice_tanks burnproof_overalls death_oath dragon_belcher molten_pike kragg_the_cinderking"
    ),
}


def get_initial_rigs(loadout, seed=0, **rules):
    return rk.Game("race", {"loadout": loadout} | rules, seed).position()["rigs"]


def get_build(rig):
    guns = tuple((member["role"], member["gun"], member["blade"]) for member in rig["crew"])
    return rig["faction"], rig["chassis"], rig["star"], (*rig["mounts"], *rig["upgrades"]), guns


def make_shop_game(*actions):
    game = rk.Game("race", {"loadout": "shop", "players": 2}, seed=0)
    for action in actions:
        game.step(action)
    return game


def test_catalogue_costs_match_rulebook():
    rules = rk.load_rules("race")
    rows = rules.weapons | rules.upgrades | rules.stars
    prices = {name: cost for cost, names in ITEMS_BY_COST.items() for name in names.split()}
    assert {name: row.cost for name, row in rows.items()} == prices


def test_stock_loadout_shuffles_four_factions():
    lineups = [tuple(map(get_build, get_initial_rigs("stock", seed))) for seed in range(8)]
    assert all({build[0] for build in lineup} == set(FACTION_ARMORIES) for lineup in lineups)
    assert len({frozenset(lineup) for lineup in lineups}) == 1 < len(set(lineups))


def test_stock_loadout_assigns_each_faction_twice_to_eight_seats():
    factions = [rig["faction"] for rig in get_initial_rigs("stock", players=8)]
    assert sorted(factions) == sorted([*FACTION_ARMORIES] * 2)


def test_stock_loadout_buys_every_listed_item():
    for rig in get_initial_rigs("stock"):
        crew_weapons = (member[key] for member in rig["crew"] for key in ("role", "gun", "blade"))
        owned_items = {*rig["mounts"], *rig["upgrades"], *crew_weapons}
        assert owned_items >= set(rk.load_rules("race").factions[rig["faction"]].stock)


@pytest.mark.parametrize("loadout", ["mirror", "mirror_armed"])
def test_mirror_loadout_assigns_one_random_faction_to_all_seats(loadout):
    lineups = [set(map(get_build, get_initial_rigs(loadout, seed))) for seed in range(20)]
    assert all(len(lineup) == 1 for lineup in lineups)
    builds = set.union(*lineups)
    assert {build[0] for build in builds} == set(FACTION_ARMORIES)
    for _, _, star, equipment, guns in builds:
        is_armed = loadout == "mirror_armed"
        assert (star, any(equipment), any(gun for _, gun, _ in guns)) == (None, is_armed, is_armed)


@pytest.mark.parametrize("seed", range(4))
def test_random_loadout_round_trips_as_listed_builds(seed):
    random_rigs = get_initial_rigs("random", seed, players=8)
    listed_builds = [
        {key: rig[key] for key in ("faction", "chassis", "star", "upgrades")}
        | {"weapons": [name for name in rig["mounts"] if name]}
        | {
            "crew": [
                {"role": member["role"], "weapons": [*filter(None, (member["gun"], member["blade"]))]}
                for member in rig["crew"]
            ]
        }
        for rig in random_rigs
    ]
    for listed_rig, rig in zip(get_initial_rigs(listed_builds), random_rigs, strict=True):
        assert (get_build(listed_rig), listed_rig["scrap"]) == (get_build(rig), rig["scrap"])


def test_listed_builds_set_player_count_and_keep_unspent_scrap():
    truck_build = {"faction": ROGUES_FACTION, "chassis": "truck", "weapons": ["harpoon_gun", "rifle"]}
    game = rk.Game("race", {"loadout": [truck_build | {"crew": ["passenger"]}, {"faction": CHROME_FACTION}]}, 0)
    assert game.num_players == 2
    assert (get_rig(game)["mounts"], get_rig(game)["scrap"]) == (["harpoon_gun", None], 1)
    assert [member["gun"] for member in get_rig(game)["crew"]] == ["pistol", "rifle", "pistol"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            {"chassis": "truck", "weapons": ["nail_spitter"]},
            "fits a light_racer chassis, not a truck",
        ),
        ({"weapons": ["pulse_lance"]}, "pulse_lance: it belongs to another faction's armoury"),
        ({"upgrades": ["death_oath"]}, "death_oath: it belongs to another faction's armoury"),
        ({"star": "grin_kettlepunk"}, "grin_kettlepunk: it belongs to another faction"),
        ({"weapons": ["rust_cannon", "scrap_mortar", "rifle"]}, "8 Scrap, over the budget of 6"),
        ({"weapons": ["javelin_launcher"] * 3}, "only 2 mounts"),
        ({"upgrades": ["smoke_chutes"] * 2}, "has it already"),
        ({"upgrades": ["shortcut_map"]}, "only a campaign sells it"),
        ({"weapons": ["whip_chain"] * 3}, "only one gun and one melee weapon"),
        ({"crew": ["passenger"] * 2}, "names a role twice"),
        ({"crew": [{"role": "gunner", "weapons": ["harpoon_gun"]}]}, "cannot carry it"),
        (
            {"star": "sister_ashara", "chassis": "truck"},
            "drives a light_racer chassis, not a truck",
        ),
        ({"weapons": ["harpon_gun"]}, "harpon_gun.*harpoon_gun"),
    ],
)
def test_illegal_build_raises_with_reason(build, message):
    with pytest.raises(ValueError, match=f"loadout.1 is an illegal build: .*{message}"):
        rk.load_rules("race", {"loadout": [{"faction": CHROME_FACTION}, {"faction": ROGUES_FACTION} | build]})


def test_star_driver_is_limited_to_one_seat():
    with pytest.raises(ValueError, match="only one Star Driver at a time"):
        rk.load_rules("race", {"loadout": [{"faction": ROGUES_FACTION, "star": "sister_ashara"}] * 2})
    game = make_shop_game(f"join {GOBLINS_FACTION}", "chassis truck", "buy grin_kettlepunk", "done")
    play_action(play_action(game, f"join {GOBLINS_FACTION}"), "chassis truck")
    assert "buy grin_kettlepunk" not in get_legal_names(game)


@pytest.mark.parametrize("chassis", CHASSIS_WEAPONS)
@pytest.mark.parametrize("faction", FACTION_ARMORIES)
def test_shop_offers_chassis_weapons_and_faction_armoury(faction, chassis):
    item_names = f"{COMMON_WEAPONS} {CHASSIS_WEAPONS[chassis]} {FACTION_ARMORIES[faction]}".split()
    offered_actions = {"done", "hire passenger", *(f"buy {name}" for name in item_names)}
    assert get_legal_names(make_shop_game(f"join {faction}", f"chassis {chassis}")) == offered_actions


def test_shop_requests_carrier_and_enforces_budget():
    game = make_shop_game(f"join {CHROME_FACTION}", "chassis truck", "buy rust_cannon", "buy rifle")
    assert get_legal_names(game) == {"give driver", "give gunner"}
    play_action(game, "give driver")
    assert (get_member(game, 0, "driver")["gun"], get_rig(game)["scrap"]) == ("rifle", 1)
    assert "buy optics_suite" not in get_legal_names(game)
    assert "buy neural_link_rigging" in get_legal_names(game)


def test_buying_star_driver_replaces_chassis():
    game = make_shop_game(f"join {SCORCHED_FACTION}", "chassis truck", "buy kragg_the_cinderking")
    assert (get_rig(game)["chassis"], get_rig(game)["health"]) == ("heavy_rig", 5)
    armed_game = make_shop_game(f"join {SCORCHED_FACTION}", "chassis truck", "buy harpoon_gun")
    assert "buy kragg_the_cinderking" not in get_legal_names(armed_game)


def test_closing_last_shop_deals_cards_and_starts_race():
    game = make_shop_game(*[f"join {ROGUES_FACTION}", "chassis truck", "done"] * 2)
    assert (get_phase(game), game.position()["round"], len(get_rig(game)["hand"])) == ("move", 1, 2)
    assert get_rig(game)["scrap"] == 6


def test_disabled_rows_are_excluded_from_loadouts():
    disabled_rows = {f"factions.{CHROME_FACTION}.enabled": False, "weapons.harpoon_gun.enabled": False}
    lineup = get_initial_rigs("stock", players=8, **disabled_rows)
    assert CHROME_FACTION not in {rig["faction"] for rig in lineup}
    assert not any("harpoon_gun" in rig["mounts"] for rig in lineup)


CUSTOM_ROWS = {
    "factions": {"salt_kings": {"health": 6, "move_dice": 2, "effects": {"ignore_rough": 1}}},
    "weapons": {
        "net_gun": {"range": 9, "hits_on": 3, "damage": 2, "drag": 2, "cost": 1}
        | {"traits": ["one_use"], "faction": "salt_kings"}
    },
    "stars": {
        "old_marlo": {"faction": "salt_kings", "cost": 3, "health": 7, "to_hit": 3} | {"effects": {"field_repair": 2}}
    },
}


def test_custom_rows_define_faction_weapon_and_star_behavior():
    marlo_rig = make_rig("salt_kings", star="old_marlo", mounts=["net_gun"], health=4)
    game = make_action_game(marlo_rig, make_rig_ahead(9, CHROME_FACTION), rules=CUSTOM_ROWS)
    assert find_target_number(game, "fire mount 0 at rival 0") == 2
    assert get_rig(play_action(game.copy(), "field repair", 4))["health"] == 6
    play_action(game, "fire mount 0 at rival 0", 2)
    assert (get_damage_taken(game), get_pose(game, 1)[0], get_rig(game)["spent"]) == ([0, 2], 28.5, [0])
    rough_tokens = [make_token("rough_ground", 23)]
    game = make_flat_game(
        make_rig("salt_kings"), make_rig_ahead(15, CHROME_FACTION), rules=CUSTOM_ROWS, tokens=rough_tokens
    )
    assert get_pose(play_action(play_action(game, "roll", 3, 4), "straight")) == (27, 20, "E")


def test_custom_rows_are_purchasable_and_preserve_space_shapes():
    game, default_game = rk.Game("race", CUSTOM_ROWS | {"loadout": "shop"}), rk.Game("race")
    play_action(play_action(game, "join salt_kings"), "chassis truck")
    assert get_legal_names(game) >= {"buy net_gun", "buy old_marlo"}
    assert game.observe().shape == default_game.observe().shape
    assert game.action_mask().shape == default_game.action_mask().shape


def test_track_file_resolves_relative_to_rules_file_and_is_embedded(tmp_path):
    (directory := tmp_path / "club" / "tracks").mkdir(parents=True)
    (directory / "flats.toml").write_text(tomlkit.dumps(FLAT_TRACK))
    (rules := directory.parent / "house.toml").write_text('mode = "last_rig"\ntrack = "tracks/flats.toml"')
    rk.Game("race", rules, seed=0).save(tmp_path / "game.json")
    (directory / "flats.toml").unlink()
    assert rk.Game.load(tmp_path / "game.json").position()["track"]["width"] == 60
    with pytest.raises((ValueError, OSError), match=r"flats\.toml"):
        rk.load_rules("race", rules)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"track": "arena"}, "no gates"),
        ({"track": "ovel"}, "ovel.*oval"),
        ({"players": 9}, "players"),
        ({"players": 3, "loadout": [{"faction": CHROME_FACTION}] * 2}, "2 builds for 3 players"),
        ({"scenario": "ambush_kragg", "mode": "race"}, "played in last_rig, not race"),
        ({"factions.chrome_lords.effects.flight": 1}, "flight"),
        ({"weapons.net_gun": {"cost": 1}}, "needs a range"),
        ({"weapons.ramspike.traits": ["one_use"]}, "ramspike.*'ram' cannot have 'one_use'"),
        ({"weapons.boom_barrels.traits": ["flame"]}, "'barrel' cannot have 'flame'"),
        ({"weapons.rust_cannon.traits": ["takes_head_on"]}, "'shot' cannot have 'takes_head_on'"),
        ({"weapons.oil_spewer.drag": 1}, "'oil' cannot have 'drag'"),
        ({"weapons.whip_chain.close_range": 1}, "'melee' cannot have 'close_range'"),
        ({"weapons.rifle.blast": 1}, "'crew_gun' cannot have 'blast'"),
    ],
)
def test_invalid_rules_raise_with_reason(rules, message):
    with pytest.raises(ValueError, match=message):
        rk.load_rules("race", rules)
