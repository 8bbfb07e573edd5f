"""Purchases between games, and the state that carries over into the next game."""

from itertools import combinations

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_env.burnt_earth.campaign.action_names import WEAPON_SLOT_NAMES
from tests.raskoll_env.burnt_earth.campaign.builders import (
    FACTIONS,
    OUT_OF_ACTION_FIELDS,
    finish_race,
    get_crew,
    get_garage,
    get_legal_names,
    get_stage,
    iterate_steps,
    leave_shop,
    make_member,
    make_race_end_game,
    make_shop_game,
    reload_with_position,
)

ASHARA_GARAGE = {"star": "sister_ashara"}
PIKE_GARAGE = {"faction": "scorched_earth_clan", "crew": [make_member("driver", blade="molten_pike")]}
PIT_ZONE_LOCATION = {"at": [10, 1.75], "sector": 4, "lap": -1}


def get_rig(game, seat=0):
    return game.position()["race"]["rigs"][seat]


def test_shop_offers_only_own_faction_armoury():
    offered_actions = get_legal_names(make_shop_game(scrap=9))
    assert {"buy smoke_chutes", "buy javelin_launcher", "buy sister_ashara"} <= offered_actions
    assert not {"buy optics_suite", "buy pulse_lance", "buy veyra_the_veil"} & offered_actions


@pytest.mark.parametrize(
    ("action", "illegal_garage", "legal_garage"),
    [
        ("buy rifle", {"scrap": 1}, {"scrap": 2}),
        ("buy sister_ashara", {"scrap": 4}, {"scrap": 5}),
        ("buy harpoon_gun", {}, {"chassis": "truck"}),
        ("buy nail_spitter", {"mounts": ["molotovs"] * 2}, {"mounts": ["molotovs"]}),
        ("buy smoke_chutes", {"upgrades": ["smoke_chutes"]}, {}),
        ("hire passenger", {"crew": [make_member("driver"), make_member("passenger")]}, {}),
        ("buy rifle", {"crew": [make_member("driver", gun="shotgun")]}, {"crew": [make_member("driver")]}),
        (
            "buy sister_ashara",
            {"chassis": "truck", "mounts": ["harpoon_gun"]},
            {"chassis": "truck"},
        ),
    ],
)
def test_purchase_requires_its_precondition(action, illegal_garage, legal_garage):
    assert action not in get_legal_names(make_shop_game(**{"scrap": 9, **illegal_garage}))
    assert action in get_legal_names(make_shop_game(**{"scrap": 9, **legal_garage}))


def test_knocked_out_member_blocks_hiring_for_role():
    game = make_shop_game(scrap=9, crew=[make_member("driver"), make_member("gunner", knocked_out=True)])
    assert "hire gunner" not in get_legal_names(game)


def test_discard_frees_mount_without_refund():
    game = make_shop_game(scrap=1, mounts=["molotovs", "molotovs"])
    game.step("discard mount 0")
    assert get_garage(game)["scrap"] == 1
    game.step("buy nail_spitter")
    assert get_garage(game)["mounts"] == ["nail_spitter", "molotovs"]


def test_discarding_gun_restores_sidearm():
    game = make_shop_game(crew=[make_member("driver", gun="rifle", blade="whip_chain")])
    game.step("discard driver gun")
    game.step("discard driver blade")
    assert (get_crew(game)["driver"]["gun"], get_crew(game)["driver"]["blade"]) == ("pistol", None)


def test_weapon_slot_allows_one_discard_per_visit():
    game = make_shop_game("salvage", crew=[make_member("driver", gun="thrown_junk")])
    game.step("discard driver gun")
    game.step("buy thrown_junk")
    assert game.player == 1
    assert "discard driver gun" in get_legal_names(leave_shop(game))


def test_seat_without_purchase_or_discard_is_skipped():
    game = make_shop_game("salvage", {"weapons.thrown_junk.cost": 1}, rivals=({}, {"scrap": 1}))
    game.step("done")
    assert game.player == 2


def test_first_shopper_rotates_after_each_game():
    game = finish_race(make_shop_game(position={"first_shopper": 1}))
    seat_order = []
    while get_stage(game) != "race":
        seat_order.append(game.player)
        game.step("done")
    assert seat_order == [2, 0, 1] * 2


def test_star_driver_replaces_driver_and_chassis_and_keeps_weapons():
    veteran_member = make_member("driver", xp=4, gun="rifle", knocked_out=True, stats={"aim": 6})
    game = make_shop_game(scrap=6, chassis="truck", crew=[veteran_member])
    game.step("buy sister_ashara")
    driver = get_crew(game)["driver"]
    assert (get_garage(game)["scrap"], get_garage(game)["chassis"]) == (1, "light_racer")
    assert (driver["xp"], driver["stats"]["aim"], driver["gun"]) == (0, 4, "rifle")
    assert get_rig(leave_shop(game))["starred"]


