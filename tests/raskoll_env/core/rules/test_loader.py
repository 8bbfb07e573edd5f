import json
from pathlib import Path

import numpy as np
import pytest
import tomlkit

import raskoll_env as rk
from raskoll_env.core.rules.loader import export_rules
from raskoll_env.core.validation.models import get_field_bounds
from tests.support.random_rules import generate_random_rules


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_file(name, text, **options):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, **options)
    return path


def get_integer_key_bounds(name):
    fields = type(rk.load_rules(name)).model_fields
    return {key: get_field_bounds(field_info) for key, field_info in fields.items() if field_info.annotation is int}


@pytest.mark.parametrize("rules_argument", [None, "rulebook", "Rulebook", {}, {"base": "rulebook"}])
def test_empty_changes_load_rulebook(game_name, rules_argument):
    assert rk.load_rules(game_name, rules_argument) == type(rk.load_rules(game_name))()


@pytest.mark.parametrize("seed", range(5))
def test_rules_round_trip_through_toml(game_name, seed):
    rules = generate_random_rules(game_name, seed)
    text = tomlkit.dumps(rules.model_dump(mode="json", exclude_none=True))
    assert rk.load_rules(game_name, write_file("plain.toml", text)) == rules
    windows_file = write_file("windows.toml", text, encoding="utf-8-sig", newline="\r\n")
    assert rk.load_rules(game_name, str(windows_file)) == rules


def test_out_of_bounds_integers_are_rejected(game_name):
    for key, (lower_bound, upper_bound) in get_integer_key_bounds(game_name).items():
        for invalid_value in (
            lower_bound - 1,
            upper_bound + 1,
            max(256 + lower_bound, upper_bound + 1),
            True,
            1.5,
            None,
            "many",
            [lower_bound],
        ):
            with pytest.raises(ValueError, match=f"^rules: {key}: "):
                rk.load_rules(game_name, {key: invalid_value})


def test_misspelled_keys_get_suggestions(game_name):
    for key in type(rk.load_rules(game_name)).model_fields:
        with pytest.raises(ValueError, match=f"unknown key '{key}x'; did you mean '{key}'"):
            rk.load_rules(game_name, {f"{key}x": 1})


def test_unvalidated_rules_objects_are_revalidated(game_name):
    for key, (_, upper_bound) in get_integer_key_bounds(game_name).items():
        unvalidated_rules = rk.load_rules(game_name).model_copy(update={key: upper_bound + 1})
        with pytest.raises(ValueError, match=key):
            rk.Batch(game_name, 1, unvalidated_rules)


def test_rules_accept_numpy_integers(game_name):
    rules, key = rk.load_rules(game_name), next(iter(get_integer_key_bounds(game_name)))
    copied_rules = rules.model_copy(update={key: np.int64(getattr(rules, key))})
    assert rk.Game(game_name, copied_rules).rules == rules


def test_rules_of_another_game_are_rejected(game_name):
    for other_game_name in set(rk.GAMES) - {game_name}:
        with pytest.raises(ValueError, match=f"not rules for {game_name}"):
            rk.load_rules(game_name, rk.load_rules(other_game_name))


def test_base_path_is_relative_to_referring_file():
    write_file("club/house.toml", "max_rounds = 5\npass_range = 3")
    rules = rk.load_rules("league", write_file("club/cup.toml", 'base = "house.toml"\nmax_rounds = 6'))
    assert (rules.max_rounds, rules.pass_range) == (6, 3)


def test_tables_merge_and_lists_replace():
    base_rules = {"rubble": [[1, 5], [2, 6]], "archetypes": {"brawler": {"move": 9}}}
    overrides = {"base": base_rules, "rubble": [[3, 7]], "archetypes": {"brawler": {"brawl": 3}}}
    rules = rk.load_rules("league", overrides)
    assert rules.rubble == ((3, 7),)
    assert (rules.archetypes["brawler"].move, rules.archetypes["brawler"].brawl) == (9, 3)
    assert rules.archetypes["slicer"] == rk.load_rules("league").archetypes["slicer"]


