"""Value networks on disk, and their agent names."""

import json

import numpy as np
import pytest

import raskoll_agents
import raskoll_env as rk
from raskoll_agents.value.files import METADATA_FILE, save_value_agent
from raskoll_env.core.rules.ruleset import get_ruleset
from tests.raskoll_agents.support import replace_weights
from tests.raskoll_agents.value.support import create_random_agent, create_view


def write_random_agent(directory, game_name="skirmish", rules=None, compact=False):
    agent = create_random_agent(game_name, rules)
    save_value_agent(directory, agent, get_ruleset(game_name, rules), {}, {}, compact)
    return agent


def edit_metadata(directory, **changes):
    metadata = json.loads((directory / METADATA_FILE).read_text()) | changes
    (directory / METADATA_FILE).write_text(json.dumps(metadata, sort_keys=True))


@pytest.mark.parametrize(("compact", "tolerance"), [(False, 0), (True, 0.02)])
@pytest.mark.parametrize("game_name", ["pit_brawl", "skirmish"])
def test_stored_agent_keeps_its_values_with_sorted_keys(tmp_path, game_name, compact, tolerance):
    agent, view = write_random_agent(tmp_path, game_name, compact=compact), create_view(game_name)
    edit_metadata(tmp_path)
    loaded_values = raskoll_agents.load(tmp_path, game_name).action_values(view)
    np.testing.assert_allclose(loaded_values, agent.action_values(view), rtol=0, atol=tolerance)


def test_directory_supplies_its_rules_and_warns_about_others(tmp_path):
    write_random_agent(tmp_path, rules={"foot_actions": 3})
    assert raskoll_agents.resolve_rules("skirmish", [f"{tmp_path}@5"]).foot_actions == 3
    with pytest.warns(raskoll_agents.UnseenRulesWarning, match="foot_actions = 2"):
        rk.Game("skirmish").ask(raskoll_agents.load(tmp_path, "skirmish"))


def test_name_sets_the_simulations(tmp_path):
    write_random_agent(tmp_path)
    assert raskoll_agents.load(f"{tmp_path}@25", "skirmish").simulations == 25
    with pytest.raises(ValueError, match=r"@0: simulations must be"):
        raskoll_agents.load(f"{tmp_path}@0", "skirmish")
    with pytest.raises(ValueError, match="as in expert@100"):
        raskoll_agents.load("expert@many", "skirmish")


def test_agent_rejects_another_game(tmp_path):
    write_random_agent(tmp_path, "pit_brawl")
    with pytest.raises(ValueError, match="trained to play pit_brawl, not league"):
        raskoll_agents.load(tmp_path, "league")
    with pytest.raises(ValueError, match="trained to play pit_brawl, not league"):
        rk.Game("league").ask(raskoll_agents.load(tmp_path, "pit_brawl"))


def test_outdated_sparse_inputs_are_rejected(tmp_path):
    write_random_agent(tmp_path, "pit_brawl")
    edit_metadata(tmp_path, inputs_version=0)
    with pytest.raises(ValueError, match="reads version 0 of pit_brawl's value inputs"):
        raskoll_agents.load(tmp_path, "pit_brawl")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bias_1": None}, "expected weight_N and bias_N"),
        ({"weight_0": np.zeros((3, 12), "f4")}, "shapes do not match"),
        ({"weight_2": np.zeros((7, 2), "f4"), "bias_2": np.zeros(2, "f4")}, "shapes do not match"),
        ({"scales_0": np.ones(3, "f4")}, "shapes do not match"),
        ({"bias_0": np.full(12, np.nan, "f4")}, "not finite"),
        ({"bias_0": np.array(["text"] * 12)}, "not numbers"),
    ],
)
def test_damaged_weights_are_rejected(tmp_path, changes, message):
    write_random_agent(tmp_path)
    replace_weights(tmp_path, **changes)
    with pytest.raises(ValueError, match=f"weights.npz: .*{message}"):
        raskoll_agents.load(tmp_path, "skirmish")
