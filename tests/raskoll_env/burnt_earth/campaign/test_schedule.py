"""The schedule, the loadouts, autoplay, observations and saved campaigns."""

import json
from collections import Counter
from importlib.resources import files

import numpy as np
import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.campaign.builders import (
    OUT_OF_ACTION_FIELDS,
    RULE_OVERRIDES,
    get_garage,
    get_legal_names,
    get_stage,
    iterate_steps,
    leave_shop,
    list_event_kinds,
    make_member,
    make_race_end_game,
    make_shop_game,
    reload_with_position,
)

SHORT_RULES = {"schedule": ["race", "skirmish", "last_rig"], "max_rounds": 4}


def get_features(game, seat=None):
    names = (feature.name for feature in game.ruleset.layout.features)
    return dict(zip(names, game.observe(seat).tolist(), strict=True))


def test_default_schedule_has_each_mode_twice():
    modes = [schedule_entry.mode for schedule_entry in rk.load_rules("campaign").schedule]
    assert modes == ["race", "last_rig", "skirmish", "laps"] * 2


def test_schedule_entry_sets_track_laps_and_rounds():
    schedule_entry = {"mode": "Laps", "track": "dogleg", "laps": 2, "max_rounds": 7}
    game = leave_shop(make_shop_game(rules={"schedule": ["race", schedule_entry, "race"], "max_rounds": 3}))
    standalone_track = rk.Game("race", {"track": "dogleg"}).position()["track"]
    assert game.position()["race"]["track"] == standalone_track
    features = get_features(game)
    assert (features["game[0].laps"], features["game[0].laps_to_win"], features["game[0].rounds"]) == (1, 2, 7)
    assert (features["game[1].race"], features["game[1].rounds"], features["game[2].rounds"]) == (1, 3, 0)
    assert (features["race.laps_left"], features["race.rounds_left"]) == (2, 6)


def test_schedule_track_path_is_relative_to_rules_file(tmp_path):
    track = files("raskoll_env.burnt_earth.tracks").joinpath("dogleg.toml").read_text("utf-8")
    (tmp_path / "mine.toml").write_text(track)
    (tmp_path / "rules.toml").write_text('schedule = ["race", {mode = "race", track = "mine.toml"}]')
    rules = rk.load_rules("campaign", tmp_path / "rules.toml")
    assert rules.tracks[rules.schedule[1].track] == rules.tracks["dogleg"]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"schedule": []}, "from 1 to 16"),
        ({"schedule": ["race"] * 17}, "lists 17 games"),
        ({"schedule": "race"}, "expected a list"),
        ({"schedule": ["race", "rally"]}, "schedule.1.mode"),
        ({"schedule": [{"mode": "race", "lap": 2}]}, "did you mean 'laps'"),
        ({"schedule": [{"mode": "race", "laps": 0}]}, "from 1 to 20"),
        ({"schedule": [{"mode": "race", "track": "ovel"}]}, "schedule.0.*did you mean 'oval'"),
        ({"schedule": [{"mode": "race", "track": "arena"}]}, "schedule.0.*no gates"),
        ({"schedule": [{"mode": "skirmish", "laps": 2}]}, "a skirmish has no laps"),
        ({"schedule": [{"mode": "skirmish", "max_rounds": 31}]}, "at most 30"),
        ({"players": 5}, "players"),
        ({"crippled_up_to": 1}, "must not fall"),
        ({"loadout": [{"faction": "chrome_lords"}]}, "1 builds for 2 players"),
        ({"loadout": [{"faction": "chrome_lords", "upgrades": ["shortcut_map"]}] * 2}, "armoury"),
    ],
)
def test_invalid_rules_error_names_key(rules, message):
    with pytest.raises(ValueError, match=message):
        rk.load_rules("campaign", rules)