def test_dotted_and_title_case_keys_are_accepted():
    plain_rules = rk.load_rules("league", {"archetypes": {"skull_runner": {"move": 7}}})
    assert rk.load_rules("league", {"Archetypes.Skull-Runner.Move": np.int64(7)}) == plain_rules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_rounds = ", "Invalid value"),
        ("max_rounds = 0", "max_rounds: input should be greater than or equal to 1, not 0"),
        ("max_rounds = 5\nMax-Rounds = 6", "are the same key"),
        ('base = "my.toml"', "is circular"),
        ("base = 3", "expected a preset, a path or a mapping"),
        ("format_version = 2", "format_version is 2"),
        ("[archetypes.ogre]\nmove = 3", "archetypes.ogre.brawl: field required"),
        ("[archetypes.slicer]\nmoove = 3", "archetypes.slicer: .* did you mean 'move'"),
        ("a" + ".a" * 50 + " = 1", "nested over 8 deep"),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=lambda text: text[:24],
)
def test_invalid_file_error_names_file(text, message):
    with pytest.raises(ValueError, match=f"(?i)^my.toml: .*{message}"):
        rk.load_rules("league", write_file("my.toml", text))


@pytest.mark.parametrize("path", ["lost.toml", "~nobody-at-all/my.toml", "x" * 5000, "a\0b"], ids=len)
def test_nonexistent_path_is_rejected(game_name, path):
    with pytest.raises(ValueError, match="no such file"):
        rk.load_rules(game_name, path)


@pytest.mark.parametrize("name", ["\x1b[2J", "x" * 100_000], ids=["escape", "long"])
def test_error_messages_are_short_and_printable(name):
    for overrides in ({name: 1}, {"archetypes": {name: {}}}, {"grid": name}, {"roster": name}):
        with pytest.raises(ValueError, match=r"^rules: ") as recorded_warnings:
            rk.load_rules("league", overrides)
        assert str(recorded_warnings.value).isprintable()
        assert len(str(recorded_warnings.value)) < 1000


AMBUSH_RULES = {"scenario": "ambush_kragg"}
BASE_BUILD = {"faction": "chrome_lords"}


@pytest.mark.parametrize(
    ("overrides", "player_count", "mode"),
    [
        (AMBUSH_RULES, 3, "last_rig"),
        (AMBUSH_RULES | {"players": 5}, 5, "last_rig"),
        ({"base": AMBUSH_RULES | {"players": 5}, "budget": 3}, 5, "last_rig"),
        ({"base": AMBUSH_RULES, "scenarios.ambush_kragg.players": 6}, 6, "last_rig"),
        ({"base": AMBUSH_RULES, "scenarios.ambush_kragg.goal": "outrun"}, 3, "race"),
        ({"base": {"mode": "laps"}, "scenario": "race_ashara"}, 2, "laps"),
        ({"scenarios.ambush_kragg.players": 6}, 4, "race"),
        ({"loadout": [BASE_BUILD] * 3}, 3, "race"),
    ],
)
def test_scenario_and_loadout_imply_player_count(overrides, player_count, mode):
    rules = rk.load_rules("race", overrides)
    assert (rules.players, rules.mode) == (player_count, mode)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (AMBUSH_RULES | {"mode": "race"}, "mode: ambush_kragg is played in last_rig, not race"),
        (AMBUSH_RULES | {"scenarios.ambush_kragg": 3}, "scenarios.ambush_kragg: input should be"),
        ({"base": {"loadout": [BASE_BUILD] * 2}, "loadout.0.star": "x"}, "loadout is a list"),
        ({"loadout": [BASE_BUILD | {"crew": [{}] * 4}] * 2}, "crew: there are 4, over the limit of 3"),
        ({"tracks": {f"t{n}": {} for n in range(29)}}, "tracks: there are 33, over the limit"),
        ({"weapons": {f"w{n}": {} for n in range(2000)}}, "weapons: there are 2,022 rows"),
    ],
    ids=lambda rules_argument: rules_argument if isinstance(rules_argument, str) else "",
)
def test_invalid_race_rules_error_names_cause(overrides, message):
    with pytest.raises(ValueError, match=f"^rules: .*{message}"):
        rk.load_rules("race", overrides)


def test_row_name_cannot_contain_dot():
    rules = rk.load_rules("race")
    with pytest.raises(ValueError, match="not a snake-case name"):
        type(rules)(tracks={"oval": rules.layout, "oval.toml": rules.layout})


