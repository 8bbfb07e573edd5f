"""The shipped value networks."""

import warnings

import pytest

import raskoll_agents
import raskoll_env as rk
from raskoll_agents.registry import EXPERT_DIRECTORY

EXPERT_GAMES = sorted(path.name for path in EXPERT_DIRECTORY.iterdir())


@pytest.mark.parametrize("game_name", EXPERT_GAMES)
def test_expert_is_under_5_megabytes(game_name):
    assert sum(path.stat().st_size for path in (EXPERT_DIRECTORY / game_name).iterdir()) < 5_000_000


@pytest.mark.parametrize("preset", ["rulebook", "balanced"])
@pytest.mark.parametrize("game_name", EXPERT_GAMES)
def test_expert_beats_random_under_each_preset_without_a_warning(game_name, preset):
    opponents = ["random"] * (rk.load_rules(game_name, preset).seats - 1)
    with warnings.catch_warnings(action="error"):
        result = raskoll_agents.match(game_name, ["expert", *opponents], 12, rules=preset, seed=0)
    assert result.agents[0].score > 0.6


def test_expert_searches_in_a_pit_of_another_shape():
    with pytest.warns(raskoll_agents.UnseenRulesWarning, match="width = 3"):
        result = raskoll_agents.match("pit_brawl", ["expert@8", "random"], 40, rules="tiny", seed=0)
    assert result.agents[0].score > 0.6