def test_surviving_star_driver_is_kept():
    assert get_garage(finish_race(make_shop_game(**ASHARA_GARAGE)))["star"] == "sister_ashara"


@pytest.mark.parametrize(
    "race_outcome",
    [
        {"driver": OUT_OF_ACTION_FIELDS},
        {"wrecks": {0: 1}},
        {"driver": {"status": "adrift"}, "changes": {"wrecked": True}},
    ],
)
def test_fallen_or_wrecked_star_driver_is_permanently_lost(race_outcome):
    game = finish_race(
        make_shop_game(scrap=9, **ASHARA_GARAGE, position={"first_shopper": 2}), winner=1, **race_outcome
    )
    driver = get_crew(game)["driver"]
    assert (get_garage(game)["star"], driver["status"], driver["xp"]) == (None, "fit", 0)
    assert game.position()["stars_lost"] == ["desert_rogues"]
    assert game.player == 0
    assert "buy sister_ashara" not in get_legal_names(game)


def test_star_driver_is_unique_per_faction():
    game = make_shop_game(scrap=5, rivals=({"faction": "desert_rogues", "scrap": 5}, {}))
    game.step("buy sister_ashara")
    game.step("done")
    assert game.player == 1
    assert "buy sister_ashara" not in get_legal_names(game)


@pytest.mark.parametrize(("played_count", "game_name"), [(1, "race"), (3, "skirmish")])
def test_garage_is_copied_into_each_game(played_count, game_name):
    veteran_member = make_member("driver", gun="rifle", rerolls=2, stats={"health": 1, "move": 9})
    start_game = make_shop_game(played_count=played_count, scrap=4, upgrades=["smoke_chutes"], crew=[veteran_member])
    stored_garage, position = get_garage(start_game), leave_shop(start_game).position()[game_name]
    side_position = position["rigs" if game_name == "race" else "crews"][0]
    (driver,) = side_position.get("crew") or side_position["characters"]
    assert (side_position["scrap"], side_position.get("build", side_position)["upgrades"]) == (4, ["smoke_chutes"])
    for key in ("gun", "rerolls", "stats", "health"):
        assert driver[key] == stored_garage["crew"][0][key]


def test_health_ammunition_and_rerolls_reset_between_games():
    start_game = make_shop_game(mounts=["molotovs"], crew=[make_member("driver", rerolls=1)])
    race_outcome = {"changes": {"health": 1, "spent": [0]}, "driver": {"health": 1, "rerolls": 0}}
    next_rig = get_rig(leave_shop(leave_shop(finish_race(start_game, **race_outcome))))
    assert (next_rig["health"], next_rig["spent"], next_rig["mounts"][0]) == (3, [], "molotovs")
    assert (next_rig["crew"][0]["health"], next_rig["crew"][0]["rerolls"]) == (2, 1)


def test_destroyed_rig_is_restored_for_next_game():
    game = finish_race(make_shop_game(upgrades=["smoke_chutes"]), winner=1, wrecks={0: 1})
    next_rig = get_rig(leave_shop(leave_shop(game, [6, 6])))
    assert (next_rig["fate"], next_rig["health"], next_rig["upgrades"]) == ("running", 3, ["smoke_chutes"])


def test_used_molten_pike_is_removed():
    position = make_race_end_game(make_shop_game(**PIKE_GARAGE), winner=1).position()
    position["race"]["turn"] |= {"travelled": 4, "start": [16, 2]}
    position["race"]["rigs"][1]["at"] = [22, 2]
    game = reload_with_position(make_shop_game(), position)
    game.step("driver strikes rival 0", dice=[1])
    assert (get_stage(game), get_crew(game)["driver"]["blade"]) == ("salvage", None)


def test_unused_molten_pike_is_kept():
    assert get_crew(finish_race(make_shop_game(**PIKE_GARAGE)))["driver"]["blade"] == "molten_pike"


@pytest.mark.parametrize(
    ("gunner_state", "member_status", "xp", "blade"),
    [
        (OUT_OF_ACTION_FIELDS, "out_of_action", 0, "whip_chain"),
        (OUT_OF_ACTION_FIELDS | {"blade": None}, "out_of_action", 0, None),
        ({"status": "adrift"}, "fit", 1, "whip_chain"),
    ],
)
def test_pit_zone_recruit_lasts_one_game(gunner_state, member_status, xp, blade):
    members = [make_member("driver"), make_member("gunner", gun="rifle", blade="whip_chain")]
    game = make_race_end_game(
        make_shop_game(scrap=1, crew=members), winner=1, changes=PIT_ZONE_LOCATION, gunner=gunner_state
    )
    game.step("recruit gunner")
    gunner = get_crew(game)["gunner"]
    assert (gunner["status"], gunner["xp"], gunner["blade"]) == (member_status, xp, blade)
    assert (gunner["gun"], get_garage(game)["scrap"]) == ("rifle", 2)