@pytest.mark.parametrize(
    ("key", "suggestion"),
    [
        ("factions.goblins.health", "gearhead_goblins"),
        ("factions.gearhead_goblin.health", "gearhead_goblins"),
        ("upgrades.optics.cost", "optics_suite"),
        ("weapons.javelin.damage", "javelin_launcher"),
        ("stars.veyra.health", "veyra_the_veil"),
    ],
)
def test_partial_row_with_misspelled_name_is_rejected(key, suggestion):
    with pytest.raises(ValueError, match=f"did you mean '{suggestion}'. To add a row of that name"):
        rk.load_rules("race", {key: 3})


def test_complete_row_with_similar_name_is_added():
    faction = {"health": 3, "move_dice": 1, "move_bonus": 0, "to_hit": 4}
    rules = rk.load_rules("race", {"factions": {"goblins": faction, "desert_kings": {"health": 2}}})
    assert list(rules.factions)[4:] == ["goblins", "desert_kings"]


def test_abbreviated_name_suggests_full_names():
    with pytest.raises(ValueError, match="did you mean 'survive_kragg' or 'survive_ashara'"):
        rk.load_rules("race", {"scenario": "survive"})


def test_chassis_and_mode_aliases_are_accepted():
    builds = [BASE_BUILD | {"chassis": chassis} for chassis in ("Light", "heavy")]
    rules = rk.load_rules("race", {"loadout": builds, "mode": "Last Rig Standing"})
    assert [build.chassis for build in rules.loadout] == ["light_racer", "heavy_rig"]
    campaign_rules = rk.load_rules("campaign", {"schedule": ["Last Rig Standing"]})
    assert rules.mode == campaign_rules.schedule[0].mode == "last_rig"


@pytest.mark.parametrize(
    ("mode", "lap_count", "round_count"),
    [("race", 1, 40), ("race", 3, 110), ("laps", 2, 110), ("laps", 5, 180), ("last_rig", 3, 40)],
)
def test_max_rounds_scales_with_laps(mode, lap_count, round_count):
    overrides = {"mode": mode, "laps": lap_count}
    assert rk.load_rules("race", overrides).resolve_auto("max_rounds") == round_count
    assert rk.load_rules("campaign", {"schedule": [overrides]}).build_game_rules(0).max_rounds == round_count


def test_mirror_loadout_disarms_scenario_star():
    game = rk.Game("race", {"scenario": "race_ashara", "loadout": "mirror"})
    star_rig = game.position()["rigs"][0]
    assert star_rig["star"] == "sister_ashara"
    assert not any([*star_rig["mounts"], *(member["gun"] for member in star_rig["crew"])])


@pytest.mark.parametrize("game", ["race", "skirmish", "campaign"])
def test_burnt_earth_games_parse_loadout_identically(game):
    assert rk.load_rules(game, {"loadout": [BASE_BUILD] * 3}).players == 3
    with pytest.raises(ValueError, match=r"^rules: loadout: input should be [^;]*, not 'bare'$"):
        rk.load_rules(game, {"loadout": "bare"})


@pytest.mark.parametrize("key", ["mode", "track", "laps", "ceasefire_rounds"])
def test_campaign_redirects_per_game_keys_to_schedule(key):
    with pytest.raises(ValueError, match=f"{key} is set for each game, as in schedule"):
        rk.load_rules("campaign", {key: 1})


@pytest.mark.parametrize("added_names", [("zealot", "ogre"), ("ogre", "zealot")])
def test_exported_json_rules_survive_key_sorting(added_names):
    archetype = {"move": 3, "brawl": 2, "resilience": 4, "skill": "brutal_slam"}
    rules = rk.load_rules("league", {"archetypes": dict.fromkeys(added_names, archetype)})
    text = json.dumps(export_rules("league", rules), sort_keys=True)
    for rules_source in (json.loads(text), write_file("sorted.json", text)):
        assert rk.load_rules("league", rules_source).model_dump_json() == rules.model_dump_json()


@pytest.mark.parametrize("slice_step", [1, -1])
def test_key_set_twice_is_rejected_in_either_order(slice_step):
    rule_items = [("archetypes.brawler.move", 3), ("archetypes", {"brawler": {"move": 4}})]
    with pytest.raises(ValueError, match=r"archetypes\.brawler\.move is set twice"):
        rk.load_rules("league", dict(rule_items[::slice_step]))