def test_default_loadout_deals_factions_and_opens_shop():
    games = [rk.Game("campaign", seed=seed) for seed in range(24)]
    deals = [[schedule_entry["faction"] for schedule_entry in game.position()["garages"]] for game in games]
    assert all(len(set(deal)) == 4 for deal in deals)
    assert len({deal[0] for deal in deals}) == len({game.player for game in games}) == 4
    assert get_legal_names(games[0]) == {"chassis light_racer", "chassis truck", "chassis heavy_rig"}


def test_shop_loadout_offers_faction_choice():
    assert "join chrome_lords" in get_legal_names(rk.Game("campaign", {"loadout": "shop"}))


def test_listed_builds_skip_initial_shop():
    rogue_garage = {"faction": "desert_rogues", "upgrades": ["shortcut_map"], "star": "sister_ashara"}
    game = rk.Game("campaign", {"loadout": [rogue_garage, {"faction": "chrome_lords"}]})
    assert (game.num_players, get_stage(game)) == (2, "race")
    assert [get_garage(game, seat)["scrap"] for seat in range(2)] == [0, 6]
    assert game.position()["race"]["rigs"][0]["starred"]


def test_mirror_loadout_sells_no_weapons():
    assert get_legal_names(make_shop_game(rules={"loadout": "mirror"}, scrap=2)) == {
        "buy sand_skimmer_rigging",
        "buy smoke_chutes",
        "buy shortcut_map",
        "hire passenger",
        "done",
    }


def test_action_names_are_unique():
    names = rk.Game("campaign").ruleset.action_names
    assert len(set(names)) == len(names) <= 256
    assert {"end", "end on foot", "salvage", "salvage on foot"} <= set(names)


@pytest.mark.parametrize(("played_count", "game_name"), [(1, "race"), (3, "skirmish")])
def test_game_features_match_standalone_game_and_others_are_zero(played_count, game_name):
    game = leave_shop(make_shop_game(played_count=played_count))
    rules = {"players": 3} | ({"cards": "off"} if game_name == "race" else {})
    standalone_game = rk.Game(game_name, rules, position=game.position()[game_name])
    for seat in range(3):
        features = get_features(game, seat)
        game_features = {name: features[name] for name in features if name.startswith(("race.", "skirmish."))}
        assert [
            game_features.pop(f"{game_name}.{name}") for name in get_features(standalone_game)
        ] == standalone_game.observe(seat).tolist()
        assert not any(game_features.values())


def test_garage_features_are_relative_to_observer():
    gunner = make_member("gunner", xp=3, injuries=2, knocked_out=True, gun="rifle")
    features = get_features(make_shop_game(scrap=7, crew=[make_member("driver"), gunner], position={"results": [0]}), 2)
    expected = {"points": 3, "lead": 3, "wins": 1, "scrap": 7, "hazards_a_turn": 1}
    expected |= {"gunner.xp": 3, "gunner.injuries": 2, "gunner.knocked_out": 1, "gunner.gun_range": 12}
    assert {key: features[f"garage[1].{key}"] for key in expected} == expected
    assert (features["garage[0].lead"], features["decider"], features["games_left"]) == (-3, 1, 4)


def test_rival_hands_are_hidden_during_race():
    game = rk.Game("campaign", {"loadout": "stock"}, seed=0)
    forks = [game.fork(0, seed) for seed in range(8)]
    hands = [[str(rig["hand"]) for rig in fork.position()["race"]["rigs"]] for fork in forks]
    assert [len(set(seat_hands)) > 1 for seat_hands in zip(*hands, strict=True)] == [False, True, True, True]
    assert all(np.array_equal(fork.observe(0), game.observe(0)) for fork in forks)


def test_potentials_sum_to_zero_and_favor_leader():
    for _, game in iterate_steps(SHORT_RULES, 0):
        assert game.estimate().sum() == pytest.approx(0, abs=1e-5)
    assert make_shop_game(position={"results": [1]}).estimate().argmax() == 1