def test_shortcut_map_advances_start_by_one_inch():
    game = make_shop_game(scrap=1)
    game.step("buy shortcut_map")
    leave_shop(game)
    assert [get_rig(game, seat)["at"][0] for seat in range(3)] == [18, 17, 17]


def test_skirmish_casualties_are_recorded_without_points():
    rules = {"players": 2, "schedule": ["skirmish", "race"], "loadout": "stock"}
    downed_counts = [0, 0]
    for _, game in iterate_steps(rules, seed=1):
        for event in game.events:
            if event.kind == "out_of_action" and event.details["by"] is not None:
                downed_counts[event.details["by"]] += 1
        if get_stage(game) == "salvage":
            break
    garages = game.position()["garages"]
    assert [sum(crew_member["downed"]) for crew_member in garages] == downed_counts != [0, 0]
    assert [crew_member["points"] for crew_member in garages] == [3 * crew_member["wins"] for crew_member in garages]


@pytest.mark.parametrize("seed", range(4))
def test_scrap_balance_matches_event_history(seed):
    """The expected Scrap is computed only from the rules' prices and the games' events."""
    agents = ("scripted", "scripted", "scripted", "random")
    rules, expected_scrap = rk.load_rules("campaign"), [6] * 4
    prices = {name: row.cost for name, row in (rules.weapons | rules.upgrades | rules.stars).items()}
    for _, game in iterate_steps(None, seed, agents):
        for event in game.events:
            event_details = event.details
            seat = event_details.get("seat")
            match event.kind:
                case "purchase":
                    expected_scrap[seat] -= prices.get(event_details["ware"], 1)
                case "recruit":
                    expected_scrap[seat] -= 1
                case "salvage":
                    expected_scrap[seat] += event_details["scrap"]
                case "stunt":
                    expected_scrap[seat] += event_details["landing"] > 0
                case "event_card":
                    expected_scrap[seat] += event_details["omen"] == "windfall"
                case "game_result":
                    expected_scrap = [
                        scrap + 2 + (index == event_details["winner"]) for index, scrap in enumerate(expected_scrap)
                    ]
        if any(event.kind in ("purchase", "income") for event in game.events):
            assert [crew_member["scrap"] for crew_member in game.position()["garages"]] == expected_scrap
    assert game.done


def test_hijacked_rig_and_crews_return_to_original_garages():
    members = [make_member("driver"), make_member("gunner"), make_member("passenger")]
    position = make_race_end_game(make_shop_game(crew=members, mounts=["nail_spitter"]), winner=2).position()
    own_rig, rival_rig = position["race"]["rigs"][:2]
    for crew_member in rival_rig["crew"]:
        crew_member.update(OUT_OF_ACTION_FIELDS)
    rival_rig.update(fate="out_of_control", at_wheel=None)
    own_rig["crew"][2]["status"], own_rig["boarded"] = "boarding", 1
    position["race"].update(phase="hijack", turn={"acted": True})
    game = reload_with_position(make_shop_game(), position)
    game.step("switch")
    assert [get_garage(game, seat)["faction"] for seat in range(3)] == list(FACTIONS)
    assert get_garage(game)["mounts"][0] == "nail_spitter"
    assert [(crew_member["status"], crew_member["xp"]) for crew_member in get_crew(game).values()] == [("fit", 1)] * 3
    assert {crew_member["status"] for crew_member in get_crew(game, 1).values()} == {"out_of_action"}


def test_observation_distinguishes_emptied_weapon_slots():
    slot_sets = [
        list(weapon_slots)
        for item_count in (0, 1, 2, 8)
        for weapon_slots in combinations(WEAPON_SLOT_NAMES, item_count)
    ]
    games = [make_shop_game("salvage", position={"emptied": weapon_slots}) for weapon_slots in slot_sets]
    layout = games[0].ruleset.layout
    for seat in (0, 1):
        observations = np.array([game.observe(seat) for game in games])
        assert len(np.unique(observations, axis=0)) == len(slot_sets)
        assert ((layout.low <= observations) & (observations <= layout.high)).all()


def test_identical_observations_have_identical_action_masks():
    batch, mask_by_observation = rk.Batch("campaign", 64, seed=0), {}
    for _ in range(600):
        for observation, mask in zip(batch.obs, batch.mask, strict=True):
            assert mask_by_observation.setdefault(hash(observation.tobytes()), mask.tobytes()) == mask.tobytes()
        batch.step(batch.sample())
