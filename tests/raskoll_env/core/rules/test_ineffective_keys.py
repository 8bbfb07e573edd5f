import warnings

import pytest
import tomlkit

import raskoll_env as rk
from raskoll_env.core.rules.loader import list_presets
from raskoll_env.core.rules.variants import expand_variants

LAPS_WARNING = "laps has no effect: mode is last_rig"


@pytest.fixture
def stub_ineffective_keys(monkeypatch):
    """Replace the race's list of ineffective keys, so that these tests cover only the mechanism."""

    def find_ineffective_keys(rules):
        reasons = {f"weapons.{name}.close_damage": "stub" for name in rules.weapons}
        reasons["loadout.0.faction"] = "stub"
        return reasons | ({"laps": "mode is last_rig"} if rules.mode == "last_rig" else {})

    monkeypatch.setattr(type(rk.load_rules("race")), "find_ineffective_keys", find_ineffective_keys)


def collect_warnings(game, rules, **options):
    with warnings.catch_warnings(record=True, action="always") as recorded_warnings:
        rk.load_rules(game, rules, **options)
    assert all(
        recorded_warning.category is rk.IneffectiveRuleWarning and recorded_warning.filename == __file__
        for recorded_warning in recorded_warnings
    )
    return [str(recorded_warning.message) for recorded_warning in recorded_warnings]


@pytest.mark.usefixtures("stub_ineffective_keys")
@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"mode": "last_rig", "laps": 5}, [LAPS_WARNING]),
        ({"mode": "last_rig", "Laps": 5}, [LAPS_WARNING]),
        ({"mode": "last_rig", "base": {"laps": 5}}, [LAPS_WARNING]),
        ({"laps": 4, "base": {"mode": "last_rig", "laps": 5}}, [LAPS_WARNING]),
        ({"weapons.rust_cannon.close_damage": 3}, ["weapons.rust_cannon.close_damage has no effect: stub"]),
        ({"loadout": [{"faction": "chrome_lords"}] * 2}, ["loadout.0.faction has no effect: stub"]),
        ({"mode": "last_rig"}, []),
        ({"laps": 5}, []),
        ({"mode": "laps", "base": {"mode": "last_rig", "laps": 5}}, []),
    ],
)
def test_load_rules_warns_once_per_changed_ineffective_key(overrides, expected):
    assert collect_warnings("race", overrides) == expected


@pytest.mark.usefixtures("stub_ineffective_keys")
def test_load_rules_does_not_warn_about_values_of_the_base():
    assert collect_warnings("race", {"mode": "last_rig", "laps": rk.load_rules("race").laps}) == []
    overrides = {"mode": "last_rig", "laps": 5}
    assert collect_warnings("race", overrides, warn=False) == []
    rules = rk.load_rules("race", overrides, warn=False)
    assert collect_warnings("race", rules) == []
    assert collect_warnings("race", {"base": rules, "laps": 5}) == []


def test_presets_and_their_exports_do_not_warn(game_name, tmp_path):
    for preset in list_presets(game_name):
        assert collect_warnings(game_name, preset) == []
        rule_values = rk.load_rules(game_name, preset).model_dump(mode="json", exclude_none=True)
        (path := tmp_path / "exported.toml").write_text(tomlkit.dumps(rule_values), encoding="utf-8")
        assert collect_warnings(game_name, path) == []


@pytest.mark.usefixtures("stub_ineffective_keys")
def test_vary_warns_only_about_keys_without_effect_in_every_variant():
    with warnings.catch_warnings(action="error"):
        expand_variants("race", None, {"mode": ["laps", "last_rig"], "laps": [2, 5]})
    with pytest.warns(rk.IneffectiveRuleWarning, match=LAPS_WARNING) as recorded_warnings:
        expand_variants("race", {"mode": "last_rig"}, {"laps": [2, 4, 5]})
    assert len(recorded_warnings) == 1