@pytest.mark.parametrize("loadout", ["dealt", "stock"])
def test_autoplay_matches_scripted_campaign(loadout):
    *_, (_, manual_game) = iterate_steps({"loadout": loadout}, 3)
    for _, game in iterate_steps({"loadout": loadout, "autoplay": True}, 3):
        assert get_stage(game) not in ("race", "skirmish")
        assert len(game.events) < 64
        assert len(list_event_kinds(game)) == len(game.events)
    assert game.position() == manual_game.position()


def test_autoplay_requires_decision_before_first_game():
    game = rk.Game("campaign", {"autoplay": True, "loadout": "stock", "schedule": ["race"]}, seed=0)
    assert get_legal_names(game) == {"done"}
    game.step("done")
    assert game.done


def test_outcomes_rejects_autoplay_step():
    game = make_shop_game(rules={"autoplay": True}, position={"to_move": 2})
    with pytest.raises(ValueError, match="sample them"):
        game.outcomes("done")


def test_scripted_campaign_emits_career_and_kill_events():
    event_counts = Counter()
    for seed in range(4):
        for _, game in iterate_steps({"autoplay": True}, seed):
            event_counts.update(list_event_kinds(game))
    assert all(event_counts[event_kind] for event_kind in ("advancement", "star_lost", "death", "kill"))


def test_saved_campaign_resumes_identically_at_every_stage(tmp_path):
    save_paths = {}
    for _, game in iterate_steps(SHORT_RULES, 2):
        if (checkpoint := (get_stage(game), len(game.position()["results"]))) not in save_paths:
            game.save(save_paths.setdefault(checkpoint, tmp_path / f"{len(save_paths)}.json"))
    assert len({checkpoint[0] for checkpoint in save_paths}) == 6
    for path in save_paths.values():
        resumed_game = rk.Game.load(path)
        while not resumed_game.done:
            resumed_game.step(resumed_game.ask("scripted"))
        assert resumed_game == game


def test_position_with_relieved_member_round_trips():
    pit_pose = {"at": [10, 1.75], "sector": 4, "lap": -1}
    position = make_race_end_game(make_shop_game(scrap=1), changes=pit_pose, gunner=OUT_OF_ACTION_FIELDS).position()
    position["race"]["round"] = 5
    game = reload_with_position(make_shop_game(), position)
    game.step("recruit gunner")
    assert get_garage(game)["crew"][1]["relieved"]
    assert reload_with_position(game, json.loads(json.dumps(game.position()))) == game


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"played_count": 6}, "6 games of a schedule of 5"),
        ({"played_count": 0}, "after 0 games the stage is outfitting or race"),
        ({"stage": "race"}, "a race goes with"),
        ({"position": {"results": [3]}}, "no such seat"),
        ({"position": {"to_move": 3}}, "no such seat"),
        ({"position": {"buying": "nail_spitter"}, "scrap": 9}, "cannot be buying"),
        ({"position": {"emptied": ["mount 2"]}}, "unknown weapon slot"),
        ({"position": {"stars_lost": ["desert_rogues"]}, "star": "sister_ashara"}, "only one Star"),
        ({"chassis": None}, "needs a faction and a chassis"),
        ({"crew": [make_member("gunner")]}, "always has a Driver"),
        ({"crew": [make_member("driver", **OUT_OF_ACTION_FIELDS)]}, "only until the injury rolls"),
        ({"crew": [make_member("driver", health=1)]}, "at full Health"),
        ({"crew": [make_member("driver", relieved=True)]}, "only a race"),
        ({"destroyed": [1, 0, 0]}, "over the 0 possible"),
        ({"destroyed": [0, 2, 0]}, "over the 1 possible"),
    ],
)
def test_invalid_position_is_rejected(keys, message):
    with pytest.raises(ValueError, match=message):
        make_shop_game(**keys)


def test_nested_position_error_names_key_path():
    position = leave_shop(make_shop_game()).position()
    position["race"]["rigs"][1]["at"] = [18, 12]
    with pytest.raises(ValueError, match=r"position: race: rigs\.1: .* in a wall"):
        rk.Game("campaign", RULE_OVERRIDES, position=position)
