"""The presets that ship with each game."""

import pytest

import raskoll_env as rk
from raskoll_env.core.rules.loader import PRESET_DIRECTORY, list_presets

PRESET_FILES = sorted(PRESET_DIRECTORY.glob("*/*.toml"))


@pytest.fixture(params=PRESET_FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def preset(request):
    """Return `(game, preset name)` for each preset file."""
    return request.param.parent.name, request.param.stem


def test_presets_start_with_rulebook_and_balanced(game_name):
    assert list_presets(game_name)[:2] == ("rulebook", "balanced")


def test_preset_differs_from_rulebook(preset):
    game, name = preset
    assert rk.load_rules(game, name) != rk.load_rules(game)


def test_balanced_preset_preserves_space_shapes(game_name):
    rulebook_batch, balanced_batch = (rk.Batch(game_name, 1, rules, seed=0) for rules in (None, "balanced"))
    assert (balanced_batch.obs.shape, balanced_batch.mask.shape) == (
        rulebook_batch.obs.shape,
        rulebook_batch.mask.shape,
    )


def test_random_games_terminate_under_preset(preset):
    game, name = preset
    batch = rk.Batch(game, 4, name, seed=0, autoreset=False)
    for _ in range(20_000):
        batch.step(batch.sample())
        if batch.done.all():
            break
    assert batch.done.all()


def test_preset_names_are_case_insensitive(preset):
    game, name = preset
    assert rk.load_rules(game, name.upper()) == rk.load_rules(game, name)
    assert rk.load_rules(game, {"base": name.title()}) == rk.load_rules(game, name)


def test_file_can_use_preset_as_base(preset, tmp_path):
    game, name = preset
    (tmp_path / "house.toml").write_text(f'base = "{name}"\nmax_rounds = 3')
    expected = rk.load_rules(game, name).model_dump() | {"max_rounds": 3}
    assert rk.load_rules(game, tmp_path / "house.toml").model_dump() == expected


def test_balanced_campaign_uses_balanced_race_factions_without_clan_head_start():
    race_rules = rk.load_rules("race", {"base": "balanced", "factions.scorched_earth_clan.effects.head_start": 0})
    campaign_rules = rk.load_rules("campaign", "balanced")
    assert campaign_rules.factions == race_rules.factions != rk.load_rules("race").factions


@pytest.mark.parametrize("scenario", rk.load_rules("race").scenarios)
def test_scenarios_are_playable_under_balanced_preset(scenario):
    game = rk.Game("race", {"base": "balanced", "scenario": scenario}, seed=0)
    assert game.position()["rigs"][0]["star"] == game.rules.scenarios[scenario].star


def test_unknown_preset_error_lists_presets(game_name):
    with pytest.raises(ValueError, match=f"{game_name}'s presets are rulebook, balanced"):
        rk.load_rules(game_name, "balance")
